//! The whole interface, on the simulator that `cargo build --workspace` leaves beside the tests.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use gpu_cmds::gen12lp::{
    Comparison, MiBatchBufferEnd, MiCopyMemMem, MiSemaphoreWait, MiStoreDword, PipeControl,
    PostSync,
};
use gpu_kmd::{
    Access, AddressSpace, Binding, Buffer, Context, ContextOptions, Device, Engine, Error, Fence,
    GpuAddress, Health, Mapping, Node, Priority, Residency,
};

const BRIEFLY: Option<Duration> = Some(Duration::from_millis(20));
const DATA: GpuAddress = GpuAddress::new(0x8000_0000_0000);

fn open(name: &str) -> Result<Device, Error> {
    let library =
        std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("libgpu_shim.so");
    // SAFETY: this is the project's own simulator.
    Device::new(unsafe { Node::simulated(library, name) }?)
}

struct Page {
    binding: Binding,
    mapping: Mapping,
    buffer: Buffer,
}

impl Page {
    fn new(space: &AddressSpace, address: GpuAddress) -> Self {
        let buffer = space.device().create_buffer(100).unwrap();
        Self {
            binding: space.bind(&buffer, address).unwrap(),
            mapping: buffer.map().unwrap(),
            buffer,
        }
    }

    fn dwords(&self) -> &[AtomicU32; 1024] {
        // SAFETY: the mapping is a page, and is only accessed atomically.
        unsafe { &*self.mapping.as_ptr().cast() }
    }
}

struct Rig {
    space: AddressSpace,
    data: Page,
    residency: Residency,
    batches: Vec<Page>,
}

impl Rig {
    fn all() -> [Self; 3] {
        ["tgl", "dg2", "dg2:xe"].map(Self::on)
    }

    fn on(device: &str) -> Self {
        let space = open(device).unwrap().create_address_space().unwrap();
        let data = Page::new(&space, DATA);
        let mut residency = Residency::new();
        residency.push(data.binding);
        Self { space, data, residency, batches: Vec::new() }
    }

    fn context(&self) -> Context {
        self.space.create_context(&ContextOptions::default()).unwrap()
    }

    fn submit(
        &mut self,
        context: &Context,
        commands: &[u32],
        after: &[(&Context, Fence)],
    ) -> Result<Fence, Error> {
        let batch =
            Page::new(&self.space, GpuAddress::new(0x1000 * (self.batches.len() as u64 + 1)));
        let end = MiBatchBufferEnd::default().encode();
        for (slot, dword) in batch.dwords()[2..].iter().zip(commands.iter().chain(&end)) {
            slot.store(*dword, SeqCst);
        }
        let fence = context.submit(&mut self.residency, batch.binding, 8, after);
        self.batches.push(batch);
        fence
    }

    fn read(&self, index: usize) -> u32 {
        self.data.dwords()[index].load(SeqCst)
    }
}

fn store(address: GpuAddress, value: u32) -> [u32; 4] {
    MiStoreDword { address: address.canonical(), value, ..Default::default() }.encode()
}

fn wait_for_first_dword() -> [u32; 5] {
    let (comparison, address) = (Comparison::NOT_EQUAL, DATA.canonical());
    MiSemaphoreWait { comparison, polling: true, address, ..Default::default() }.encode()
}

#[test]
fn describes_the_device() {
    let device = open("tgl").unwrap();
    let info = device.info();
    assert_eq!(info.name, "Intel(R) Iris(R) Xe Graphics (simulated)");
    assert_eq!((info.chip.name, info.pci_id, info.simulated), ("tgllp", 0x9a49, true));
    assert_eq!(info.topology.eus, 16 * info.topology.subslices);
    assert_eq!(info.topology.scratch_slots(), 128 * info.topology.subslices);
    assert_eq!((info.timestamp_frequency, info.address_space_size), (19_200_000, 1 << 48));
}

#[test]
fn says_why_a_device_cannot_be_used() {
    let message = |result: Result<Device, Error>| result.unwrap_err().to_string();
    assert!(message(open("voodoo")).contains("no simulated device \"voodoo\"; there is: tgl"));
    assert!(message(Node::open("/no/node").and_then(Device::new)).contains("cannot open /no/node"));
    assert!(message(Node::open("/dev/null").and_then(Device::new)).contains("DRM_IOCTL_VERSION"));
    assert!(
        // SAFETY: there is no such library.
        message(unsafe { Node::simulated("/no/sim.so", "tgl") }.and_then(Device::new))
            .contains("/no/sim.so")
    );
}

#[test]
fn every_kind_of_context_runs_batches_and_leaves_the_list_as_it_was() {
    for mut rig in Rig::all() {
        let kinds = [
            (Engine::Render, Priority::Low),
            (Engine::Render, Priority::High),
            (Engine::Copy, Priority::Normal),
        ];
        for (value, (engine, priority)) in (1..).zip(kinds) {
            let mut options = ContextOptions::default();
            (options.engine, options.priority) = (engine, priority);
            let context = rig.space.create_context(&options).unwrap();
            let fence = rig.submit(&context, &store(DATA + 4, value), &[]).unwrap();
            assert!(context.wait(fence, None).unwrap());
            assert_eq!((fence.get(), rig.read(1)), (1, value));
            assert_eq!(
                (rig.residency.len(), rig.residency.position(rig.data.binding)),
                (1, Some(0))
            );
        }
    }
}

#[test]
fn a_batch_may_be_in_the_list_itself() {
    for mut rig in Rig::all() {
        let context = rig.context();
        rig.submit(&context, &store(DATA, 7), &[]).unwrap();
        let batch = rig.batches[0].binding;
        rig.residency.push(batch);
        let again = context.submit(&mut rig.residency, batch, 8, &[]).unwrap();
        assert!(context.wait(again, None).unwrap());
        assert_eq!((rig.read(0), rig.residency.position(batch)), (7, Some(1)));
    }
}

#[test]
fn a_waiting_context_holds_up_only_those_that_depend_on_it() {
    for mut rig in Rig::all() {
        let [blocked, dependent, free] = [(); 3].map(|()| rig.context());
        let first = rig.submit(&blocked, &wait_for_first_dword(), &[]).unwrap();
        let second = rig.submit(&dependent, &store(DATA + 4, 1), &[(&blocked, first)]).unwrap();
        let third = rig.submit(&free, &store(DATA + 8, 2), &[(&blocked, Fence::SIGNALED)]).unwrap();
        assert!(free.wait(third, None).unwrap());
        assert!(!dependent.wait(second, BRIEFLY).unwrap());
        assert_eq!([rig.read(1), rig.read(2)], [0, 2]);

        rig.data.dwords()[0].store(1, SeqCst);
        assert!(
            dependent.wait(second, None).unwrap()
                && blocked.wait(first, Some(Duration::ZERO)).unwrap()
        );
        assert_eq!(rig.read(1), 1);
    }
}

#[test]
fn dropping_a_context_cancels_its_batches() {
    for mut rig in Rig::all() {
        let [doomed, dependent] = [(); 2].map(|()| rig.context());
        let commands = [&wait_for_first_dword()[..], &store(DATA + 4, 1)].concat();
        let first = rig.submit(&doomed, &commands, &[]).unwrap();
        let second = rig.submit(&dependent, &[], &[(&doomed, first)]).unwrap();
        drop(doomed);
        assert!(dependent.wait(second, None).unwrap());
        assert_eq!(rig.read(1), 0);
    }
}

#[test]
fn a_fault_loses_one_context() {
    for mut rig in Rig::all() {
        let [guilty, other] = [(); 2].map(|()| rig.context());
        let fence = rig.submit(&guilty, &store(DATA + 4096, 1), &[]).unwrap();
        assert!(guilty.wait(fence, None).unwrap());
        assert_eq!(
            [&guilty, &other].map(|c| c.health().unwrap()),
            [Health::Guilty, Health::Healthy]
        );
        assert!(matches!(rig.submit(&guilty, &[], &[]), Err(Error::Lost)));

        let fence = rig.submit(&other, &store(DATA, 5), &[]).unwrap();
        assert!(other.wait(fence, None).unwrap());
        assert_eq!(rig.read(0), 5);
    }
}

#[test]
fn imports_writable_host_memory_and_refuses_the_rest() {
    #[repr(align(4096))]
    struct Aligned<T>(T);
    static CONSTANT: Aligned<[u8; 4096]> = Aligned([1; 4096]);
    static WRITABLE: Aligned<AtomicU32> = Aligned(AtomicU32::new(0));

    let mut rig = Rig::on("tgl");
    let device = rig.space.device().clone();
    // SAFETY: what can be imported is static, and only accessed atomically.
    let import = |host: *const u8, access| unsafe { device.import(host.cast_mut(), 4096, access) };
    for bad in [CONSTANT.0.as_ptr(), std::ptr::without_provenance(4096)] {
        assert!(matches!(import(bad, Access::ReadWrite), Err(Error::BadHostMemory)));
    }
    assert!(matches!(import(CONSTANT.0.as_ptr(), Access::ReadOnly), Err(Error::BadHostMemory)));

    let buffer = import(WRITABLE.0.as_ptr().cast(), Access::ReadWrite).unwrap();
    assert!(buffer.map().is_err());
    rig.residency.push(rig.space.bind(&buffer, DATA + 4096).unwrap());
    let context = rig.context();
    let fence = rig.submit(&context, &store(DATA + 4096, 9), &[]).unwrap();
    assert!(context.wait(fence, None).unwrap());
    assert_eq!(WRITABLE.0.load(SeqCst), 9);
}

#[test]
fn a_mapping_outlives_its_buffer() {
    let page = Rig::on("tgl").data;
    page.dwords()[0].store(3, SeqCst);
    let Page { mapping, buffer, .. } = page;
    assert_eq!(buffer.size(), 4096);
    drop(buffer);
    // SAFETY: the mapping is a page, and nothing else uses it.
    assert_eq!(unsafe { mapping.as_ptr().read() }, 3);
}

#[test]
fn batches_and_the_host_read_one_clock() {
    for mut rig in Rig::all() {
        let context = rig.context();
        let stamp = PipeControl {
            command_streamer_stall: true,
            post_sync: PostSync::WRITE_TIMESTAMP,
            address: DATA.get(),
            ..Default::default()
        };
        let before = rig.space.device().timestamp().unwrap();
        let fence = rig.submit(&context, &stamp.encode(), &[]).unwrap();
        context.wait(fence, None).unwrap();
        let during = u64::from(rig.read(0)) | u64::from(rig.read(1)) << 32;
        assert!((before..=rig.space.device().timestamp().unwrap()).contains(&during));
    }
}

#[test]
fn both_kernel_drivers_describe_dg2_alike_and_place_buffers_in_its_memory() {
    for (name, kernel_driver) in [("dg2", "i915"), ("dg2:xe", "xe")] {
        let mut rig = Rig::on(name);
        let device = rig.space.device().clone();
        let info = device.info();
        assert_eq!(info.name, "Intel(R) Arc(TM) A770 Graphics (simulated)");
        assert_eq!(
            (info.kernel_driver, info.chip.name, info.revision),
            (kernel_driver, "dg2-g10", 8)
        );
        assert_eq!(info.topology.threads(), 128 * info.topology.subslices);
        let visible = info.local_memory.unwrap().visible;
        assert_eq!(visible, 256 << 20);

        let buffer = device.create_local_buffer(visible + 1).unwrap();
        assert_eq!(buffer.size(), visible + (64 << 10));
        assert!(buffer.map().is_err());
        let local = DATA + (1 << 30);
        rig.residency.push(rig.space.bind(&buffer, local).unwrap());
        let back = MiCopyMemMem {
            destination: DATA.canonical(),
            source: local.canonical(),
            ..Default::default()
        };
        let context = rig.context();
        let fence =
            rig.submit(&context, &[&store(local, 6)[..], &back.encode()].concat(), &[]).unwrap();
        assert!(context.wait(fence, None).unwrap());
        assert_eq!(rig.read(0), 6);
    }
    assert!(open("tgl").unwrap().create_local_buffer(1).is_err());
}
