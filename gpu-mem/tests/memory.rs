//! The whole interface, on the simulator that `cargo build --workspace` leaves beside the tests.

use gpu_cmds::gen12lp::{MiBatchBufferEnd, MiStoreDword};
use gpu_kmd::{Device, GpuAddress, Node};
use gpu_mem::{Allocation, DeviceId, Error, Heap, Memory, Residency};

fn memory(devices: usize) -> Memory {
    memory_of(&vec!["tgl"; devices])
}

fn memory_of(models: &[&str]) -> Memory {
    let library =
        std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("libgpu_shim.so");
    // SAFETY: this is the project's own simulator.
    let open =
        |model: &&str| Device::new(unsafe { Node::simulated(&library, model) }.unwrap()).unwrap();
    Memory::new(&models.iter().map(open).collect::<Vec<_>>()).unwrap()
}

/// Has `device` store `value` at `address`, which is in `target`.
fn store(memory: &Memory, device: DeviceId, target: &Allocation, address: GpuAddress, value: u32) {
    let batch = memory.allocate(64, Heap::Data).unwrap();
    let store = MiStoreDword { address: address.get(), value, ..Default::default() }.encode();
    let dwords = store.into_iter().chain(MiBatchBufferEnd::default().encode());
    batch.write(0, &dwords.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    let mut residency = Residency::new(device);
    residency.insert(target).unwrap();
    let context = memory.address_space(device).create_context(&Default::default()).unwrap();
    let binding = batch.binding(device).unwrap();
    let offset = (batch.address().get() - binding.address().get()) as u32;
    let fence = context.submit(residency.list(), binding, offset, &[]).unwrap();
    assert!(context.wait(fence, None).unwrap());
}

#[test]
fn every_device_sees_an_allocation_of_any_heap_at_the_same_address() {
    for models in [["tgl", "dg2:xe"], ["dg2", "dg1"]] {
        check_heaps(&memory_of(&models));
    }
}

fn check_heaps(memory: &Memory) {
    for (heap, size) in [
        (Heap::Data, 8),
        (Heap::Data, 5 << 20),
        (Heap::Code, 8),
        (Heap::Shared, 8),
        (Heap::Shared, 1 << 20),
    ] {
        let (allocation, mut bytes) = (memory.allocate(size, heap).unwrap(), [0; 8]);
        for device in memory.devices() {
            let address = allocation.address() + (size - 8 + 4 * device.index()) as u64;
            store(memory, device, &allocation, address, 7 + device.index() as u32);
        }
        allocation.read(size - 8, &mut bytes);
        assert_eq!(bytes, [7, 0, 0, 0, 8, 0, 0, 0]);
        let address = allocation.address().get();
        match heap {
            Heap::Shared => assert_eq!(address, allocation.as_ptr() as u64),
            Heap::Code => assert!((1..1 << 32).contains(&(address - memory.code_base().get()))),
            _ => assert!(address >= memory.code_base().get() + (1 << 32)),
        }
    }
}

#[test]
fn local_memory_is_its_holders_alone_and_has_its_own_budget() {
    let memory = memory_of(&["tgl", "dg2", "dg2:xe"]);
    let devices: Vec<_> = memory.devices().collect();
    for heap in [Heap::Data, Heap::Shared] {
        let (allocation, mut bytes) =
            (memory.allocate_local(100, heap, &devices[1..]).unwrap(), [0; 4]);
        for (&device, value) in devices.iter().zip(1..) {
            store(&memory, device, &allocation, allocation.address(), value);
        }
        allocation.read(0, &mut bytes);
        assert_eq!((bytes, allocation.address().get() % (2 << 20)), ([1, 0, 0, 0], 0));
    }
    let local = memory.address_space(devices[1]).device().info().local_memory.unwrap();
    let half =
        |holder| memory.allocate_local(local.size as usize / 2, Heap::Data, &[devices[holder]]);
    let first = half(1).unwrap();
    assert!(half(1).is_err() && half(2).is_ok());
    drop(first);
    assert!(half(1).is_ok());
}

#[test]
fn live_allocations_are_aligned_and_never_overlap() {
    let (memory, mut random) = (memory(0), fastrand::Rng::with_seed(1));
    let mut live = std::collections::BTreeMap::<u64, Allocation>::new();
    for _ in 0..20_000 {
        if live.len() > random.usize(..600) {
            let victim = *live.keys().nth(random.usize(..live.len())).unwrap();
            live.remove(&victim);
            continue;
        }
        let (limit, alignment) = (1 << random.u32(1..20), 1 << random.u32(..=16));
        let allocation =
            memory.allocate_aligned(random.usize(1..limit), alignment, Heap::Data).unwrap();
        let (start, size) = (allocation.address().get(), allocation.size() as u64);
        assert_eq!(
            (start as usize | allocation.as_ptr().addr()) % alignment.max(Memory::MIN_ALIGNMENT),
            0
        );
        let below = live.range(..start + size).next_back();
        assert!(below.is_none_or(|(other, allocation)| other + allocation.size() as u64 <= start));
        live.insert(start, allocation);
    }
}

#[test]
fn small_allocations_share_buffers_and_large_ones_are_reused() {
    let memory = memory(1);
    let mut residency = Residency::new(memory.devices().next().unwrap());
    let small: Vec<_> = (0..1000).map(|_| memory.allocate(4096, Heap::Data).unwrap()).collect();
    let large: Vec<_> = (0..40).map(|_| memory.allocate(200_000, Heap::Data).unwrap()).collect();
    small
        .iter()
        .chain(&large)
        .chain(&large)
        .for_each(|allocation| residency.insert(allocation).unwrap());
    assert_eq!(residency.list().len(), 8 + 40);
    let addresses: Vec<_> = large.into_iter().map(|allocation| allocation.address()).collect();
    assert!(addresses.contains(&memory.allocate(190_000, Heap::Data).unwrap().address()));
}

#[test]
fn imports_may_be_unaligned_and_overlap() {
    let (memory, mut host) = (memory(1), vec![0u32; 3000]);
    let device = memory.devices().next().unwrap();
    let imports = [1, 1500].map(|skip| {
        // SAFETY: `host` outlives the imports.
        unsafe { memory.import(host.as_mut_ptr().add(skip).cast(), 6000, device) }.unwrap()
    });
    for (import, value) in imports.iter().zip([5, 6]) {
        store(&memory, device, import, import.address() + 4000, value);
    }
    assert_eq!([host[1001], host[2500]], [5, 6]);
    assert!(
        gpu_mem::is_writable(host.as_mut_ptr().cast(), 12_000)
            && !gpu_mem::is_writable(c"constant".as_ptr().cast_mut().cast(), 1)
    );
}

#[test]
fn impossible_requests_are_errors() {
    let memory = memory(0);
    assert!(matches!(memory.allocate(usize::MAX, Heap::Data), Err(Error::OutOfMemory(_))));
    assert!(
        memory.allocate(1 << 50, Heap::Shared).is_err()
            && memory.allocate(4 << 30, Heap::Code).is_err()
    );
    assert!(matches!(memory.allocate_aligned(8, 24, Heap::Data), Err(Error::BadAlignment(24))));
}

#[test]
fn more_than_the_machine_has_is_refused_until_some_is_freed() {
    let (memory, machine) = (memory(0), rustix::system::sysinfo());
    let tenth = machine.totalram as usize * machine.mem_unit as usize / 10;
    let mut all: Vec<_> = (0..10).map_while(|_| memory.allocate(tenth, Heap::Data).ok()).collect();
    assert!((1..10).contains(&all.len()));
    all.pop();
    assert!(memory.allocate(tenth, Heap::Data).is_ok());
}

#[test]
fn addresses_that_are_freed_in_any_order_join_up_again() {
    let (memory, mut random) = (memory(0), fastrand::Rng::with_seed(2));
    // The heap for code has 4 GiB, and blocks of this size are not kept for reuse.
    let fill = || Vec::from_iter((0..).map_while(|_| memory.allocate(40 << 20, Heap::Code).ok()));
    let mut all = fill();
    let starts = Vec::from_iter(all.iter().map(Allocation::address));
    random.shuffle(&mut all);
    drop(all);
    let whole = memory.allocate(starts.len() * (40 << 20), Heap::Code).unwrap();
    assert!(starts.len() > 2 && starts.is_sorted() && whole.address() == starts[0]);
}
