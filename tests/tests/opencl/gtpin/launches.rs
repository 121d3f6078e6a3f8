//! The order of a launch's callbacks, and the buffer that each launch gets.

use std::ptr::{null, null_mut};

use ferrule_tests::{Arg, CommandBuffer, Gpu, call_extension};
use opencl_sys::*;
use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::Buffer;

use super::tool::{Raw, attach, state, take_log};
use super::{SOURCE, in_child};
use crate::queues::{eventually, queue_with, signal, user_event};

const ITEMS: usize = 256;

/// A kernel that adds one to the values, and whose earlier callbacks have been forgotten.
struct Bench {
    kernel: Kernel,
    values: Buffer<i32>,
    gpu: Gpu,
}

impl Bench {
    fn new() -> Self {
        attach();
        let gpu = Gpu::new();
        let (kernel, values) = (gpu.kernel(SOURCE, ""), gpu.buffer(&[0; ITEMS]));
        assert_eq!((values.set(&kernel, 0), take_log()), (0, vec!["context", "kernel"]));
        Self { kernel, values, gpu }
    }

    fn enqueue(&self, queue: &CommandQueue, threads: usize, wait_for: &[Raw]) -> Event {
        // SAFETY: there is a size for the one dimension.
        unsafe {
            queue
                .enqueue_nd_range_kernel(
                    self.kernel.get(),
                    1,
                    null(),
                    &(16 * threads),
                    &16,
                    wait_for,
                )
                .unwrap()
        }
    }

    /// How often the first value was incremented, and the threads that each launch counted.
    fn results(&self) -> (i32, Vec<u32>) {
        (self.gpu.read(&self.values)[0], state().counts.iter().map(|count| count.1).collect())
    }
}

#[test]
fn launches_complete_after_they_run_each_with_its_own_buffer() {
    in_child(|| {
        let bench = Bench::new();
        let gate = user_event(&bench.gpu);
        bench.enqueue(&bench.gpu.queue, 3, &[gate.get()]);
        bench.enqueue(&bench.gpu.queue, 16, &[]);
        bench.gpu.queue.flush().unwrap();
        assert_eq!(take_log(), ["create", "submit", "create", "submit"]);
        signal(&gate, CL_COMPLETE);
        bench.gpu.queue.finish().unwrap();
        assert_eq!((take_log(), bench.results()), (vec!["complete"; 2], (2, vec![3, 16])));
    });
}

#[test]
fn a_launch_completes_before_its_event_and_apart_from_other_queues() {
    in_child(|| {
        let bench = Bench::new();
        let (other, gate) =
            (queue_with(&bench.gpu, CL_QUEUE_PROFILING_ENABLE), user_event(&bench.gpu));
        bench.enqueue(&bench.gpu.queue, 1, &[gate.get()]);
        let event = bench.enqueue(&other, 2, &[]);
        event.wait().unwrap();
        assert_eq!(state().counts, [("k".into(), 2)]);
        assert!(event.profiling_command_start().unwrap() <= event.profiling_command_end().unwrap());
        signal(&gate, CL_COMPLETE);
        assert_eq!(bench.results(), (2, vec![2, 1]));
    });
}

#[test]
fn a_launch_without_a_buffer_runs_beside_those_with_one() {
    in_child(|| {
        let bench = Bench::new();
        for (threads, withholds) in [(1, true), (2, false), (3, true), (4, false)] {
            state().withholds_buffer = withholds;
            bench.enqueue(&bench.gpu.queue, threads, &[]);
        }
        assert_eq!(bench.results(), (4, vec![2, 4]));
        assert_eq!(take_log().iter().filter(|&&callback| callback == "complete").count(), 4);
    });
}

#[test]
fn a_launch_that_never_runs_is_completed_too() {
    in_child(|| {
        let bench = Bench::new();
        let gate = user_event(&bench.gpu);
        let event = bench.enqueue(&bench.gpu.queue, 1, &[gate.get()]);
        signal(&gate, -1);
        assert!(event.wait().is_err());
        eventually(|| state().log == ["create", "submit", "complete"]);
        assert_eq!(bench.results(), (0, vec![0]));
    });
}

#[test]
fn a_context_is_destroyed_after_the_launches_of_its_released_queue() {
    in_child(|| {
        let bench = Bench::new();
        (1..=3).for_each(|threads| drop(bench.enqueue(&bench.gpu.queue, threads, &[])));
        drop(bench);
        eventually(|| state().log.last() == Some(&"destroy"));
        assert!(state().counts.iter().map(|count| count.1).eq(1..=3));
    });
}

#[test]
fn a_launch_by_group_count_goes_through_the_same_hooks() {
    in_child(|| {
        let bench = Bench::new();
        let (queue, kernel) = (bench.gpu.queue.get(), bench.kernel.get());
        // SAFETY: the types are those of the extension.
        let launch = |groups: &usize, local: *const usize| unsafe {
            call_extension!(
                c"clEnqueueNDCountKernelINTEL",
                i32,
                queue,
                kernel,
                1_u32,
                null::<usize>(),
                groups,
                local,
                0_u32,
                null::<Raw>(),
                null_mut::<Raw>()
            )
        };
        assert_eq!(
            [launch(&5, null()), launch(&usize::MAX, &32), launch(&5, &32)],
            [CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_GLOBAL_WORK_SIZE, 0]
        );
        assert_eq!(bench.gpu.read(&bench.values)[159..161], [1, 0]);
        assert_eq!(
            (take_log(), bench.results()),
            (vec!["create", "submit", "complete"], (1, vec![10]))
        );
    });
}

#[test]
fn each_replay_of_a_command_buffer_shows_its_launches_but_not_its_fills() {
    in_child(|| {
        let bench = Bench::new();
        let (recorded, none) =
            (CommandBuffer::new(&bench.gpu.queue, CommandBuffer::SIMULTANEOUS), null_mut::<Raw>());
        let (raw, values) = (recorded.raw, opencl3::memory::ClMem::get(&bench.values));
        // SAFETY: the types are those of the extension.
        let code = unsafe {
            call_extension!(
                c"clCommandFillBufferKHR",
                i32,
                raw,
                none,
                none,
                values,
                [10].as_ptr(),
                4_usize,
                0_usize,
                4 * ITEMS,
                0_u32,
                none,
                none,
                none
            )
        };
        for items in [32, 80] {
            recorded.launch(&bench.kernel, &[items], &[16], &[]).unwrap();
        }
        recorded.finalize().unwrap();
        assert_eq!((code, take_log()), (0, vec![]));
        (0..2).for_each(|_| recorded.replay().unwrap());
        assert_eq!(bench.results(), (12, vec![2, 5, 2, 5]));
    });
}
