//! The commands that move a buffer's bytes.

// The parameters are those of the C functions.
#![allow(clippy::too_many_arguments)]

use std::ffi::c_void;
use std::ptr;

use ocl_runtime::{Command, Error, MapFlags, Place, Rect, Result};
use opencl_sys::*;

use super::event::Events;
use super::memory::{Mem, host};
use super::queue::Queue;
use crate::abi::{Handle, Raw, Triple, array, handles, require};

/// The size of a `long16`.
const MAX_PATTERN: usize = 128;

pub(crate) fn host_place(pointer: *const c_void) -> Result<Place<'static>> {
    host(pointer).map(Place::Host).ok_or(Error::InvalidValue)
}

pub(crate) fn rect(origin: Triple, row_pitch: usize, slice_pitch: usize) -> Result<Rect> {
    Ok(Rect { origin: origin.get()?, row_pitch, slice_pitch })
}

/// # Safety
/// `pattern` must be null or point to `size` bytes that outlive `'a`.
pub(crate) unsafe fn fill_pattern<'a>(pattern: *const c_void, size: usize) -> Result<&'a [u8]> {
    require(size <= MAX_PATTERN, Error::InvalidValue)?;
    // SAFETY: by this function's contract.
    unsafe { array(pattern.cast(), size) }.ok_or(Error::InvalidValue)
}

pub(crate) fn check_migration_flags(flags: u64) -> Result<()> {
    require(
        flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0,
        Error::InvalidValue,
    )
}

pub(crate) fn map_flags(bits: u64) -> Result<MapFlags> {
    let flags = MapFlags::from_bits(bits).ok_or(Error::InvalidValue)?;
    flags.validate().map(|()| flags)
}

pub(crate) fn read(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    offset: usize,
    size: usize,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    let command = Command::Copy {
        from: Place::Buffer(&buffer.inner, offset),
        to: host_place(pointer)?,
        size,
    };
    events.enqueue(queue, CL_COMMAND_READ_BUFFER, blocking, command)
}

pub(crate) fn write(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    offset: usize,
    size: usize,
    pointer: *const c_void,
    events: Events,
) -> Result<()> {
    let command = Command::Copy {
        from: host_place(pointer)?,
        to: Place::Buffer(&buffer.inner, offset),
        size,
    };
    events.enqueue(queue, CL_COMMAND_WRITE_BUFFER, blocking, command)
}

pub(crate) fn copy(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    let (from, to) = (Place::Buffer(&from.inner, from_offset), Place::Buffer(&to.inner, to_offset));
    events.enqueue(queue, CL_COMMAND_COPY_BUFFER, false, Command::Copy { from, to, size })
}

pub(crate) fn read_rect(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    buffer_origin: Triple,
    host_origin: Triple,
    region: Triple,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    let command = Command::CopyRect {
        from: Place::Buffer(&buffer.inner, 0),
        from_rect: rect(buffer_origin, buffer_row_pitch, buffer_slice_pitch)?,
        to: host_place(pointer)?,
        to_rect: rect(host_origin, host_row_pitch, host_slice_pitch)?,
        region: region.get()?,
    };
    events.enqueue(queue, CL_COMMAND_READ_BUFFER_RECT, blocking, command)
}

pub(crate) fn write_rect(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    buffer_origin: Triple,
    host_origin: Triple,
    region: Triple,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    pointer: *const c_void,
    events: Events,
) -> Result<()> {
    let command = Command::CopyRect {
        from: host_place(pointer)?,
        from_rect: rect(host_origin, host_row_pitch, host_slice_pitch)?,
        to: Place::Buffer(&buffer.inner, 0),
        to_rect: rect(buffer_origin, buffer_row_pitch, buffer_slice_pitch)?,
        region: region.get()?,
    };
    events.enqueue(queue, CL_COMMAND_WRITE_BUFFER_RECT, blocking, command)
}

pub(crate) fn copy_rect(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: Triple,
    to_origin: Triple,
    region: Triple,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    events: Events,
) -> Result<()> {
    let command = Command::CopyRect {
        from: Place::Buffer(&from.inner, 0),
        from_rect: rect(from_origin, from_row_pitch, from_slice_pitch)?,
        to: Place::Buffer(&to.inner, 0),
        to_rect: rect(to_origin, to_row_pitch, to_slice_pitch)?,
        region: region.get()?,
    };
    events.enqueue(queue, CL_COMMAND_COPY_BUFFER_RECT, false, command)
}

pub(crate) fn fill(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    // SAFETY: the application passes a pattern of that size.
    let pattern = unsafe { fill_pattern(pattern, pattern_size) }?;
    events.enqueue(
        queue,
        CL_COMMAND_FILL_BUFFER,
        false,
        Command::Fill { to: Place::Buffer(&buffer.inner, offset), pattern, size },
    )
}

pub(crate) fn map(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    flags: u64,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<*mut c_void> {
    let mut mapped = ptr::null_mut();
    events.submit(queue, CL_COMMAND_MAP_BUFFER, blocking, |how| {
        let (pointer, event) =
            queue.inner.map(&buffer.inner, map_flags(flags)?, offset, size, how)?;
        mapped = pointer.cast();
        Ok(event)
    })?;
    Ok(mapped)
}

pub(crate) fn unmap(
    queue: Handle<Queue>,
    mem: Handle<Mem>,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    events.submit(queue, CL_COMMAND_UNMAP_MEM_OBJECT, false, |how| {
        queue.inner.unmap(&mem.inner, pointer.addr(), how)
    })
}

pub(crate) fn migrate(
    queue: Handle<Queue>,
    count: u32,
    objects: *const Raw,
    flags: u64,
    events: Events,
) -> Result<()> {
    // SAFETY: the application passes `count` objects.
    let objects: Vec<_> =
        unsafe { handles::<Mem>(objects, count) }?.iter().map(|mem| mem.inner.clone()).collect();
    require(!objects.is_empty(), Error::InvalidValue)?;
    check_migration_flags(flags)?;
    let migration = Command::Migrate {
        objects: &objects,
        to_host: flags & CL_MIGRATE_MEM_OBJECT_HOST != 0,
        discards: flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0,
    };
    events.enqueue(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, false, migration)
}
