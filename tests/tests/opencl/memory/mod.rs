//! Buffers, pipes and shared allocations.

mod buffers;
mod shared;
mod transfers;

use std::ffi::c_void;
use std::ptr::null;

use ferrule_tests::{Gpu, api};
use opencl3::kernel::Kernel;

const INCREMENT: &str = "kernel void k(global uchar *bytes) { bytes[get_global_id(0)]++; }";

pub(crate) fn svm<T>(gpu: &Gpu, count: usize) -> *mut T {
    let pointer = api().clSVMAlloc(gpu.context.get(), 0, count * size_of::<T>(), 0).unwrap();
    assert!(!pointer.is_null());
    pointer.cast()
}

pub(crate) fn set_pointer<T>(kernel: &Kernel, index: u32, pointer: *const T) {
    assert_eq!(api().clSetKernelArgSVMPointer(kernel.get(), index, pointer.cast()), Some(0));
}

/// Copies between host memory and shared allocations, after the work in the queue.
pub(crate) fn copy<T>(gpu: &Gpu, to: *mut T, from: *const T, count: usize) {
    let (to, from): (*mut c_void, *const c_void) = (to.cast(), from.cast());
    let code = api().clEnqueueSVMMemcpy(
        gpu.queue.get(),
        1,
        to,
        from,
        count * size_of::<T>(),
        0,
        null(),
        std::ptr::null_mut(),
    );
    assert_eq!(code, Some(0));
}

pub(crate) fn fetch<T: Copy + Default>(gpu: &Gpu, from: *const T, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    copy(gpu, values.as_mut_ptr(), from, count);
    values
}
