//! `clCloneKernel`: a clone starts with its source's arguments, and then goes its own way.

use std::ptr::{null, null_mut};

use ferrule_tests::{Arg, Gpu, Local, api};
use opencl_sys::*;
use opencl3::kernel::Kernel;
use opencl3::memory::{ClMem, Image, Pipe};

use crate::device_enqueue::{DeviceQueue, ON_DEVICE};
use crate::memory::{fetch, set_pointer, svm};
use crate::motion::{Accelerator, Frame, Search, estimator};

/// Launches a clone of `source`, which has been given `args` and is gone by then.
fn launch_clone(gpu: &Gpu, source: Kernel, args: &[&dyn Arg], items: usize) {
    args.iter().zip(0..).for_each(|(arg, index)| assert_eq!(arg.set(&source, index), 0));
    let clone = source.clone();
    drop(source);
    gpu.launch(&clone, &[], &[items], &[items]);
}

#[test]
fn an_unset_argument_stays_unset_whatever_the_other_kernel_gets() {
    let gpu = Gpu::new();
    let (source, out) =
        (gpu.kernel("kernel void k(global int *out) { *out = 1; }", ""), gpu.buffer(&[0]));
    let clone = source.clone();
    gpu.launch(&source, &[&out], &[1], &[]);
    // SAFETY: the range has one dimension.
    let launch =
        unsafe { gpu.queue.enqueue_nd_range_kernel(clone.get(), 1, null(), &1, null(), &[]) };
    assert_eq!((launch.unwrap_err().0, gpu.read(&out)), (CL_INVALID_KERNEL_ARGS, vec![1]));
    assert_eq!(
        (clone.function_name().unwrap().as_str(), clone.program().unwrap()),
        ("k", source.program().unwrap())
    );
}

#[test]
fn buffers_and_values_are_copied_and_then_independent() {
    let gpu = Gpu::new();
    let source =
        gpu.kernel("kernel void k(global long *out, char a, long4 b) { *out += a * b.w; }", "");
    let [first, second] = [(); 2].map(|()| gpu.buffer(&[0i64]));
    gpu.launch(&source, &[&first, &2i8, &[0, 0, 0, 10i64]], &[1], &[]);
    let clone = source.clone();
    gpu.launch(&source, &[&second, &3i8], &[1], &[]);
    gpu.launch(&clone, &[], &[1], &[]);
    assert_eq!([0, 0, 0, 1000i64].set(&clone, 2), 0);
    gpu.launch(&source, &[], &[1], &[]);
    assert_eq!([gpu.read(&first), gpu.read(&second)], [[40], [60]]);
}

#[test]
fn local_memory_keeps_its_size() {
    let gpu = Gpu::new();
    let code = "kernel void k(global int *out, local int *a, local int *b) {
        int i = get_local_id(0); a[i] = i; b[i] = 100; barrier(CLK_LOCAL_MEM_FENCE); out[i] = a[3 - i] + b[3 - i];
    }";
    let (source, out) = (gpu.kernel(code, ""), gpu.buffer(&[0; 4]));
    assert_eq!([Local(16).set(&source, 1), Local(1024).set(&source, 2)], [0; 2]);
    assert_eq!(source.clone().get_local_mem_size(gpu.device.id()).unwrap(), 1040);
    launch_clone(&gpu, source, &[&out], 4);
    assert_eq!(gpu.read(&out), [103, 102, 101, 100]);
}

#[test]
fn a_pipe_is_the_same_pipe() {
    let gpu = Gpu::new();
    let code = "kernel void k(global uint *out, write_only pipe uint p) { *out = get_pipe_max_packets(p); }";
    // SAFETY: pipes involve no host memory.
    let (pipe, out) = (unsafe { Pipe::create(&gpu.context, 0, 4, 12) }.unwrap(), gpu.buffer(&[0]));
    launch_clone(&gpu, gpu.kernel(code, "-cl-std=CL2.0"), &[&out, &pipe.get()], 1);
    assert_eq!(gpu.read(&out), [12]);
}

#[test]
fn an_image_and_a_sampler_keep_their_properties() {
    let gpu = Gpu::new();
    let code = "kernel void k(global int4 *out, read_only image2d_t image, sampler_t sampler) {
        *out = (int4)(get_image_dim(image), read_imagei(image, sampler, (float2)(1.5f, 0.25f)).x, 0);
    }";
    let format =
        cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_SIGNED_INT32 };
    let (mut pixels, out) = ([10, 11, 12, 13, 14, 15], gpu.buffer(&[[0; 4]]));
    // SAFETY: a description may be all zeros, and the pixels fill the image.
    let image = unsafe {
        let desc = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: 3,
            image_height: 2,
            ..std::mem::zeroed()
        };
        Image::create(
            &gpu.context,
            CL_MEM_COPY_HOST_PTR,
            &format,
            &desc,
            pixels.as_mut_ptr().cast(),
        )
        .unwrap()
    };
    let sampler = api()
        .clCreateSampler(
            gpu.context.get(),
            CL_TRUE,
            CL_ADDRESS_REPEAT,
            CL_FILTER_NEAREST,
            null_mut(),
        )
        .unwrap();
    launch_clone(&gpu, gpu.kernel(code, ""), &[&out, &image.get(), &sampler], 1);
    assert_eq!((gpu.read(&out), api().clReleaseSampler(sampler)), (vec![[3, 2, 11, 0]], Some(0)));
}

#[test]
fn svm_pointers_and_execution_information_carry_over() {
    let gpu = Gpu::new();
    let source = gpu.kernel(
        "kernel void k(ulong hidden, global int *out) { *out = 5; *(global int *)hidden = 6; }",
        "",
    );
    // The large one has a block of its own, which only the execution information makes resident.
    let (out, hidden) = (svm::<i32>(&gpu, 8).wrapping_add(3), svm::<i32>(&gpu, 1 << 20));
    set_pointer(&source, 1, out);
    // SAFETY: the value is a pointer, as the name asks.
    unsafe { source.set_exec_info(CL_KERNEL_EXEC_INFO_SVM_PTRS, &hidden) }.unwrap();
    launch_clone(&gpu, source, &[&(hidden as u64)], 1);
    assert_eq!([fetch(&gpu, out, 1), fetch(&gpu, hidden, 1)], [[5], [6]]);
}

#[test]
fn a_device_queue_is_the_same_queue() {
    let gpu = Gpu::new();
    let code = "kernel void k(global int *out, queue_t queue) {
        *out = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *out = 7; });
    }";
    let (source, out) = (gpu.kernel(code, "-cl-std=CL2.0"), gpu.buffer(&[0]));
    let [roomy, cramped] = [4096, 16].map(|size| DeviceQueue::of_size(&gpu, ON_DEVICE, size));
    assert_eq!([out.set(&source, 0), roomy.0.set(&source, 1)], [0; 2]);
    let clone = source.clone();
    gpu.launch(&source, &[&out, &cramped.0], &[1], &[]);
    assert!(gpu.read(&out)[0] < 0);
    drop(source);
    gpu.launch(&clone, &[], &[1], &[]);
    assert_eq!(gpu.read(&out), [7]);
}

#[test]
fn a_built_in_kernel_stays_one_and_keeps_its_accelerator() {
    let gpu = Gpu::new();
    let (source, frame) = (estimator(&gpu), Frame::noise([64, 64], 5));
    let search = Search::new(&gpu, &source, [&frame.moved([41, -3]), &frame], 16);
    // Blocks of 4×4, quarters of a pixel, the Haar transform and the widest search.
    assert_eq!(Accelerator::new(&gpu, [2, 2, 1, 5]).0.set(&source, 0), 0);
    let (clone, region) = (source.clone(), [[16, 16], [16, 16]]);
    let expected = search.run(&source, region).unwrap();
    assert!(expected.iter().filter(|&&found| found == ([41, -3], 0)).count() > 8, "{expected:?}");

    assert_eq!(Accelerator::new(&gpu, [2, 0, 0, 0]).0.set(&source, 0), 0);
    assert!(search.run(&source, region).unwrap().iter().all(|(vector, _)| vector[0] <= 8));
    drop(source);
    assert_eq!(search.run(&clone, region), Ok(expected));
    assert_eq!(search.run(&clone, [[60, 0], [16, 16]]), Err(CL_INVALID_IMAGE_SIZE));
}
