//! Device-side enqueue.

mod blocks;
mod events;
mod programs;
mod queues;

use std::ptr::null;

use ferrule_tests::{Arg, Gpu, api};
use opencl_sys::*;
use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use opencl3::kernel::Kernel;

pub(crate) const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
pub(crate) const DEFAULT: u64 = ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;

/// Short ways to enqueue on the default queue.
const MACROS: &str = "
    #define ENQUEUE(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, __VA_ARGS__)
    #define ONCE(...) ENQUEUE(ndrange_1D(1), __VA_ARGS__)
";

/// A queue on the device.
pub(crate) struct DeviceQueue(pub(crate) cl_command_queue);

impl DeviceQueue {
    fn create(gpu: &Gpu, properties: &[u64]) -> Result<Self, i32> {
        let (list, mut code) = ([properties, &[0]].concat(), 0);
        let (context, device) = (gpu.context.get(), gpu.device.id());
        let queue =
            api().clCreateCommandQueueWithProperties(context, device, list.as_ptr(), &mut code);
        if code == CL_SUCCESS { Ok(Self(queue.unwrap())) } else { Err(code) }
    }

    pub(crate) fn new(gpu: &Gpu, flags: u64) -> Self {
        Self::create(gpu, &[CL_QUEUE_PROPERTIES.into(), flags]).unwrap()
    }

    pub(crate) fn of_size(gpu: &Gpu, flags: u64, size: u64) -> Self {
        Self::create(gpu, &[CL_QUEUE_PROPERTIES.into(), flags, CL_QUEUE_SIZE.into(), size]).unwrap()
    }
}

impl Drop for DeviceQueue {
    fn drop(&mut self) {
        assert_eq!(api().clReleaseCommandQueue(self.0), Some(CL_SUCCESS));
    }
}

pub(crate) fn with_macros(source: &str) -> String {
    format!("{MACROS}{source}")
}

/// The kernel `k` of a source in OpenCL C 2.0.
pub(crate) fn parent(gpu: &Gpu, source: &str, options: &str) -> Kernel {
    gpu.kernel(&with_macros(source), &format!("-cl-std=CL2.0 {options}"))
}

/// What one work-item of `k(global int *)`, and its descendants, leave in a buffer of zeros.
fn results<const N: usize>(source: &str, options: &str) -> [i32; N] {
    let gpu = Gpu::new();
    let (_queue, out) = (DeviceQueue::new(&gpu, DEFAULT), gpu.buffer(&[0; N]));
    gpu.launch(&parent(&gpu, source, options), &[&out], &[1], &[]);
    gpu.read(&out).try_into().unwrap()
}

/// Enqueues one work-item.
fn start(queue: &CommandQueue, kernel: &Kernel, args: &[&dyn Arg]) -> Event {
    args.iter().zip(0..).for_each(|(arg, index)| assert_eq!(arg.set(kernel, index), 0));
    // SAFETY: the range has one dimension.
    unsafe { queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &1, null(), &[]) }.unwrap()
}

/// The status with which an event ends.
fn outcome(event: &Event) -> i32 {
    let _ = event.wait();
    crate::queues::status(event)
}
