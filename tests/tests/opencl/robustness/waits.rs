//! Kernels that take long, or for ever.

use std::ptr::null;
use std::time::Duration;

use ferrule_tests::{Arg, Gpu, is_rerun, rerun};
use opencl3::event::Event;
use opencl3::kernel::Kernel;

use super::survive;
use crate::queues::{Log, queue_with, signal, status, user_event};

const WAIT: Duration = Duration::from_secs(2);

/// The CPU time of all threads but the simulator's, which stand for the GPU.
fn host_cpu_time() -> Duration {
    let time = |task: std::fs::DirEntry| {
        let read = |name| std::fs::read_to_string(task.path().join(name)).ok();
        let is_host = !read("comm")?.starts_with("gpu-");
        let nanoseconds = read("schedstat")?.split(' ').next()?.parse().ok()?;
        is_host.then(|| Duration::from_nanos(nanoseconds))
    };
    std::fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(time).sum()
}

pub(super) fn launch(gpu: &Gpu, kernel: &Kernel, after: &[&Event]) -> Event {
    let after = crate::queues::handles(after);
    // SAFETY: the range has one dimension.
    unsafe { gpu.queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &1, null(), &after) }
        .unwrap()
}

pub(super) fn endless(gpu: &Gpu) -> Kernel {
    let source = "kernel void endless(volatile global ulong *flag) { while (!*flag); }";
    Kernel::create(&gpu.build(source, ""), "endless").unwrap()
}

#[test]
fn long_waits_sleep() {
    if !is_rerun() {
        return drop(survive(rerun().env("FERRULE_SIM_JIT", "off")));
    }
    let gpu = Gpu::new();
    let (kernel, flag, log, gate) =
        (endless(&gpu), Log::new(&gpu), Log::new(&gpu), user_event(&gpu));
    let (blocked, free) = (queue_with(&gpu, 0), queue_with(&gpu, 0));
    assert_eq!(flag.buffer.set(&kernel, 0), 0);
    let running = launch(&gpu, &kernel, &[]);
    // With this behind it, the end of the kernel is not that of its batch.
    log.append(&gpu.queue, 1, &[]);
    log.append(&blocked, 2, &[&running, &gate]);
    let before = host_cpu_time();
    let spent = std::thread::scope(|scope| {
        scope.spawn(|| gpu.queue.finish().unwrap());
        scope.spawn(|| running.wait().unwrap());
        scope.spawn(|| blocked.finish().unwrap());
        std::thread::sleep(WAIT);
        let spent = host_cpu_time() - before;
        let mut flag = flag.buffer;
        // SAFETY: the write blocks.
        unsafe { free.enqueue_write_buffer(&mut flag, 1, 0, &[1], &[]) }.unwrap();
        signal(&gate, 0);
        spent
    });
    assert_eq!(log.read(&gpu), 12);
    println!("three waits of {WAIT:?} took {spent:?} of CPU time");
    assert!(!spent.is_zero() && spent < 3 * WAIT / 100, "{spent:?}");
}

/// Runs a kernel that must fail, and sees that its dependents do too and a new context works.
fn outlive(gpu: &Gpu, kernel: &Kernel) {
    let (log, other) = (Log::new(gpu), queue_with(gpu, 0));
    let doomed = launch(gpu, kernel, &[]);
    let dependent = log.append(&other, 1, &[&doomed]);
    assert!([doomed, dependent].iter().all(|event| event.wait().is_err() && status(event) < 0));
    let fresh = Gpu::new();
    let log = Log::new(&fresh);
    log.append(&fresh.queue, 7, &[]);
    assert_eq!(log.read(&fresh), 7);
}

#[test]
fn an_endless_kernel_is_named_with_the_time_limit() {
    if !is_rerun() {
        let errors = survive(rerun().env("FERRULE_SIM_TIME_LIMIT", "1").env_remove("FERRULE_LOG"));
        return assert!(
            errors.contains("time limit of 1s") && errors.contains("endless"),
            "{errors}"
        );
    }
    let gpu = Gpu::new();
    let (kernel, flag) = (endless(&gpu), gpu.buffer(&[0u64]));
    assert_eq!(flag.set(&kernel, 0), 0);
    outlive(&gpu, &kernel);
}

#[test]
fn a_wild_kernel_is_named_with_the_address() {
    if !is_rerun() {
        let errors = survive(rerun().env_remove("FERRULE_LOG"));
        return assert!(errors.contains("0x12345000") && errors.contains("wild"), "{errors}");
    }
    let gpu = Gpu::new();
    let program = gpu.build("kernel void wild(ulong address) { *(global int *)address = 1; }", "");
    let kernel = Kernel::create(&program, "wild").unwrap();
    assert_eq!(0x1234_5000u64.set(&kernel, 0), 0);
    outlive(&gpu, &kernel);
}
