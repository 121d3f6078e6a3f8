//! The commands that move an image's pixels.

// The parameters are those of the C functions.
#![allow(clippy::too_many_arguments)]

use std::ffi::c_void;
use std::ptr;

use ocl_runtime::{
    ChannelOrder, Command, Error, ImageAction, ImagePlace, LinearPixels, Place, Result,
};
use opencl_sys::*;

use super::event::Events;
use super::image::image_of;
use super::memory::Mem;
use super::queue::Queue;
use super::transfer::{host_place, map_flags};
use crate::abi::{Argument, Handle, Out, Triple, array, require};

/// A pixel's coordinates and layer, and after those its level if the image has several.
#[derive(Clone, Copy)]
pub(crate) struct Origin(*const usize);

impl Argument for Origin {
    type Raw = *const usize;

    unsafe fn from_c(raw: Self::Raw) -> Result<Self> {
        Ok(Self(raw))
    }
}

impl Origin {
    pub(crate) fn within(self, mem: &Mem) -> Result<ImagePlace<'_>> {
        let desc = image_of(mem)?.desc();
        let level_at =
            (desc.mip_levels > 1).then(|| desc.ty.dimensions() + usize::from(desc.ty.is_array()));
        // SAFETY: the application passes three values, or four where the level is the fourth.
        let given = unsafe { array(self.0, if level_at == Some(3) { 4 } else { 3 }) }
            .ok_or(Error::InvalidValue)?;
        Ok(ImagePlace {
            image: &mem.inner,
            origin: std::array::from_fn(
                |axis| if level_at == Some(axis) { 0 } else { given[axis] },
            ),
            level: level_at.map_or(0, |at| given[at].try_into().unwrap_or(u32::MAX)),
        })
    }
}

pub(crate) fn command<'a>(
    mem: &'a Mem,
    origin: Origin,
    region: Triple,
    action: ImageAction<'a>,
) -> Result<Command<'a>> {
    Ok(Command::Image { place: origin.within(mem)?, region: region.get()?, action })
}

pub(crate) fn packed(buffer: &Mem, offset: usize) -> LinearPixels<'_> {
    LinearPixels { place: Place::Buffer(&buffer.inner, offset), row_pitch: 0, slice_pitch: 0 }
}

/// # Safety
/// `color` must be null or point to four 32-bit values, or to one for a depth image.
pub(crate) unsafe fn fill_color(mem: &Mem, color: *const c_void) -> Result<ImageAction<'static>> {
    let count = if image_of(mem)?.format().order() == ChannelOrder::Depth { 1 } else { 4 };
    // SAFETY: by this function's contract.
    let given = unsafe { array(color.cast::<[u8; 4]>(), count) }.ok_or(Error::InvalidValue)?;
    Ok(ImageAction::Fill(std::array::from_fn(|channel| u32::from_ne_bytes(given[channel % count]))))
}

pub(crate) fn read(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    blocking: bool,
    origin: Origin,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    let action =
        ImageAction::Read(LinearPixels { place: host_place(pointer)?, row_pitch, slice_pitch });
    events.enqueue(queue, CL_COMMAND_READ_IMAGE, blocking, command(&image, origin, region, action)?)
}

pub(crate) fn write(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    blocking: bool,
    origin: Origin,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    pointer: *const c_void,
    events: Events,
) -> Result<()> {
    let action =
        ImageAction::Write(LinearPixels { place: host_place(pointer)?, row_pitch, slice_pitch });
    events.enqueue(
        queue,
        CL_COMMAND_WRITE_IMAGE,
        blocking,
        command(&image, origin, region, action)?,
    )
}

pub(crate) fn copy(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: Origin,
    to_origin: Origin,
    region: Triple,
    events: Events,
) -> Result<()> {
    let action = ImageAction::CopyTo(to_origin.within(&to)?);
    events.enqueue(
        queue,
        CL_COMMAND_COPY_IMAGE,
        false,
        command(&from, from_origin, region, action)?,
    )
}

pub(crate) fn copy_to_buffer(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    buffer: Handle<Mem>,
    origin: Origin,
    region: Triple,
    offset: usize,
    events: Events,
) -> Result<()> {
    let action = ImageAction::Read(packed(&buffer, offset));
    events.enqueue(
        queue,
        CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        false,
        command(&image, origin, region, action)?,
    )
}

pub(crate) fn copy_from_buffer(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    image: Handle<Mem>,
    offset: usize,
    origin: Origin,
    region: Triple,
    events: Events,
) -> Result<()> {
    let action = ImageAction::Write(packed(&buffer, offset));
    events.enqueue(
        queue,
        CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        false,
        command(&image, origin, region, action)?,
    )
}

pub(crate) fn fill(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    color: *const c_void,
    origin: Origin,
    region: Triple,
    events: Events,
) -> Result<()> {
    // SAFETY: the application passes a colour that suits the image.
    let action = unsafe { fill_color(&image, color) }?;
    events.enqueue(queue, CL_COMMAND_FILL_IMAGE, false, command(&image, origin, region, action)?)
}

pub(crate) fn map(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    blocking: bool,
    flags: u64,
    origin: Origin,
    region: Triple,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    events: Events,
) -> Result<*mut c_void> {
    let has_slices = image_of(&image)?.desc().ty.has_slices();
    require(
        row_pitch.is_wanted() && (slice_pitch.is_wanted() || !has_slices),
        Error::InvalidValue,
    )?;
    let mut pointer = ptr::null_mut();
    events.submit(queue, CL_COMMAND_MAP_IMAGE, blocking, |how| {
        let (mapped, event) =
            queue.inner.map_image(origin.within(&image)?, region.get()?, map_flags(flags)?, how)?;
        pointer = mapped.pointer.cast();
        row_pitch.set(mapped.row_pitch);
        slice_pitch.set(mapped.slice_pitch);
        Ok(event)
    })?;
    Ok(pointer)
}
