//! Each check of stalls, flushes and invalidations fires, and the right command satisfies it.

use std::sync::Mutex;

use gpu_cmds::gen12lp::{
    Comparison, Mocs, PipeControl, PostSync, SurfaceFormat, SurfaceState, SurfaceType,
};
use gpu_cmds::xe_hpg::ComputeWalker;
use sim_device::Config;

use crate::dg2::{SURFACES, kernel, one_thread, preamble, with_inline};
use crate::rig::{DATA, Rig, config_of, store, wait_until};

const BUFFER: u64 = DATA + 0x1_0000;
const IMAGE: u64 = DATA + 0x2_0000;
const SIGNAL: u64 = DATA + 0x3_0000;

/// The first dword of the inline data is an offset in the buffer, or the two are an address.
const KERNELS: [&str; 5] = [
    "(W) send.ugm (1|M0) null r1 r0:1 0x0 0x62008504",
    "(W) send.ugm (1|M0) r10 r1 null:0 0x0 0x62108500",
    "(W) send.ugm (1|M0) r10 r1 null:0 0x0 0x62100508",
    "(W) send.ugm (1|M0) null r1 r0:1 0x0 0x02008584",
    "(W) mov (16|M0) r8.0<1>:ud 0:ud\n(W) send.smpl (8|M0) r10 r8 null:0 0x0 0x0443A001",
];
const WRITE: u32 = 0;
const READ: u32 = 1;
const ATOMIC: u32 = 2;
const WRITE_AT: u32 = 3;
const SAMPLE: u32 = 4;

static REPORT: Mutex<String> = Mutex::new(String::new());

fn walker(kernel: u32) -> ComputeWalker {
    ComputeWalker { kernel_offset: 256 * kernel, ..one_thread() }
}

fn run(kernel: u32, argument: u64) -> Vec<u32> {
    with_inline(walker(kernel), &[argument as u32])
}

#[test]
fn what_hardware_would_get_wrong_is_a_fault() {
    let report = |message: std::fmt::Arguments<'_>| *REPORT.lock().unwrap() = message.to_string();
    let rig = Rig::with(Config { checks_ordering: true, report, ..config_of("dg2") });
    let code = KERNELS.map(kernel);
    let image = SurfaceState {
        surface_type: SurfaceType::IMAGE_2D,
        format: SurfaceFormat::R32_UINT,
        pitch_minus_1: 63,
        base_address: IMAGE,
        ..Default::default()
    };
    let outcome = |commands: &[&[u32]]| {
        (DATA..).step_by(256).zip(&code).for_each(|(address, code)| rig.write(address, code));
        rig.write(SURFACES, &[64, 128]);
        rig.write(SURFACES + 64, &SurfaceState::raw_buffer(BUFFER, 64, Mocs::CACHED).encode());
        rig.write(SURFACES + 128, &image.encode());
        if rig.run(&[&preamble(), &commands.concat()]) {
            String::new()
        } else {
            REPORT.lock().unwrap().clone()
        }
    };
    let passes = |commands: &[&[u32]]| assert_eq!(outcome(commands), "");
    let fails = |commands: &[&[u32]], reason: &str| {
        let report = outcome(commands);
        assert!(report.contains(reason), "{report:?} lacks {reason:?}");
    };
    let stall = PipeControl { command_streamer_stall: true, ..Default::default() };
    let flush = PipeControl { hdc_pipeline_flush: true, untyped_cache_flush: true, ..stall };
    let (write, read) = (run(WRITE, 8), run(READ, 8));

    fails(&[&write, &read], "0x110008 of what an earlier walker wrote, with no stall");
    fails(&[&write, &stall.encode(), &read], "no flush of the data port");
    passes(&[&write, &flush.encode(), &read]);
    passes(&[&write, &run(READ, 12), &run(ATOMIC, 8)]);

    let signalling = ComputeWalker {
        post_sync: PostSync::WRITE_IMMEDIATE,
        address: SIGNAL,
        immediate: 1,
        hdc_pipeline_flush: true,
        untyped_cache_flush: true,
        ..walker(WRITE)
    };
    let signalling = with_inline(signalling, &[8]);
    passes(&[&signalling, &wait_until(SIGNAL, Comparison::EQUAL, 1), &read]);
    fails(
        &[&signalling, &wait_until(SIGNAL + 64, Comparison::EQUAL, 0), &read],
        "no stall or semaphore",
    );

    let fence = PipeControl { post_sync: PostSync::WRITE_IMMEDIATE, address: SIGNAL, ..flush };
    fails(&[&write, &fence.encode()], "a fence is signalled");
    passes(&[&write, &PipeControl { dc_flush: true, ..fence }.encode()]);

    let (sample, paint) = (run(SAMPLE, 0), run(WRITE_AT, IMAGE));
    fails(&[&sample, &paint, &flush.encode(), &sample], "texture cache");
    passes(&[
        &sample,
        &paint,
        &PipeControl { texture_cache_invalidate: true, ..flush }.encode(),
        &sample,
    ]);

    let moved = store(SURFACES + 64 + 32, BUFFER as u32 + 64);
    fails(&[&read, &moved, &read], "state cache");
    passes(&[
        &read,
        &moved,
        &PipeControl { state_cache_invalidate: true, ..stall }.encode(),
        &read,
    ]);

    let other_code = code[ATOMIC as usize].iter().zip((DATA + 256..).step_by(4));
    let patched: Vec<u32> =
        other_code.flat_map(|(dword, address)| store(address, *dword)).collect();
    fails(&[&read, &patched, &read], "instruction cache");
    passes(&[
        &read,
        &patched,
        &PipeControl { instruction_cache_invalidate: true, ..stall }.encode(),
        &read,
    ]);

    fails(&[&run(WRITE_AT, 0x900_0000)], "page fault");
}
