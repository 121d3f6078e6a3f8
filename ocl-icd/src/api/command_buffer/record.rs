//! The entry points that record commands.

// The parameters are those of the C functions.
#![allow(clippy::too_many_arguments)]

use std::ffi::c_void;

use ocl_runtime::{Command, Error, ImageAction, Place, Result, SyncPoint};

use super::CommandBuffer;
use crate::abi::{Handle, Out, Properties, Raw, Triple, list, require};
use crate::api::image_transfer::{Origin, command, fill_color, packed};
use crate::api::memory::Mem;
use crate::api::transfer::{fill_pattern, host_place, rect};

/// The last four parameters of a `clCommand*` function.
pub(crate) struct SyncPoints {
    count: u32,
    wait_list: *const SyncPoint,
    result: Out<SyncPoint>,
    pub(super) mutable_handle: Out<Raw>,
}

impl SyncPoints {
    /// # Safety
    /// `wait_list` must be null or hold `count` values, and the other two must be null or writable.
    pub(crate) unsafe fn new(
        count: u32,
        wait_list: *const SyncPoint,
        result: *mut SyncPoint,
        mutable_handle: *mut Raw,
    ) -> Self {
        // SAFETY: by this function's contract.
        unsafe {
            Self {
                count,
                wait_list,
                result: Out::new(result),
                mutable_handle: Out::new(mutable_handle),
            }
        }
    }

    /// Gives `record` the wait list, and the application the sync point that it returns.
    pub(super) fn record_with(
        &self,
        queue: Raw,
        record: impl FnOnce(&[SyncPoint]) -> Result<SyncPoint>,
    ) -> Result<SyncPoint> {
        require(queue.is_null(), Error::InvalidCommandQueue)?;
        // SAFETY: by the constructor's contract.
        let wait_for =
            unsafe { list(self.wait_list, self.count) }.ok_or(Error::InvalidSyncPointWaitList)?;
        record(wait_for).inspect(|&point| self.result.set(point))
    }

    /// Records a command other than a launch: it has no properties, and cannot be updated.
    fn record(
        self,
        buffer: Handle<CommandBuffer>,
        queue: Raw,
        properties: Properties<u64>,
        command: Command,
    ) -> Result<()> {
        require(
            properties.as_slice().len() <= 1 && !self.mutable_handle.is_wanted(),
            Error::InvalidValue,
        )?;
        self.record_with(queue, |wait_for| buffer.inner.record(command, wait_for)).map(drop)
    }
}

pub(crate) fn barrier(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    points: SyncPoints,
) -> Result<()> {
    points.record(buffer, queue, properties, Command::Barrier)
}

pub(crate) fn copy(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    points: SyncPoints,
) -> Result<()> {
    let (from, to) = (Place::Buffer(&from.inner, from_offset), Place::Buffer(&to.inner, to_offset));
    points.record(buffer, queue, properties, Command::Copy { from, to, size })
}

pub(crate) fn copy_rect(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: Triple,
    to_origin: Triple,
    region: Triple,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    points: SyncPoints,
) -> Result<()> {
    let from_rect = rect(from_origin, from_row_pitch, from_slice_pitch)?;
    let to_rect = rect(to_origin, to_row_pitch, to_slice_pitch)?;
    let (from, to) = (Place::Buffer(&from.inner, 0), Place::Buffer(&to.inner, 0));
    points.record(
        buffer,
        queue,
        properties,
        Command::CopyRect { from, from_rect, to, to_rect, region: region.get()? },
    )
}

pub(crate) fn fill(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    to: Handle<Mem>,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
    points: SyncPoints,
) -> Result<()> {
    // SAFETY: the application passes a pattern of that size.
    let pattern = unsafe { fill_pattern(pattern, pattern_size) }?;
    points.record(
        buffer,
        queue,
        properties,
        Command::Fill { to: Place::Buffer(&to.inner, offset), pattern, size },
    )
}

pub(crate) fn svm_copy(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    points: SyncPoints,
) -> Result<()> {
    points.record(
        buffer,
        queue,
        properties,
        Command::Copy { from: host_place(from)?, to: host_place(to)?, size },
    )
}

pub(crate) fn svm_fill(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    to: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    points: SyncPoints,
) -> Result<()> {
    // SAFETY: the application passes a pattern of that size.
    let pattern = unsafe { fill_pattern(pattern, pattern_size) }?;
    points.record(buffer, queue, properties, Command::Fill { to: host_place(to)?, pattern, size })
}

pub(crate) fn copy_image(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: Origin,
    to_origin: Origin,
    region: Triple,
    points: SyncPoints,
) -> Result<()> {
    let action = ImageAction::CopyTo(to_origin.within(&to)?);
    points.record(buffer, queue, properties, command(&from, from_origin, region, action)?)
}

pub(crate) fn copy_image_to_buffer(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    origin: Origin,
    region: Triple,
    offset: usize,
    points: SyncPoints,
) -> Result<()> {
    let action = ImageAction::Read(packed(&to, offset));
    points.record(buffer, queue, properties, command(&from, origin, region, action)?)
}

pub(crate) fn copy_buffer_to_image(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    offset: usize,
    origin: Origin,
    region: Triple,
    points: SyncPoints,
) -> Result<()> {
    let action = ImageAction::Write(packed(&from, offset));
    points.record(buffer, queue, properties, command(&to, origin, region, action)?)
}

pub(crate) fn fill_image(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    image: Handle<Mem>,
    color: *const c_void,
    origin: Origin,
    region: Triple,
    points: SyncPoints,
) -> Result<()> {
    // SAFETY: the application passes a colour that suits the image.
    let action = unsafe { fill_color(&image, color) }?;
    points.record(buffer, queue, properties, command(&image, origin, region, action)?)
}
