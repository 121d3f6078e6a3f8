//! The work-group size that the driver chooses, and the ranges that it refuses.

use std::ptr::null;

use ferrule_tests::{Arg, Gpu, Local};
use opencl_sys::*;

const COUNT: &str = "kernel void k(global uint *out) {
    atomic_inc(out);
    atomic_max(out + 1, get_local_size(0) * get_local_size(1) * get_local_size(2));
}";

#[test]
fn the_default_groups_cover_any_range_and_fill_their_threads() {
    let gpu = Gpu::new();
    for (options, least_for_a_prime) in [("", 1), ("-cl-std=CL2.0", 32)] {
        let kernel = gpu.kernel(COUNT, options);
        let shapes: [(&[usize], u32); 6] = [
            (&[1], 1),
            (&[8192], 128),
            (&[1, 4096], 128),
            (&[100, 60], 100),
            (&[6, 10, 14], 30),
            (&[4099], least_for_a_prime),
        ];
        for (global, least) in shapes {
            let out = gpu.buffer(&[0u32; 2]);
            gpu.launch(&kernel, &[&out], global, &[]);
            let [items, group] = gpu.read(&out)[..] else { unreachable!() };
            assert!(
                items as usize == global.iter().product::<usize>() && group >= least,
                "{global:?}: {items} in groups of {group}"
            );
        }
    }
}

#[test]
fn an_empty_range_runs_nothing_and_an_impossible_one_is_refused() {
    let gpu = Gpu::new();
    let kernel = gpu.kernel(
        "kernel void k(global uint *out, local uint *spare) { *spare = atomic_inc(out); }",
        "",
    );
    let out = gpu.buffer(&[0u32]);
    assert_eq!([out.set(&kernel, 0), Local(4).set(&kernel, 1)], [0; 2]);
    let launch = |offset: &[usize; 2], global: &[usize; 2], local: Option<&[usize; 2]>| {
        let local = local.map_or(null(), |local| local.as_ptr());
        // SAFETY: each array has two sizes.
        let event = unsafe {
            gpu.queue.enqueue_nd_range_kernel(
                kernel.get(),
                2,
                offset.as_ptr(),
                global.as_ptr(),
                local,
                &[],
            )
        };
        event.and_then(|event| event.wait()).map_or_else(|error| error.0, |()| CL_SUCCESS)
    };
    assert_eq!(launch(&[0, 0], &[8, 0], None), CL_SUCCESS);
    assert_eq!(launch(&[0, 0], &[8, 8], Some(&[3, 1])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(launch(&[0, 0], &[8, 8], Some(&[0, 1])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(launch(&[0, 0], &[256, 256], Some(&[256, 256])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(launch(&[0, 0], &[1 << 48, 1], None), CL_INVALID_GLOBAL_WORK_SIZE);
    assert_eq!(launch(&[usize::MAX, 0], &[2, 1], None), CL_INVALID_GLOBAL_OFFSET);
    assert_eq!(Local(1 << 20).set(&kernel, 1), 0);
    assert_eq!((launch(&[0, 0], &[1, 1], None), gpu.read(&out)), (CL_OUT_OF_RESOURCES, vec![0]));
}

#[test]
fn an_offset_has_64_bits() {
    let source = "kernel void k(global ulong4 *x) {
        x[get_global_linear_id()] = (ulong4)(get_global_id(0), get_global_id(1), get_global_offset(1), get_global_size(0)); }";
    let gpu = Gpu::new();
    let kernel = gpu.kernel(source, "-cl-std=CL2.0");
    for offset @ [left, top] in
        [[(1 << 32) - 3, 0], [5, 1 << 40], [2, 3], [usize::MAX - 6, 1 << 63]]
    {
        let x = gpu.buffer(&[[0_u64; 4]; 12]);
        gpu.launch_at(&kernel, &[&x], &offset, &[6, 2], &[4, 1]);
        let expected =
            (0..12).map(|item| [left + item % 6, top + item / 6, top, 6].map(|n| n as u64));
        assert_eq!(gpu.read(&x), Vec::from_iter(expected));
    }
}

#[test]
#[ignore = "it runs four billion work-items; `make test-devices` has it"]
fn a_size_has_64_bits() {
    let source = "kernel void k(global ulong *x) {
        if (get_global_id(0) + 1 == get_global_size(0)) x[0] = get_global_id(0), x[1] = get_local_size(0); }";
    let gpu = Gpu::new();
    let x = gpu.buffer(&[0_u64; 2]);
    gpu.launch(&gpu.kernel(source, "-cl-std=CL2.0"), &[&x], &[(1 << 32) + 300], &[256]);
    assert_eq!(gpu.read(&x), [(1 << 32) + 299, 44]);
}
