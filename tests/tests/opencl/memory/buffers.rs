//! Host pointers, sub-buffers, destructors, large buffers and pipes.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use ferrule_tests::{Gpu, api};
use opencl_sys::*;
use opencl3::kernel::Kernel;
use opencl3::memory::{ClMem, Pipe};

use super::{INCREMENT, create, with_map};
use crate::queues::{eventually, signal, user_event};

#[test]
fn the_applications_memory_serves_at_any_alignment_and_its_neighbours_stay() {
    let gpu = Gpu::new();
    let kernel = gpu.kernel(INCREMENT, "");
    for (skip, size) in [(0, 4096), (64, 128), (4032, 192), (16, 64), (1, 63), (4095, 3)] {
        let mut memory = vec![5u8; 4 * 4096];
        let start = memory.as_ptr().align_offset(4096) + skip;
        let host = memory.as_mut_ptr().wrapping_add(start);
        let buffer = create(&gpu, CL_MEM_USE_HOST_PTR, size, host).unwrap();
        gpu.launch(&kernel, &[&buffer], &[size], &[]);
        with_map(&gpu, &buffer, CL_MAP_READ | CL_MAP_WRITE, |bytes| {
            assert!(bytes.as_mut_ptr() == host && bytes.iter().all(|&byte| byte == 6));
            bytes.fill(20);
        });
        gpu.launch(&kernel, &[&buffer], &[size], &[]);
        with_map(&gpu, &buffer, CL_MAP_READ, |_| ());
        gpu.queue.finish().unwrap();
        let expected = |index| if (start..start + size).contains(&index) { 21 } else { 5 };
        assert!(
            memory.iter().enumerate().all(|(index, &byte)| byte == expected(index)),
            "{skip} {size}"
        );
    }
}

#[test]
fn read_only_pages_serve_a_read_only_buffer() {
    #[repr(align(4096))]
    struct Page([u8; 4096]);
    static CONSTANT: Page = Page([9; 4096]);
    let gpu = Gpu::new();
    let kernel = gpu.kernel(
        "kernel void k(global uchar *out, global const uchar *in) { *out = in[4095]; }",
        "",
    );
    let input =
        create(&gpu, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, 4096, CONSTANT.0.as_ptr().cast_mut())
            .unwrap();
    let out = gpu.buffer(&[0u8]);
    gpu.launch(&kernel, &[&out, &input], &[1], &[]);
    assert_eq!(gpu.read(&out), [9]);
    let mut mapped = null_mut();
    // SAFETY: the map is not accessed.
    unsafe {
        gpu.queue.enqueue_map_buffer(&input, CL_BLOCKING, CL_MAP_READ, 0, 4096, &mut mapped, &[])
    }
    .unwrap();
    assert_eq!(mapped.cast_const().cast(), CONSTANT.0.as_ptr());
}

#[test]
fn contradictory_flags_and_forbidden_host_access_are_refused() {
    let (gpu, mut host) = (Gpu::new(), [0u8; 4]);
    let error = |flags, size, host| create(&gpu, flags, size, host).unwrap_err();
    assert_eq!(error(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()), CL_INVALID_VALUE);
    assert_eq!(
        error(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, host.as_mut_ptr()),
        CL_INVALID_VALUE
    );
    assert_eq!(
        [error(CL_MEM_USE_HOST_PTR, 4, null_mut()), error(0, 4, host.as_mut_ptr())],
        [CL_INVALID_HOST_PTR; 2]
    );
    assert_eq!(
        [error(0, 0, null_mut()), error(0, usize::MAX, null_mut())],
        [CL_INVALID_BUFFER_SIZE; 2]
    );
    let sealed = create(&gpu, CL_MEM_HOST_WRITE_ONLY, 4, null_mut()).unwrap();
    // SAFETY: the read blocks.
    let read = unsafe { gpu.queue.enqueue_read_buffer(&sealed, CL_BLOCKING, 0, &mut host, &[]) };
    assert_eq!(read.unwrap_err().0, CL_INVALID_OPERATION);
}

#[test]
fn a_sub_buffer_is_a_window_that_outlives_its_parents_handle() {
    let gpu = Gpu::new();
    let (kernel, parent) = (gpu.kernel(INCREMENT, ""), gpu.buffer(&[0u8; 512]));
    let window = |origin, size| {
        // SAFETY: sub-buffers involve no host memory.
        unsafe { parent.create_sub_buffer(0, origin, size) }.map_err(|error| error.0)
    };
    assert_eq!(
        [window(4, 8).unwrap_err(), window(384, 129).unwrap_err()],
        [CL_MISALIGNED_SUB_BUFFER_OFFSET, CL_INVALID_VALUE]
    );
    let (first, second) = (window(128, 200).unwrap(), window(256, 100).unwrap());
    gpu.launch(&kernel, &[&first], &[200], &[]);
    gpu.launch(&kernel, &[&second], &[100], &[]);
    let expected: Vec<_> = (0..512)
        .map(|at| u8::from((128..328).contains(&at)) + u8::from((256..356).contains(&at)))
        .collect();
    assert_eq!(gpu.read(&parent), expected);
    drop(parent);
    assert_eq!(gpu.read(&second), expected[256..356]);
}

#[test]
fn destructors_run_latest_first_once_the_last_command_has_ended() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    unsafe extern "C" fn note(_: cl_mem, data: *mut c_void) {
        CALLS.lock().unwrap().push(data.addr());
    }
    let gpu = Gpu::new();
    let (kernel, buffer, gate) = (gpu.kernel(INCREMENT, ""), gpu.buffer(&[0u8]), user_event(&gpu));
    for number in [1, 2] {
        assert_eq!(
            api().clSetMemObjectDestructorCallback(
                buffer.get(),
                Some(note),
                std::ptr::without_provenance_mut(number)
            ),
            Some(0)
        );
    }
    assert_eq!(
        api().clEnqueueBarrierWithWaitList(gpu.queue.get(), 1, &gate.get(), null_mut()),
        Some(0)
    );
    gpu.launch(&kernel, &[&buffer], &[1], &[]);
    drop(buffer);
    assert!(CALLS.lock().unwrap().is_empty());
    signal(&gate, CL_COMPLETE);
    eventually(|| *CALLS.lock().unwrap() == [2, 1]);
}

#[test]
#[ignore = "needs a device with more than 8 GiB: `make test-large`"]
fn a_kernel_reaches_past_4_gib_with_no_build_option() {
    const FAR: usize = (4 << 30) + 4096;
    let gpu = Gpu::new();
    assert!(gpu.device.max_mem_alloc_size().unwrap() > FAR as u64, "too little memory");
    let kernel = gpu.kernel("kernel void k(global uchar *bytes, ulong at) { bytes[at] = 7; }", "");
    let (large, small, mut bytes) =
        (create(&gpu, 0, FAR + 1, null_mut()).unwrap(), gpu.buffer(&[0u8; 2]), [[1], [1]]);
    gpu.launch(&kernel, &[&large, &(FAR as u64)], &[1], &[]);
    gpu.launch(&kernel, &[&small, &1u64], &[1], &[]);
    for (offset, byte) in [FAR, FAR % (4 << 30)].into_iter().zip(&mut bytes) {
        // SAFETY: the read blocks.
        unsafe { gpu.queue.enqueue_read_buffer(&large, CL_BLOCKING, offset, byte, &[]) }.unwrap();
    }
    assert_eq!((bytes, gpu.read(&small)), ([[7], [0]], vec![0, 7]));
}

#[test]
fn a_pipe_carries_as_many_packets_as_it_was_made_for() {
    let gpu = Gpu::new();
    let source = "
        kernel void produce(write_only pipe int out) { for (int i = 1; i <= 20; i++) write_pipe(out, &i); }
        kernel void consume(read_only pipe int in, global int *sum) { for (int i; !read_pipe(in, &i);) *sum += i; }";
    let program = gpu.build(source, "-cl-std=CL2.0");
    let [produce, consume] =
        ["produce", "consume"].map(|name| Kernel::create(&program, name).unwrap());
    // SAFETY: pipes involve no host memory.
    let (pipe, sum) = (unsafe { Pipe::create(&gpu.context, 0, 4, 10) }.unwrap(), gpu.buffer(&[0]));
    gpu.launch(&produce, &[&pipe.get()], &[1], &[]);
    gpu.launch(&consume, &[&pipe.get(), &sum], &[1], &[]);
    assert_eq!(gpu.read(&sum), [55]);
    let migrated = api().clEnqueueMigrateMemObjects(
        gpu.queue.get(),
        1,
        &sum.get(),
        CL_MIGRATE_MEM_OBJECT_HOST,
        0,
        null(),
        null_mut(),
    );
    assert_eq!((migrated, gpu.read(&sum)), (Some(0), vec![55]));
}

#[test]
fn the_user_can_make_a_device_smaller() {
    if !ferrule_tests::is_rerun() {
        return drop(ferrule_tests::succeed(
            ferrule_tests::rerun().env("FERRULE_MEMORY_MIB", "200"),
        ));
    }
    let gpu = Gpu::new();
    assert_eq!(gpu.device.global_mem_size().unwrap(), 200 << 20);
    assert_eq!(gpu.device.max_mem_alloc_size().unwrap(), 100 << 20);
}
