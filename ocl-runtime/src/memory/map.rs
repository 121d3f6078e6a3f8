//! Maps of buffers into the host's address space.

use std::sync::Arc;

use super::Backing;
use crate::error::{Error, Result, require};
use crate::image::Pixels;
use crate::queue::{Step, Work};
use crate::transfer::Transfer;
use crate::{Enqueue, Event, HostPtr, MapFlags, Mem, Queue};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mapping {
    pub(super) offset: usize,
    pub(super) size: usize,
    pub(super) flags: MapFlags,
    /// Of an image, in place of `size`.
    pub(super) pixels: Option<Pixels>,
}

impl Mem {
    /// How many of its maps are still to be unmapped.
    pub fn map_count(&self) -> usize {
        self.maps.lock().len()
    }

    pub(super) fn mapped_at(&self, offset: usize) -> HostPtr {
        self.host_ptr.unwrap_or_else(|| self.data()).add(offset)
    }

    fn take_mapping(&self, wanted: impl Fn(&Mapping) -> bool) -> Option<Mapping> {
        let mut maps = self.maps.lock();
        let index = maps.iter().rposition(wanted)?;
        Some(maps.remove(index))
    }

    /// The work of making `size` bytes of a mirror at `to` equal to those at `from`.
    fn synchronise(self: &Arc<Self>, from: HostPtr, to: HostPtr, size: usize) -> Work {
        if self.storage.backing != Backing::Mirror {
            return Work::default();
        }
        let owner = self.clone();
        Work::of(Step::Call(Box::new(move || {
            // SAFETY: both ranges lie in the object, one in its storage and one in the application's
            // memory, and `owner` keeps both alive.
            unsafe {
                // The application's memory may be read-only, and then nothing has changed.
                if std::slice::from_raw_parts(from.as_ptr(), size)
                    != std::slice::from_raw_parts(to.as_ptr(), size)
                {
                    to.as_ptr().copy_from_nonoverlapping(from.as_ptr(), size);
                }
            }
            drop(owner);
        })))
    }
}

impl Queue {
    /// Makes `size` bytes of `buffer` accessible at the returned pointer, once the command completes.
    pub fn map(
        self: &Arc<Self>,
        buffer: &Arc<Mem>,
        flags: MapFlags,
        offset: usize,
        size: usize,
        options: Enqueue<'_>,
    ) -> Result<(HostPtr, Option<Arc<Event>>)> {
        buffer.check_buffer_of(self.context())?;
        flags.validate()?;
        require(size > 0, Error::InvalidValue)?;
        buffer.check_bounds(offset, size)?;
        buffer.flags.allow_host(flags)?;
        let pointer = buffer.mapped_at(offset);
        let work = match flags {
            MapFlags::WRITE_INVALIDATE_REGION => Work::default(),
            _ if !buffer.placement().is_on_host() => Work::of(Step::Transfer(
                Transfer::from_buffer(buffer, offset, size, pointer).into(),
            )),
            _ => buffer.synchronise(buffer.data().add(offset), pointer, size),
        };
        let event = self.submit(work, options)?;
        buffer.maps.lock().push(Mapping { offset, size, flags, pixels: None });
        Ok((pointer, event))
    }

    /// Ends the map of `mem` at `address`.
    pub fn unmap(
        self: &Arc<Self>,
        mem: &Arc<Mem>,
        address: usize,
        options: Enqueue<'_>,
    ) -> Result<Option<Arc<Event>>> {
        require(Arc::ptr_eq(&mem.context, self.context()), Error::InvalidContext)?;
        let mapping =
            mem.take_mapping(|mapping| mem.mapped_at(mapping.offset).address() == address);
        let mapping @ Mapping { offset, size, flags, pixels } =
            mapping.ok_or(Error::InvalidValue)?;
        let work = match (flags, pixels) {
            (MapFlags::READ, _) => Work::default(),
            (_, Some(pixels)) => mem.write_back(&pixels),
            _ if !mem.placement().is_on_host() => {
                let fetch = Transfer::from_buffer(mem, offset, size, mem.mapped_at(offset));
                Work::of(Step::Transfer(fetch.reversed().into()))
            }
            _ => mem.synchronise(mem.mapped_at(offset), mem.data().add(offset), size),
        };
        self.submit(work, options).inspect_err(|_| mem.maps.lock().push(mapping))
    }
}
