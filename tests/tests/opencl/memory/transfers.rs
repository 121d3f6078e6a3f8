//! Copies and fills against a model. The host does them in an idle queue, and the GPU in a busy one.

use std::ptr::{null, null_mut};

use fastrand::Rng;
use ferrule_tests::{Gpu, api};
use opencl_sys::*;
use opencl3::memory::{Buffer, ClMem};

use crate::queues::{signal, user_event};

const SIZE: usize = 4096;

/// A box's origin, row pitch and slice pitch.
type Layout = ([usize; 3], usize, usize);

fn offsets(([x, y, z], row, slice): Layout, [width, height, depth]: [usize; 3]) -> Vec<usize> {
    let rows = (z..z + depth).flat_map(|z| (y..y + height).map(move |y| z * slice + y * row + x));
    rows.flat_map(|start| start..start + width).collect()
}

fn copy_rect(
    gpu: &Gpu,
    from: (&Buffer<u8>, Layout),
    to: (&Buffer<u8>, Layout),
    region: [usize; 3],
) -> i32 {
    let ((from, (from_origin, from_row, from_slice)), (to, (to_origin, to_row, to_slice))) =
        (from, to);
    let [from_origin, to_origin, region] =
        [&from_origin, &to_origin, &region].map(|sizes| sizes.as_ptr());
    let (queue, from, to) = (gpu.queue.get(), from.get(), to.get());
    api()
        .clEnqueueCopyBufferRect(
            queue,
            from,
            to,
            from_origin,
            to_origin,
            region,
            from_row,
            from_slice,
            to_row,
            to_slice,
            0,
            null(),
            null_mut(),
        )
        .unwrap()
}

fn random_layout(random: &mut Rng, unit: usize, [width, height, _]: [usize; 3]) -> Layout {
    let row = (width + random.usize(0..20)).next_multiple_of(unit);
    (
        [random.usize(0..3) * unit, random.usize(0..3), random.usize(0..2)],
        row,
        row * (height + random.usize(0..3)),
    )
}

fn check_random_transfers(busy: bool) {
    let (gpu, mut random) = (Gpu::new(), Rng::with_seed(7));
    let source: Vec<u8> = (0..SIZE).map(|_| random.u8(..)).collect();
    let from = gpu.buffer(&source);
    for _ in 0..40 {
        let (mut model, mut to, gate) = (vec![0; SIZE], gpu.buffer(&[0u8; SIZE]), user_event(&gpu));
        if busy {
            assert_eq!(
                api().clEnqueueBarrierWithWaitList(gpu.queue.get(), 1, &gate.get(), null_mut()),
                Some(0)
            );
        }
        let pattern = &source[..1 << random.usize(0..8)];
        let [start, size] = [0, 1].map(|least| random.usize(least..16) * pattern.len());
        // SAFETY: the driver copies the pattern.
        unsafe { gpu.queue.enqueue_fill_buffer(&mut to, pattern, start, size, &[]) }.unwrap();
        model[start..start + size].copy_from_slice(&pattern.repeat(size / pattern.len()));

        let (unit, region) = (
            [1, 4, 16][random.usize(0..3)],
            [random.usize(1..70), random.usize(1..5), random.usize(1..4)],
        );
        let [from_layout, to_layout] = [(); 2].map(|()| random_layout(&mut random, unit, region));
        assert_eq!(copy_rect(&gpu, (&from, from_layout), (&to, to_layout), region), 0);
        for (from, to) in offsets(from_layout, region).into_iter().zip(offsets(to_layout, region)) {
            model[to] = source[from];
        }
        signal(&gate, CL_COMPLETE);
        assert!(
            gpu.read(&to) == model,
            "{} bytes at {start}, {region:?} from {from_layout:?} to {to_layout:?}",
            pattern.len()
        );
    }
}

#[test]
fn in_an_idle_queue() {
    check_random_transfers(false);
}

#[test]
fn in_a_busy_queue() {
    check_random_transfers(true);
}

#[test]
fn a_copy_within_a_buffer_is_refused_exactly_when_it_overlaps() {
    let (gpu, mut random) = (Gpu::new(), Rng::with_seed(8));
    let buffer = gpu.buffer(&[0u8; SIZE]);
    for _ in 0..300 {
        let region = [random.usize(1..6), random.usize(1..4), random.usize(1..3)];
        let [from, to] = [(); 2]
            .map(|()| ([random.usize(0..12), random.usize(0..4), random.usize(0..2)], 12, 48));
        let overlaps =
            offsets(from, region).iter().any(|offset| offsets(to, region).contains(offset));
        assert_eq!(
            copy_rect(&gpu, (&buffer, from), (&buffer, to), region),
            if overlaps { CL_MEM_COPY_OVERLAP } else { 0 }
        );
    }
}

#[test]
fn boxes_that_leave_a_buffer_or_overflow_are_refused() {
    let gpu = Gpu::new();
    let [from, to] = [(); 2].map(|()| gpu.buffer(&[0u8; SIZE]));
    let huge = usize::MAX / 2 + 1;
    for (layout, region) in [
        (([1, 0, 0], 0, 0), [SIZE, 1, 1]),
        (([0, 0, 0], 8, 0), [9, 1, 1]),
        (([0, 0, 0], 8, 20), [8, 2, 2]),
        (([0, 2, 0], huge, 0), [1, 1, 1]),
        (([0, 0, 0], 1, huge), [1, 1, 3]),
        (([0, 0, 0], 0, 0), [1, 0, 1]),
    ] {
        assert_eq!(
            copy_rect(&gpu, (&from, layout), (&to, ([0; 3], 0, 0)), region),
            CL_INVALID_VALUE,
            "{layout:?} {region:?}"
        );
    }
}
