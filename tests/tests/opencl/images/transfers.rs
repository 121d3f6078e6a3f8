//! Reads, writes, copies, fills and maps.

use std::ptr;

use ferrule_tests::{Gpu, api};
use opencl_sys::*;
use opencl3::memory::ClMem;

use super::{BYTES, Picture, SHAPES, desc, flat, numbered, outcome};

/// The indices, in an image of `size`, of the pixels of a box.
fn indices(
    size: [usize; 3],
    origin: [usize; 3],
    region: [usize; 3],
) -> impl Iterator<Item = usize> {
    let range = move |axis: usize| origin[axis]..origin[axis] + region[axis];
    let rows = range(2).flat_map(move |z| range(1).map(move |y| z * size[1] + y));
    rows.flat_map(move |row| range(0).map(move |x| row * size[0] + x))
}

/// A box that touches no edge which it can avoid.
fn inner(size: [usize; 3]) -> ([usize; 3], [usize; 3]) {
    (size.map(|size| usize::from(size > 1)), size.map(|size| size.max(3) - 2))
}

#[test]
fn a_region_is_filled_and_copied_and_nothing_else() {
    let gpu = Gpu::new();
    for (ty, size) in SHAPES {
        let (mut pixels, (origin, region)) = (numbered(size), inner(size));
        let [image, copy] = [(); 2].map(|()| Picture::of(&gpu, BYTES, &desc(ty, size), &pixels));
        let inside: Vec<u32> = indices(size, origin, region).map(|index| pixels[index]).collect();
        image.copy_to(origin, &copy, [0; 3], region).unwrap();
        assert_eq!(copy.read(&[0; 3], region), Ok(inside));

        image.fill(&origin, region, [1u32, 2, 3, 400]);
        indices(size, origin, region).for_each(|index| pixels[index] = 0xff03_0201);
        assert_eq!(image.read(&[0; 3], size), Ok(pixels));
    }
}

#[test]
fn the_layers_of_a_1d_array_are_a_slice_pitch_apart_and_meet_rows() {
    let gpu = Gpu::new();
    let array = Picture::blank(&gpu, BYTES, &desc(CL_MEM_OBJECT_IMAGE1D_ARRAY, [2, 3, 1]));
    array.write(&[0; 3], [2, 3, 1], [8, 12], &[1u32, 2, 0, 3, 4, 0, 5, 6]).unwrap();
    let rows = Picture::blank(&gpu, BYTES, &flat(2, 3));
    array.copy_to([0; 3], &rows, [0; 3], [2, 3, 1]).unwrap();
    assert_eq!(rows.read(&[0; 3], [2, 3, 1]), Ok(vec![1u32, 2, 3, 4, 5, 6]));
}

#[test]
fn pixels_pass_through_a_buffer_without_gaps() {
    let gpu = Gpu::new();
    let (ty, size) = SHAPES[4];
    let (pixels, (origin, region)) = (numbered(size), inner(size));
    let (from, to) = (
        Picture::of(&gpu, BYTES, &desc(ty, size), &pixels),
        Picture::blank(&gpu, BYTES, &desc(ty, size)),
    );
    let inside: Vec<u32> = indices(size, origin, region).map(|index| pixels[index]).collect();
    let buffer = gpu.buffer(&vec![0u32; 1 + inside.len()]);
    let (queue, at, extent) = (gpu.queue.get(), origin.as_ptr(), region.as_ptr());
    let copy_out = |offset| {
        api().clEnqueueCopyImageToBuffer(
            queue,
            from.handle,
            buffer.get(),
            at,
            extent,
            offset,
            0,
            ptr::null(),
            ptr::null_mut(),
        )
    };
    assert_eq!([copy_out(8), copy_out(4)], [Some(CL_INVALID_VALUE), Some(0)]);
    outcome(api().clEnqueueCopyBufferToImage(
        queue,
        buffer.get(),
        to.handle,
        4,
        at,
        extent,
        0,
        ptr::null(),
        ptr::null_mut(),
    ))
    .unwrap();
    assert_eq!(gpu.read(&buffer)[1..], inside);
    assert_eq!(to.read(&origin, region), Ok(inside));
}

#[test]
fn a_map_lies_in_the_memory_that_the_image_was_made_of() {
    #[repr(align(4096))]
    struct Page([u32; 256]);
    let gpu = Gpu::new();
    // The GPU can use the first in place, and needs a copy of the second.
    for (start, pitch) in [(0, 16), (1, 13)] {
        let mut memory = Box::new(Page([7; 256]));
        let host = memory.0[start..].as_mut_ptr();
        let mut desc = flat(12, 8);
        desc.image_row_pitch = 4 * pitch;
        let image = Picture::create(&gpu, CL_MEM_USE_HOST_PTR, BYTES, &desc, host.cast()).unwrap();
        image.fill(&[2, 3, 0], [1, 2, 1], [9u32, 0, 0, 0]);

        let (queue, origin) = (gpu.queue.get(), [2, 3, 0]);
        let (mapped, row_pitch) = image.map(CL_MAP_READ | CL_MAP_WRITE, origin, [2, 2, 1]);
        assert_eq!((mapped, row_pitch), (host.wrapping_add(3 * pitch + 2), 4 * pitch));
        // SAFETY: both pixels are mapped.
        unsafe { *mapped.add(1) = *mapped.add(pitch) + 1 };
        outcome(api().clEnqueueUnmapMemObject(
            queue,
            image.handle,
            mapped.cast(),
            0,
            ptr::null(),
            ptr::null_mut(),
        ))
        .unwrap();
        assert_eq!(image.read(&origin, [3, 2, 1]), Ok(vec![9u32, 10, 7, 9, 7, 7]));
    }
}

#[test]
fn an_image_of_constant_memory_can_be_mapped() {
    static PIXELS: [u32; 6] = [1, 2, 3, 4, 5, 6];
    let (gpu, host) = (Gpu::new(), PIXELS.as_ptr().cast_mut().cast());
    let image =
        Picture::create(&gpu, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, BYTES, &flat(3, 2), host)
            .unwrap();
    assert_eq!(image.map(CL_MAP_READ, [0; 3], [3, 2, 1]), (host.cast(), 12));
}

#[test]
fn bad_transfers_are_refused() {
    let gpu = Gpu::new();
    let image = Picture::blank(&gpu, BYTES, &flat(8, 8));
    let outside = [
        ([1, 0, 0], [8, 1, 1]),
        ([0, 0, 1], [1; 3]),
        ([0; 3], [1, 0, 1]),
        ([usize::MAX, 0, 0], [2, 1, 1]),
    ];
    for (origin, region) in outside {
        assert_eq!(image.read::<u32>(&origin, region), Err(CL_INVALID_VALUE));
    }
    for row_pitch in [4, usize::MAX] {
        assert_eq!(
            image.write(&[0; 3], [2, 2, 1], [row_pitch, 0], &[0u32; 4]),
            Err(CL_INVALID_VALUE)
        );
    }
    assert_eq!(image.copy_to([0; 3], &image, [3, 3, 0], [4, 4, 1]), Err(CL_MEM_COPY_OVERLAP));
    assert_eq!(image.copy_to([0; 3], &image, [4, 3, 0], [4, 4, 1]), Ok(()));
    let other = Picture::blank(&gpu, (CL_R, CL_FLOAT), &flat(8, 8));
    assert_eq!(image.copy_to([0; 3], &other, [0; 3], [1; 3]), Err(CL_IMAGE_FORMAT_MISMATCH));
    let hidden =
        Picture::create(&gpu, CL_MEM_HOST_NO_ACCESS, BYTES, &flat(8, 8), ptr::null_mut()).unwrap();
    assert_eq!(hidden.read::<u32>(&[0; 3], [1; 3]), Err(CL_INVALID_OPERATION));
}
