//! What DG2 adds: its walker, its blitter and local memory.

use gpu_cmds::gen12lp::{
    BindingTablePoolAlloc, MediaVfeState, Pipeline, PipelineSelect, PostSync, SimdSize,
    StateBaseAddress,
};
use gpu_cmds::xe_hpg::{
    BlockCopy, CfeState, ColorDepth, ComputeWalker, FastColorFill, Tiling, WalkOrder,
};
use gpu_kmd::uapi::i915::{
    self, ClassInstance, ExecObject, Execbuffer, GemCreateExt, GemMmapOffset, RegionsExtension,
};
use rustix::io::{Errno, Result};
use sim_device::Config;

use crate::rig::{DATA, Rig, address_of, assemble, config_of};

/// The heap of surface states and binding tables.
pub(crate) const SURFACES: u64 = DATA + 0x8000;
const RESULTS: u64 = DATA + 0x1_0000;

/// Thread `n` stores the three registers of its local ids `128 * n` bytes past the address in its inline data.
const STORE_IDS: &str = "
    (W) and (1|M0) r10.0<1>:ud r0.2<0;1,0>:ud 0xFF:uw
    (W) mad (1|M0) r10.0<1>:ud r4.0<0;0>:ud r10.0<0;0>:uw 128:uw
    (W) mov (1|M0) r10.1<1>:ud 0:ud
    (W) send.ugm (1|M0) null r10 r1:4 0x0 0x0200E584";

pub(crate) fn kernel(source: &str) -> Vec<u32> {
    assemble(
        "12p71",
        &format!("{source}\n(W) send.gtwy (8|M0) null r127 null:0 0x0 0x02000010 {{EOT}}\n"),
    )
}

/// The commands that come before a walker, with code from [`DATA`] on.
pub(crate) fn preamble() -> Vec<u32> {
    let heaps = StateBaseAddress {
        modify_instruction_base: true,
        modify_instruction_pages: true,
        modify_surface_state_base: true,
        instruction_base: DATA,
        instruction_pages: 4,
        surface_state_base: SURFACES,
        ..Default::default()
    };
    let commands: [&[u32]; 4] = [
        &PipelineSelect::select(Pipeline::GPGPU).encode(),
        &heaps.encode(),
        &BindingTablePoolAlloc { base: SURFACES, pages: 1, ..Default::default() }.encode(),
        &CfeState { max_threads: 256, ..Default::default() }.encode(),
    ];
    commands.concat()
}

pub(crate) fn one_thread() -> ComputeWalker {
    ComputeWalker {
        end_x: 1,
        end_y: 1,
        end_z: 1,
        threads_per_group: 1,
        execution_mask: !0,
        emit_inline_data: true,
        ..Default::default()
    }
}

pub(crate) fn with_inline(walker: ComputeWalker, inline: &[u32]) -> Vec<u32> {
    let mut dwords = walker.encode().to_vec();
    dwords[ComputeWalker::INLINE_DATA..][..inline.len()].copy_from_slice(inline);
    dwords
}

fn generating(walk_order: WalkOrder, [x, y, z]: [u32; 3]) -> ComputeWalker {
    ComputeWalker {
        simd_size: SimdSize::SIMD16,
        threads_per_group: (x * y * z).div_ceil(16),
        generate_local_ids: true,
        emit_local_ids: 7,
        walk_order,
        local_x_minus_1: x - 1,
        local_y_minus_1: y - 1,
        local_z_minus_1: z - 1,
        ..one_thread()
    }
}

#[test]
fn a_walker_generates_local_ids_in_its_order_and_writes_when_it_has_ended() {
    let rig = Rig::with(config_of("dg2"));
    rig.write(DATA, &kernel(STORE_IDS));
    let signal = RESULTS - 8;
    let walker = ComputeWalker {
        post_sync: PostSync::WRITE_IMMEDIATE,
        address: signal,
        immediate: 77,
        ..generating(WalkOrder::YZX, [5, 4, 2])
    };
    assert!(rig.run(&[&preamble(), &with_inline(walker, &[RESULTS as u32])]));
    assert_eq!(rig.read(signal), 77);
    for item in 0..40 {
        let id = |axis: u64| {
            let address = RESULTS + item / 16 * 128 + axis * 32 + item % 16 * 2;
            u64::from(rig.read(address & !3) >> (address % 4 * 8) & 0xffff)
        };
        assert_eq!([id(0), id(1), id(2)], [item / 8, item % 4, item / 4 % 2]);
    }
}

#[test]
fn what_the_hardware_cannot_do_is_a_fault() {
    let rig = Rig::with(config_of("dg2"));
    rig.write(DATA, &kernel(""));
    assert!(rig.run(&[&preamble(), &one_thread().encode()]));
    let cases: [&[u32]; 4] = [
        &generating(WalkOrder::XYZ, [5, 4, 2]).encode(),
        &ComputeWalker { threads_per_group: 129, ..one_thread() }.encode(),
        &MediaVfeState::default().encode(),
        &FastColorFill { right: 1, bottom: 1, address: RESULTS, ..Default::default() }.encode(),
    ];
    for case in cases {
        assert!(!rig.run(&[&preamble(), case]), "{case:x?}");
    }
    assert!(!Rig::new().run(&[&preamble()]));
}

#[test]
fn the_blitter_fills_and_tiles_rectangles() {
    let rig = Rig::with(config_of("dg2"));
    let (linear, tiled) = (RESULTS, RESULTS + 0x1_0000);
    rig.write(linear, &(1..=64 * 40).collect::<Vec<_>>());
    let color_depth = ColorDepth::BITS_32;
    let fill = FastColorFill {
        color_depth,
        pitch_minus_1: 255,
        left: 2,
        top: 1,
        right: 4,
        bottom: 3,
        address: linear,
        color_low: 9999,
        ..Default::default()
    };
    let copy = BlockCopy {
        color_depth,
        tiling: Tiling::TILE_4,
        pitch_minus_1: 63,
        right: 64,
        bottom: 40,
        address: tiled,
        source_pitch_minus_1: 255,
        source_address: linear,
        ..Default::default()
    };
    let batch = rig.batch(&[&fill.encode(), &copy.encode()]);
    rig.execute(&[rig.data, batch], Execbuffer { flags: i915::EXEC_BLT, ..Default::default() })
        .unwrap();
    rig.wait(batch.handle, -1).unwrap();
    assert_eq!([65, 66, 131, 132].map(|index| rig.read(linear + 4 * index)), [66, 9999, 9999, 133]);
    for (offset, x, y) in [
        (16, 0, 1),
        (64, 4, 0),
        (256, 0, 4),
        (512, 16, 0),
        (1024, 0, 8),
        (4096, 32, 0),
        (8192, 0, 32),
    ] {
        assert_eq!(rig.read(tiled + offset), 1 + 64 * y + x, "at {offset}");
    }
}

fn create_in(rig: &Rig, classes: &[u16], size: u64, flags: u32) -> Result<GemCreateExt> {
    let regions: Vec<_> =
        classes.iter().map(|&class| ClassInstance { class, instance: 0 }).collect();
    let placement = RegionsExtension {
        num_regions: regions.len() as u32,
        regions: address_of(&regions[..]),
        ..Default::default()
    };
    rig.ioctl(GemCreateExt { size, flags, extensions: address_of(&placement), handle: 0 })
}

#[test]
fn local_memory_has_large_pages_and_a_small_window() {
    const LOCAL: u16 = i915::MEMORY_CLASS_DEVICE;
    const SYSTEM: u16 = i915::MEMORY_CLASS_SYSTEM;
    let rig = Rig::with(Config { bar_size: 1 << 20, ..config_of("dg2") });
    let small = create_in(&rig, &[LOCAL], 1, 0).unwrap();
    assert_eq!(small.size, 64 << 10);
    assert_eq!(create_in(&Rig::new(), &[LOCAL], 1, 0).unwrap_err(), Errno::INVAL);
    assert_eq!(create_in(&rig, &[LOCAL, LOCAL], 1, 0).unwrap_err(), Errno::INVAL);
    assert_eq!(
        create_in(&rig, &[LOCAL], 1, i915::CREATE_NEEDS_CPU_ACCESS).unwrap_err(),
        Errno::INVAL
    );

    let at = |offset| {
        let object = ExecObject { handle: small.handle, offset, ..rig.data };
        rig.execute(&[object, rig.batch(&[])], Execbuffer::default())
    };
    assert_eq!([at(0x80_1000), at(0x81_0000)], [Err(Errno::INVAL), Ok(())]);

    let map = |handle, flags| {
        let offset = rig.ioctl(GemMmapOffset { handle, flags, ..Default::default() })?.offset;
        rig.node.lend(offset, 4096).map(drop)
    };
    let large = |classes| create_in(&rig, classes, 2 << 20, 0).unwrap().handle;
    assert_eq!(map(small.handle, i915::MMAP_WB), Err(Errno::NODEV));
    assert_eq!(map(small.handle, i915::MMAP_FIXED), Ok(()));
    assert_eq!(map(large(&[LOCAL]), i915::MMAP_FIXED), Err(Errno::ACCESS));
    assert_eq!(map(large(&[LOCAL, SYSTEM]), i915::MMAP_FIXED), Ok(()));
}
