//! Random calls, many threads, and a long time.

use std::ptr::null;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ferrule_tests::{Arg, Gpu, is_rerun, platform, rerun, rerun_under};
use opencl_sys::*;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::Buffer;

use super::calls::Stage;
use super::{open_descriptors, survive};
use crate::queues::{handles, queue_with, signal, user_event};

const SOURCE: &str = "kernel void k(global uint *x, global uint *total, uint step) {
    x[get_global_id(0)] += step;
    atomic_inc(total);
}";
const THREADS: u64 = 8;

fn stage() -> Stage {
    // SAFETY: that is a platform's handle.
    unsafe { Stage::new(platform().id()) }
}

/// Returns how many calls succeeded and failed.
fn play_random_calls(stage: &Stage, seeds: std::ops::Range<u64>) -> [usize; 2] {
    seeds.fold([0; 2], |[good, bad], seed| {
        let mut bytes = [0; 4000];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let [succeeded, failed] = stage.play(&bytes);
        [good + succeeded, bad + failed]
    })
}

/// Eight threads share a context, a program, two queues, a buffer and each other's events.
fn share_a_context(seed: u64, rounds: usize) {
    let gpu = Gpu::new();
    let (program, total) = (gpu.build(SOURCE, ""), gpu.buffer(&[0u32]));
    let unordered = queue_with(&gpu, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let latest = Mutex::new(Vec::<Event>::new());
    let (gpu, program, unordered, total) = (&gpu, &program, &unordered, &Mutex::new(total));
    let round = |random: &mut fastrand::Rng| {
        let own = queue_with(gpu, if random.bool() { CL_QUEUE_PROFILING_ENABLE } else { 0 });
        let queues = [&gpu.queue, unordered, &own];
        let (items, steps) = (random.usize(1..100), random.u32(1..6));
        let kernel = Kernel::create(program, "k").unwrap();
        let size = if random.u8(..8) == 0 { 100_000 } else { items };
        let buffer: Buffer<u32> = gpu.buffer(&vec![0; size]);
        assert_eq!([buffer.set(&kernel, 0), total.lock().unwrap().set(&kernel, 1)], [0; 2]);
        let (gate, foreign) = (user_event(gpu), latest.lock().unwrap().pop());
        let mut last = None;
        for step in 1..=steps {
            assert_eq!(step.set(&kernel, 2), 0);
            let gated = random.bool().then_some(&gate);
            let after = handles(&Vec::from_iter(last.iter().chain(&foreign).chain(gated)));
            let queue = queues[random.usize(..3)];
            // SAFETY: the range has one dimension.
            let launch = unsafe {
                queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &items, null(), &after)
            };
            last = Some(launch.unwrap());
        }
        let after = handles(&Vec::from_iter(&last));
        // SAFETY: the event is live.
        let marker = unsafe { own.enqueue_marker_with_wait_list(&after) }.unwrap();
        latest.lock().unwrap().push(marker);
        signal(&gate, CL_COMPLETE);
        let mut values = vec![0; items];
        // SAFETY: the read blocks.
        unsafe {
            queues[random.usize(..3)].enqueue_read_buffer(&buffer, 1, 0, &mut values, &after)
        }
        .unwrap();
        assert_eq!(values, vec![steps * (steps + 1) / 2; items]);
        steps * items as u32
    };
    let expected = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| {
            let mut random = fastrand::Rng::with_seed(seed * THREADS + thread);
            scope.spawn(move || (0..rounds).map(|_| round(&mut random)).sum::<u32>())
        }));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum::<u32>()
    });
    assert_eq!(gpu.read(&total.lock().unwrap()), [expected]);
}

fn on_each_gpu() {
    for device in ["sim:tgl", "sim:dg2:xe"] {
        survive(rerun().env("FERRULE_DEVICES", device));
    }
}

#[test]
fn random_calls_succeed_or_fail_cleanly() {
    if !is_rerun() {
        return on_each_gpu();
    }
    let [succeeded, failed] = play_random_calls(&stage(), 0..200);
    assert!(succeeded > 10_000 && failed > 10_000, "{succeeded} and {failed}");
}

#[test]
fn eight_threads_share_a_context() {
    if !is_rerun() {
        return on_each_gpu();
    }
    share_a_context(0, 100);
}

#[test]
#[ignore = "takes minutes: `make valgrind`"]
fn valgrind() {
    if !is_rerun() {
        let leaks = ["--leak-check=full", "--errors-for-leak-kinds=definite,indirect"];
        let others = ["--show-possibly-lost=no", "--fair-sched=yes", "--error-exitcode=9"];
        return println!(
            "{}",
            survive(&mut rerun_under("valgrind", &[&leaks[..], &others].concat()))
        );
    }
    share_a_context(0, 20);
    play_random_calls(&stage(), 0..100);
}

fn resident_mib() -> f64 {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    sizes.split(' ').nth(1).unwrap().parse::<f64>().unwrap() / 256.0
}

#[test]
#[ignore = "takes ten minutes: `make soak`"]
fn soak() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(600, |text| text.parse().unwrap());
    let (stage, tenth, mut seed) = (stage(), Duration::from_secs(seconds) / 10, 0);
    let samples = [(); 10].map(|()| {
        let start = Instant::now();
        while start.elapsed() < tenth {
            share_a_context(seed, 20);
            play_random_calls(&stage, 20 * seed..20 * (seed + 1));
            seed += 1;
        }
        let (memory, descriptors) = (resident_mib(), open_descriptors());
        println!("{seed} contexts: {memory:.1} MiB resident, {descriptors} descriptors");
        (memory, descriptors)
    });
    // The pools and the host's allocator fill up first.
    let (early, late) = samples.split_at(5);
    let settled = early.iter().map(|sample| sample.0).fold(0.0, f64::max);
    assert!(late.iter().all(|sample| sample.0 < 1.1 * settled));
    assert_eq!(late[4].1, early[4].1);
}
