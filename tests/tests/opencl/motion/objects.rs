//! The rules of accelerators, of the built-in program and of its launches.

use std::ptr::{null, null_mut};

use cl3::program::get_program_info;
use ferrule_tests::{Arg, CommandBuffer, Gpu, api, call_extension};
use opencl_sys::*;

use super::{Accelerator, Frame, LUMINANCE, NAME, Raw, Search, built_in, estimator};
use crate::images::{Picture, flat};

const NOTHING: Raw = null_mut();
const INVALID_ACCELERATOR: i32 = -1094;
const INVALID_TYPE: i32 = -1095;
const INVALID_DESCRIPTOR: i32 = -1096;

#[test]
fn an_accelerator_answers_queries_and_is_counted() {
    let gpu = Gpu::new();
    let accelerator = Accelerator::new(&gpu, [2, 1, 0, 5]);
    let (raw, function) = (accelerator.0, c"clGetAcceleratorInfoINTEL");
    let number = |name| CommandBuffer::query::<u32>(function, raw, name);
    // SAFETY: the types are those of the extension.
    let retain = || unsafe { call_extension!(c"clRetainAcceleratorINTEL", i32, raw) };
    let descriptor: [u32; 4] = CommandBuffer::query(function, raw, CL_ACCELERATOR_DESCRIPTOR_INTEL);
    let context: usize = CommandBuffer::query(function, raw, CL_ACCELERATOR_CONTEXT_INTEL);
    assert_eq!((descriptor, context), ([2, 1, 0, 5], gpu.context.get().addr()));
    assert_eq!(number(CL_ACCELERATOR_TYPE_INTEL), CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL);
    assert_eq!((retain(), number(CL_ACCELERATOR_REFERENCE_COUNT_INTEL)), (CL_SUCCESS, 2));
    drop(Accelerator(raw));
    assert_eq!(number(CL_ACCELERATOR_REFERENCE_COUNT_INTEL), 1);
    drop(accelerator);
    assert_eq!(retain(), INVALID_ACCELERATOR);
}

#[test]
fn invalid_descriptors_are_refused() {
    let gpu = Gpu::new();
    assert_eq!(Accelerator::create(&gpu, 1, &[0; 4]).err(), Some(INVALID_TYPE));
    let descriptors: [&[u32]; 7] =
        [&[], &[0; 3], &[0; 5], &[3, 0, 0, 0], &[0, 3, 0, 0], &[0, 0, 2, 0], &[0, 0, 0, 2]];
    for descriptor in descriptors {
        let code = Accelerator::create(&gpu, 0, descriptor).err();
        assert_eq!(code, Some(INVALID_DESCRIPTOR), "{descriptor:?}");
    }
}

#[test]
fn the_program_is_listed_and_needs_no_build() {
    let gpu = Gpu::new();
    assert_eq!(gpu.device.built_in_kernels().unwrap(), NAME.to_str().unwrap());
    for names in [c"", c";", c"block_motion_estimate_intel;other"] {
        assert_eq!(built_in(&gpu, names), Err(CL_INVALID_VALUE), "{names:?}");
    }
    let program = built_in(&gpu, c" block_motion_estimate_intel; ").unwrap();
    let text = |name| String::from(get_program_info(program, name).unwrap());
    assert_eq!(
        [text(CL_PROGRAM_KERNEL_NAMES), text(CL_PROGRAM_SOURCE)],
        [NAME.to_str().unwrap(), ""]
    );
    assert_eq!(
        api().clBuildProgram(program, 0, null(), null(), None, null_mut()),
        Some(CL_INVALID_OPERATION)
    );
    assert_eq!(api().clReleaseProgram(program), Some(CL_SUCCESS));
}

#[test]
fn a_launch_is_checked_against_its_images_and_buffers() {
    let (gpu, foreign) = (Gpu::new(), Gpu::new());
    let (kernel, frame) = (estimator(&gpu), Frame::noise([40, 32], 4));
    let search = Search::new(&gpu, &kernel, [&frame; 2], 6);
    let code = |region| search.run(&kernel, region).err().unwrap_or(CL_SUCCESS);
    let whole = [[0, 0], [40, 32]];
    assert_eq!(code(whole), CL_INVALID_KERNEL_ARGS);
    let stranger = Accelerator::new(&foreign, [0; 4]);
    for wrong in [stranger.0, gpu.queue.get(), null_mut()] {
        assert_eq!(wrong.set(&kernel, 0), INVALID_ACCELERATOR);
    }
    assert_eq!([0u32; 4].set(&kernel, 0), CL_INVALID_ARG_SIZE);

    assert_eq!(Accelerator::new(&gpu, [1, 0, 0, 0]).0.set(&kernel, 0), 0);
    assert_eq!(code(whole), CL_INVALID_BUFFER_SIZE);
    assert_eq!(Accelerator::new(&gpu, [0; 4]).0.set(&kernel, 0), 0);
    assert_eq!([[[1, 0], [40, 32]], [[0, 0], [40, 33]]].map(code), [CL_INVALID_IMAGE_SIZE; 2]);
    let launch = |dimensions, local| {
        let global = [16, 16, 1].as_ptr();
        // SAFETY: the sizes cover the dimensions.
        unsafe {
            gpu.queue.enqueue_nd_range_kernel(kernel.get(), dimensions, null(), global, local, &[])
        }
        .unwrap_err()
        .0
    };
    assert_eq!([launch(1, null()), launch(3, null())], [CL_INVALID_WORK_DIMENSION; 2]);
    assert_eq!(launch(2, [16, 1].as_ptr()), CL_INVALID_WORK_GROUP_SIZE);

    // The residuals are optional, and the vectors are not.
    assert_eq!(NOTHING.set(&kernel, 5), 0);
    assert_eq!(search.run(&kernel, whole), Ok(vec![([0, 0], 1); 6]));
    let few = gpu.buffer(&[0u8; 11]);
    for index in [3, 5] {
        assert_eq!((few.set(&kernel, index), code(whole)), (0, CL_INVALID_BUFFER_SIZE));
        assert_eq!(NOTHING.set(&kernel, index), 0);
    }
    assert_eq!((NOTHING.set(&kernel, 4), code(whole)), (0, CL_INVALID_KERNEL_ARGS));
    let colours = Picture::blank(&gpu, (CL_RGBA, LUMINANCE.1), &flat(40, 32));
    assert_eq!((colours.set(&kernel, 2), code(whole)), (0, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
}
