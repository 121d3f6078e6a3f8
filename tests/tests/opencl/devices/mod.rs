//! What one Tiger Lake does not show: local memory, several devices, and DG2's own extensions.

mod matrices;
mod migration;
mod several;

use ferrule_tests::{Gpu, is_rerun, platform, rerun, succeed};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::CL_DEVICE_TYPE_GPU;

/// An integrated GPU, and a discrete one behind each kernel driver.
const MIXED: &str = "sim:tgl,sim:dg2,sim:dg2:xe";

/// A context of all the platform's devices, with a queue for each.
struct Fleet {
    gpu: Gpu,
    queues: Vec<CommandQueue>,
}

impl Fleet {
    fn new() -> Self {
        let devices = platform().get_devices(CL_DEVICE_TYPE_GPU).unwrap();
        let context = Context::from_devices(&devices, &[], None, std::ptr::null_mut()).unwrap();
        // SAFETY: the devices are the context's.
        let queue = |device: &_| unsafe { CommandQueue::create(&context, *device, 0) }.unwrap();
        Self { queues: devices.iter().map(queue).collect(), gpu: Gpu::in_context(context) }
    }
}

/// Runs `test` in a process of its own for each list of devices.
fn on_each(lists: &[&str], test: impl FnOnce(&Fleet)) {
    if is_rerun() {
        return test(&Fleet::new());
    }
    for list in lists {
        succeed(rerun().env("FERRULE_DEVICES", list));
    }
}
