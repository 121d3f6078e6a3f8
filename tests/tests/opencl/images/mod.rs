//! Images and samplers.

mod kernels;
mod model;
mod objects;
mod transfers;

use std::ffi::c_void;
use std::ptr;

use ferrule_tests::{Arg, Gpu, Plain, api};
use opencl_sys::*;
use opencl3::kernel::Kernel;

type Format = (u32, u32);
const BYTES: Format = (CL_RGBA, CL_UNSIGNED_INT8);

/// Each type that has storage of its own, with a size that is a multiple of no alignment.
const SHAPES: [(u32, [usize; 3]); 5] = [
    (CL_MEM_OBJECT_IMAGE1D, [75, 1, 1]),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, [75, 5, 1]),
    (CL_MEM_OBJECT_IMAGE2D, [37, 35, 1]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, [37, 7, 3]),
    (CL_MEM_OBJECT_IMAGE3D, [37, 7, 5]),
];

/// `size` is a region: the layers follow the last coordinate.
fn desc(image_type: u32, [width, height, depth]: [usize; 3]) -> cl_image_desc {
    let is_1d = image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: if is_1d { height } else { depth },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    }
}

pub(crate) fn flat(width: usize, height: usize) -> cl_image_desc {
    desc(CL_MEM_OBJECT_IMAGE2D, [width, height, 1])
}

fn numbered(size: [usize; 3]) -> Vec<u32> {
    (1..=size.iter().product::<usize>() as u32).map(|n| n.wrapping_mul(0x9e37_79b9)).collect()
}

fn supported_formats(gpu: &Gpu, flags: u64, image_type: u32) -> Vec<Format> {
    let formats = gpu.context.get_supported_image_formats(flags, image_type).unwrap();
    formats.iter().map(|f| (f.image_channel_order, f.image_channel_data_type)).collect()
}

/// An image, and the queue that works on it. Errors are OpenCL's codes.
pub(crate) struct Picture<'a> {
    gpu: &'a Gpu,
    handle: *mut c_void,
}

fn outcome(code: Option<i32>) -> Result<(), i32> {
    code.filter(|&code| code != 0).map_or(Ok(()), Err)
}

impl<'a> Picture<'a> {
    fn create(
        gpu: &'a Gpu,
        flags: u64,
        format: Format,
        desc: &cl_image_desc,
        host: *mut c_void,
    ) -> Result<Self, i32> {
        let format =
            cl_image_format { image_channel_order: format.0, image_channel_data_type: format.1 };
        let mut code = 0;
        let handle =
            api().clCreateImage(gpu.context.get(), flags, &format, desc, host, &mut code).unwrap();
        outcome(Some(code)).map(|()| Self { gpu, handle })
    }

    pub(crate) fn handle(&self) -> *mut c_void {
        self.handle
    }

    pub(crate) fn blank(gpu: &'a Gpu, format: Format, desc: &cl_image_desc) -> Self {
        Self::create(gpu, 0, format, desc, ptr::null_mut()).unwrap()
    }

    pub(crate) fn of<T: Plain>(
        gpu: &'a Gpu,
        format: Format,
        desc: &cl_image_desc,
        pixels: &[T],
    ) -> Self {
        Self::create(gpu, CL_MEM_COPY_HOST_PTR, format, desc, pixels.as_ptr().cast_mut().cast())
            .unwrap()
    }

    /// `T` is at least as large as a pixel.
    pub(crate) fn read<T: Plain + Default>(
        &self,
        origin: &[usize],
        region: [usize; 3],
    ) -> Result<Vec<T>, i32> {
        let mut pixels = vec![T::default(); region.iter().product()];
        let (queue, to) = (self.gpu.queue.get(), pixels.as_mut_ptr().cast());
        let code = api().clEnqueueReadImage(
            queue,
            self.handle,
            1,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            0,
            to,
            0,
            ptr::null(),
            ptr::null_mut(),
        );
        outcome(code).map(|()| pixels)
    }

    fn write<T: Plain>(
        &self,
        origin: &[usize],
        region: [usize; 3],
        [row, slice]: [usize; 2],
        pixels: &[T],
    ) -> Result<(), i32> {
        let (queue, from) = (self.gpu.queue.get(), pixels.as_ptr().cast_mut().cast());
        outcome(api().clEnqueueWriteImage(
            queue,
            self.handle,
            1,
            origin.as_ptr(),
            region.as_ptr(),
            row,
            slice,
            from,
            0,
            ptr::null(),
            ptr::null_mut(),
        ))
    }

    fn fill<T: Plain>(&self, origin: &[usize], region: [usize; 3], color: [T; 4]) {
        let (queue, color) = (self.gpu.queue.get(), color.as_ptr().cast());
        outcome(api().clEnqueueFillImage(
            queue,
            self.handle,
            color,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            ptr::null(),
            ptr::null_mut(),
        ))
        .unwrap();
    }

    fn copy_to(
        &self,
        from: [usize; 3],
        target: &Self,
        to: [usize; 3],
        region: [usize; 3],
    ) -> Result<(), i32> {
        let queue = self.gpu.queue.get();
        outcome(api().clEnqueueCopyImage(
            queue,
            self.handle,
            target.handle,
            from.as_ptr(),
            to.as_ptr(),
            region.as_ptr(),
            0,
            ptr::null(),
            ptr::null_mut(),
        ))
    }

    /// The first pixel, and the row pitch.
    fn map(&self, flags: u64, origin: [usize; 3], region: [usize; 3]) -> (*mut u32, usize) {
        let (queue, mut row_pitch) = (self.gpu.queue.get(), 0);
        let mapped = api().clEnqueueMapImage(
            queue,
            self.handle,
            1,
            flags,
            origin.as_ptr(),
            region.as_ptr(),
            &mut row_pitch,
            ptr::null_mut(),
            0,
            ptr::null(),
            ptr::null_mut(),
            ptr::null_mut(),
        );
        (mapped.unwrap().cast(), row_pitch)
    }

    fn info(&self, name: u32) -> usize {
        let mut value = 0usize;
        outcome(api().clGetImageInfo(
            self.handle,
            name,
            8,
            (&raw mut value).cast(),
            ptr::null_mut(),
        ))
        .unwrap();
        value
    }
}

impl Arg for Picture<'_> {
    fn set(&self, kernel: &Kernel, index: u32) -> i32 {
        self.handle.set(kernel, index)
    }
}

impl Drop for Picture<'_> {
    fn drop(&mut self) {
        api().clReleaseMemObject(self.handle);
    }
}
