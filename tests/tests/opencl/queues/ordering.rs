//! The order in which commands run.

use ferrule_tests::{Gpu, is_rerun, platform, rerun, succeed};
use opencl_sys::*;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;

use super::{Log, handles, queue_with, signal, status, user_event};

#[test]
fn an_in_order_queue_holds_everything_behind_a_user_event_with_the_arguments_of_its_time() {
    let gpu = Gpu::new();
    let (log, gate) = (Log::new(&gpu), user_event(&gpu));
    log.append(&gpu.queue, 1, &[]).wait().unwrap();
    log.append(&gpu.queue, 2, &[&gate]);
    let last = log.append(&gpu.queue, 3, &[]);
    gpu.queue.flush().unwrap();
    log.append(&queue_with(&gpu, 0), 4, &[]).wait().unwrap();
    assert_eq!(status(&last), CL_QUEUED);
    signal(&gate, CL_COMPLETE);
    assert_eq!(log.read(&gpu), 1423);
}

#[test]
fn an_out_of_order_queue_passes_a_blocked_command_and_a_marker_but_not_a_barrier() {
    let gpu = Gpu::new();
    let queue = queue_with(&gpu, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (log, gate) = (Log::new(&gpu), user_event(&gpu));
    let blocked = log.append(&queue, 1, &[&gate]);
    log.append(&queue, 2, &[&blocked]);
    // SAFETY: there is no wait list.
    let marker = unsafe { queue.enqueue_marker_with_wait_list(&[]) }.unwrap();
    log.append(&queue, 3, &[]).wait().unwrap();
    // SAFETY: as above.
    unsafe { queue.enqueue_barrier_with_wait_list(&[]) }.unwrap();
    let last = log.append(&queue, 4, &[]);
    assert_eq!([status(&marker), status(&last)], [CL_QUEUED; 2]);
    signal(&gate, CL_COMPLETE);
    queue.finish().unwrap();
    assert_eq!((log.read(&gpu), status(&marker)), (3124, CL_COMPLETE));
}

#[test]
fn events_order_commands_across_queues_that_nobody_flushes() {
    let gpu = Gpu::new();
    let (log, queues) = (
        Log::new(&gpu),
        [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|flags| queue_with(&gpu, flags)),
    );
    let first = log.append(&queues[0], 1, &[]);
    let last = (2..=9).fold(first, |previous, digit| {
        log.append(&queues[digit as usize % 3], digit, &[&previous])
    });
    last.wait().unwrap();
    assert_eq!(log.read(&gpu), 123_456_789);
}

#[test]
fn a_failed_event_fails_its_dependents_and_nothing_else() {
    let gpu = Gpu::new();
    let (log, gate, other) = (Log::new(&gpu), user_event(&gpu), queue_with(&gpu, 0));
    let first = log.append(&gpu.queue, 1, &[&gate]);
    let second = log.append(&other, 2, &[&first]);
    signal(&gate, -77);
    assert_eq!(second.wait().unwrap_err().0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert!(status(&first) < 0 && status(&second) < 0);
    // SAFETY: the read blocks.
    let read = unsafe {
        gpu.queue.enqueue_read_buffer(&log.buffer, CL_BLOCKING, 0, &mut [0], &handles(&[&gate]))
    };
    assert_eq!(read.unwrap_err().0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    log.append(&gpu.queue, 3, &[]);
    assert_eq!(log.read(&gpu), 3);
}

#[test]
fn transfers_that_do_not_block_stay_in_order_with_launches() {
    let gpu = Gpu::new();
    let mut log = Log::new(&gpu);
    let (starts, mut seen) = ([[1], [2], [3]], [[0]; 3]);
    for (start, seen) in starts.iter().zip(&mut seen) {
        // SAFETY: the arrays outlive the `finish` below.
        unsafe {
            gpu.queue
                .enqueue_write_buffer(&mut log.buffer, CL_NON_BLOCKING, 0, start, &[])
                .unwrap();
            log.append(&gpu.queue, 7, &[]);
            gpu.queue.enqueue_read_buffer(&log.buffer, CL_NON_BLOCKING, 0, seen, &[]).unwrap();
        }
    }
    gpu.queue.finish().unwrap();
    assert_eq!(seen, [[17], [27], [37]]);
}

#[test]
fn eight_threads_share_queues_and_lose_no_command() {
    const ROUNDS: u32 = 150;
    let gpu = Gpu::new();
    let program = gpu.build("kernel void k(global uint *count) { ++*count; }", "");
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (gpu, program) = (&gpu, &program);
            scope.spawn(move || {
                let kernel = opencl3::kernel::Kernel::create(program, "k").unwrap();
                let (mut random, own) = (fastrand::Rng::with_seed(seed), queue_with(gpu, 0));
                let mut count = gpu.buffer(&[0u32]);
                for round in 1..=ROUNDS {
                    gpu.launch(&kernel, &[&count], &[1], &[]);
                    match random.u32(0..5) {
                        0 => assert_eq!(gpu.read(&count), [round]),
                        1 => gpu.queue.finish().unwrap(),
                        // SAFETY: the commands use no host memory.
                        2 => unsafe {
                            let (launched, mut copy) = (
                                gpu.queue.enqueue_marker_with_wait_list(&[]).unwrap(),
                                gpu.buffer(&[0]),
                            );
                            let copied = own
                                .enqueue_copy_buffer(&count, &mut copy, 0, 0, 4, &[launched.get()])
                                .unwrap();
                            gpu.queue.enqueue_barrier_with_wait_list(&[copied.get()]).unwrap();
                            count = copy;
                        },
                        _ => {}
                    }
                }
                assert_eq!(gpu.read(&count), [ROUNDS]);
            });
        }
    });
}

#[test]
fn work_goes_on_after_its_queue_is_released() {
    let gpu = Gpu::new();
    let (log, queue, gate) = (Log::new(&gpu), queue_with(&gpu, 0), user_event(&gpu));
    log.append(&queue, 1, &[]);
    log.append(&queue, 2, &[&gate]);
    drop(queue);
    signal(&gate, CL_COMPLETE);
    super::eventually(|| log.read(&gpu) == 12);
}

#[test]
fn two_devices_share_a_contexts_buffers_and_events() {
    if !is_rerun() {
        return drop(succeed(rerun().env("FERRULE_DEVICES", "sim:tgl, SIM:tgl")));
    }
    let devices = platform().get_devices(CL_DEVICE_TYPE_GPU).unwrap();
    let gpu =
        Gpu::in_context(Context::from_devices(&devices, &[], None, std::ptr::null_mut()).unwrap());
    // SAFETY: the device is the context's.
    let second = unsafe { CommandQueue::create(&gpu.context, devices[1], 0) }.unwrap();
    let log = Log::new(&gpu);
    let last = (2..=4).fold(log.append(&gpu.queue, 1, &[]), |previous, digit| {
        log.append(if digit % 2 == 0 { &second } else { &gpu.queue }, digit, &[&previous])
    });
    last.wait().unwrap();
    assert_eq!(log.read(&gpu), 1234);
}

#[test]
fn many_commands_out_of_order_each_follow_their_own_event() {
    let gpu = Gpu::new();
    let (log, queue) = (Log::new(&gpu), queue_with(&gpu, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    let gated = |_| {
        let gate = user_event(&gpu);
        (log.append(&queue, 0, &[&gate, &gate]), gate)
    };
    let commands: Vec<_> = (0..10_000).map(gated).collect();
    let last = log.append(&queue, 7, &Vec::from_iter(commands.iter().map(|(done, _)| done)));
    for (done, gate) in commands.iter().rev() {
        assert_eq!([status(done), status(&last)], [CL_QUEUED; 2]);
        signal(gate, CL_COMPLETE);
        done.wait().unwrap();
    }
    last.wait().unwrap();
    assert_eq!(log.read(&gpu), 7);
}
