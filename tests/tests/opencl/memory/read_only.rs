//! Objects that are made from read-only pages of the application's.

use std::ptr::{null, null_mut};

use ferrule_tests::{Gpu, api};
use opencl_sys::*;
use opencl3::memory::{Buffer, ClMem, Image};

use super::pages::Pages;
use super::{INCREMENT, create, on_each_device, with_map};
use crate::images::flat;

const SIZE: usize = 128 << 10;

fn read_into(gpu: &Gpu, buffer: &Buffer<u8>, host: *mut u8) -> i32 {
    let (queue, size) = (gpu.queue.get(), buffer.size().unwrap());
    let host = host.cast();
    api().clEnqueueReadBuffer(queue, buffer.get(), 1, 0, size, host, 0, null(), null_mut()).unwrap()
}

#[test]
fn kernels_and_transfers_read_them_whatever_the_flags() {
    let source = "kernel void k(global uchar *out, global uchar *in) {
        out[get_global_id(0)] = in[get_global_id(0)] + 1; }";
    on_each_device(|gpu| {
        let (kernel, pages) = (gpu.kernel(source, ""), Pages::read_only(&[9; SIZE]));
        for flags in [0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY] {
            for (skip, size) in [(0, SIZE), (64, 4096), (3, 100)] {
                let (host, out) = (pages.at(skip), gpu.buffer(&vec![0u8; size]));
                let input = create(gpu, CL_MEM_USE_HOST_PTR | flags, size, host).unwrap();
                gpu.launch(&kernel, &[&out, &input], &[size], &[]);
                assert_eq!(gpu.read(&out), vec![10; size]);
                with_map(gpu, &input, CL_MAP_READ, |bytes| assert_eq!(bytes.as_mut_ptr(), host));
                assert_eq!(read_into(gpu, &input, host), CL_SUCCESS);
            }
        }
        let mut copied = create(gpu, CL_MEM_COPY_HOST_PTR, SIZE, pages.at(0)).unwrap();
        gpu.launch(&kernel, &[&copied, &copied], &[SIZE], &[]);
        // SAFETY: the write blocks.
        unsafe { gpu.queue.enqueue_write_buffer(&mut copied, 1, 0, &pages.bytes()[1..], &[]) }
            .unwrap();
        assert_eq!(gpu.read(&copied), [&[9; SIZE - 1][..], &[10]].concat());
    });
}

#[test]
fn a_buffer_that_is_written_is_mapped_elsewhere_and_the_pages_stay() {
    on_each_device(|gpu| {
        let (kernel, pages) = (gpu.kernel(INCREMENT, ""), Pages::read_only(&[9; SIZE]));
        let buffer = create(gpu, CL_MEM_USE_HOST_PTR, SIZE, pages.at(0)).unwrap();
        gpu.launch(&kernel, &[&buffer], &[SIZE], &[]);
        with_map(gpu, &buffer, CL_MAP_READ, |bytes| assert_eq!(bytes, [10; SIZE]));
        with_map(gpu, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, |bytes| bytes.fill(20));
        gpu.launch(&kernel, &[&buffer], &[SIZE], &[]);
        assert_eq!(gpu.read(&buffer), [21; SIZE]);
        assert_eq!(read_into(gpu, &buffer, pages.at(0)), CL_INVALID_VALUE);
        assert_eq!((pages.bytes(), buffer.map_count().unwrap()), (&[9; SIZE][..], 0));
    });
}

#[test]
fn an_image_of_them_can_be_read_written_and_mapped() {
    let source = "kernel void k(global uint *x, read_only image2d_t image) {
        *x = read_imageui(image, (int2)(5, 7)).x; }";
    let format =
        cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT8 };
    on_each_device(|gpu| {
        let (kernel, pages) = (gpu.kernel(source, ""), Pages::read_only(&[9; SIZE]));
        for width in [256, 50] {
            let (desc, host, out) = (flat(width, 256), pages.at(0).cast(), gpu.buffer(&[0u32]));
            // SAFETY: the pages outlive the image, the map blocks, and the pixel is within it.
            unsafe {
                let mut image =
                    Image::create(&gpu.context, CL_MEM_USE_HOST_PTR, &format, &desc, host).unwrap();
                gpu.launch(&kernel, &[&out, &image.get()], &[1], &[]);
                assert_eq!(gpu.read(&out), [9]);
                let (color, queue) = ([4u32; 4], &gpu.queue);
                let (origin, row, whole) = ([0, 7, 0], [width, 1, 1], [width, 256, 1]);
                let color = color.as_ptr().cast();
                queue
                    .enqueue_fill_image(&mut image, color, origin.as_ptr(), row.as_ptr(), &[])
                    .unwrap();
                let (mut pitch, flags) = (0, CL_MAP_READ | CL_MAP_WRITE);
                let mapped = api().clEnqueueMapImage(
                    queue.get(),
                    image.get(),
                    1,
                    flags,
                    [0; 3].as_ptr(),
                    whole.as_ptr(),
                    &mut pitch,
                    null_mut(),
                    0,
                    null(),
                    null_mut(),
                    null_mut(),
                );
                let pixel = mapped.unwrap().cast::<u8>().add(7 * pitch + 5);
                assert_eq!([*pixel.sub(pitch), pixel.replace(30)], [9, 4]);
                queue.enqueue_unmap_mem_object(image.get(), mapped.unwrap(), &[]).unwrap();
                gpu.launch(&kernel, &[&out, &image.get()], &[1], &[]);
            }
            assert_eq!(gpu.read(&out), [30]);
        }
    });
}
