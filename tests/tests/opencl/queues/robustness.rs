//! Faults and exits.

use std::ptr::null;

use ferrule_tests::{Arg, Gpu, finish, is_rerun, rerun, succeed};
use opencl_sys::*;
use opencl3::kernel::Kernel;

use super::{Log, queue_with, signal, status, user_event};

#[test]
fn a_wild_pointer_fails_its_event_and_those_after_it_and_other_queues_go_on() {
    if !is_rerun() {
        let output = finish(rerun().env("FERRULE_LOG", "error"));
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success()
                && log
                    .lines()
                    .any(|line| line.contains("a queue is lost") && line.contains("wild")),
            "{log}"
        );
        return;
    }
    let gpu = Gpu::new();
    let program = gpu.build("kernel void wild(ulong address) { *(global int *)address = 1; }", "");
    let (log, doomed, gate) = (Log::new(&gpu), queue_with(&gpu, 0), user_event(&gpu));
    let kernel = Kernel::create(&program, "wild").unwrap();
    assert_eq!(0x1234_5000u64.set(&kernel, 0), 0);
    let before = log.append(&doomed, 1, &[]);
    before.wait().unwrap();
    // SAFETY: the range has one dimension.
    let wild = unsafe {
        doomed.enqueue_nd_range_kernel(kernel.get(), 1, null(), &1, null(), &[gate.get()])
    }
    .unwrap();
    let (behind, elsewhere) = (log.append(&doomed, 2, &[]), log.append(&gpu.queue, 3, &[&wild]));
    signal(&gate, CL_COMPLETE);
    assert!(
        [&wild, &behind, &elsewhere].iter().all(|event| event.wait().is_err() && status(event) < 0)
    );
    assert_eq!(
        (status(&before), doomed.finish().unwrap_err().0),
        (CL_COMPLETE, CL_OUT_OF_RESOURCES)
    );
    log.append(&gpu.queue, 4, &[]);
    assert_eq!(log.read(&gpu), 14);
}

#[test]
fn a_released_argument_is_an_error() {
    let gpu = Gpu::new();
    let Log { kernel, buffer } = Log::new(&gpu);
    assert_eq!(1.set(&kernel, 1), 0);
    drop(buffer);
    // SAFETY: the range has one dimension.
    let launch =
        unsafe { gpu.queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &1, null(), &[]) };
    assert_eq!(launch.unwrap_err().0, CL_INVALID_KERNEL_ARGS);
}

#[test]
fn the_process_exits_with_work_running_and_work_blocked() {
    if !is_rerun() {
        return drop(succeed(&mut rerun()));
    }
    let gpu = Gpu::new();
    let endless = gpu.kernel("kernel void k(volatile global ulong *flag) { while (!*flag); }", "");
    let (log, gate) = (Log::new(&gpu), user_event(&gpu));
    gpu.launch(&endless, &[&log.buffer], &[1], &[]);
    gpu.queue.flush().unwrap();
    log.append(&gpu.queue, 1, &[&gate]);
}

#[test]
fn a_forked_child_gets_errors_releases_everything_and_leaves_the_parent_intact() {
    if !is_rerun() {
        return drop(succeed(&mut rerun()));
    }
    let gpu = Gpu::new();
    let (log, gate) = (Log::new(&gpu), user_event(&gpu));
    log.append(&gpu.queue, 1, &[]);
    let blocked = log.append(&gpu.queue, 2, &[&gate]);
    // SAFETY: the child only calls the driver, and exits.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let refused = gpu.queue.finish().is_err() && blocked.wait().is_err();
        drop((blocked, gate, log, gpu));
        std::process::exit(i32::from(!refused));
    }
    let mut exit_status = -1;
    // SAFETY: the status is writable.
    assert_eq!((unsafe { libc::waitpid(child, &mut exit_status, 0) }, exit_status), (child, 0));
    signal(&gate, CL_COMPLETE);
    assert_eq!(log.read(&gpu), 12);
}
