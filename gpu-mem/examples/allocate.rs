//! Makes a thousand small allocations resident, and shows how few buffers the kernel has to know.

use gpu_mem::{Heap, Memory, Residency};

fn main() -> Result<(), gpu_mem::Error> {
    let devices: Vec<_> = gpu_kmd::discover().flatten().collect();
    let memory = Memory::new(&devices)?;
    let allocations =
        (0..1000).map(|_| memory.allocate(4096, Heap::Data)).collect::<Result<Vec<_>, _>>()?;
    println!("the first allocation is at {:?}", allocations[0].address());
    for (id, device) in memory.devices().zip(&devices) {
        let mut residency = Residency::new(id);
        allocations.iter().try_for_each(|allocation| residency.insert(allocation))?;
        println!("{}: {} buffers", device.info().name, residency.list().len());
    }
    Ok(())
}
