//! Maps of memory objects into the host's address space.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Placement;
use crate::error::{Error, Result, require};
use crate::queue::{Step, Work};
use crate::transfer::Transfer;
use crate::{Enqueue, Event, HostPtr, MapFlags, Mem, Queue};

/// The part of an object that is mapped.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Bytes { offset: usize, size: usize },
    Pixels(crate::image::Pixels),
}

/// An object's live maps by address, and then by age. Each has the part that its unmap must take over
/// from the host, if any.
#[derive(Default)]
pub(super) struct Mappings {
    live: BTreeMap<(usize, u64), Option<Part>>,
    made: u64,
}

impl Mappings {
    fn add(&mut self, address: usize, written: Option<Part>) {
        self.made += 1;
        self.live.insert((address, self.made), written);
    }

    /// Takes the latest map at `address`.
    fn take(&mut self, address: usize) -> Option<Option<Part>> {
        let (&key, _) = self.live.range((address, 0)..=(address, u64::MAX)).next_back()?;
        self.live.remove(&key)
    }
}

/// Where a map shows the host an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// In the application's memory, if the object was made from that.
    Usual,
    /// In the driver's copy, since the application's pages cannot be written.
    Copy,
}

impl Mem {
    /// How many of its maps are still to be unmapped.
    pub fn map_count(&self) -> usize {
        self.maps.lock().live.len()
    }

    pub(super) fn mapped_at(&self, offset: usize) -> HostPtr {
        self.host_ptr.unwrap_or_else(|| self.data()).add(offset)
    }

    /// The copy of `part` from the storage to where the host usually maps it, if those differ.
    fn fetch(self: &Arc<Self>, part: Part) -> Option<Transfer> {
        match part {
            Part::Pixels(pixels) => self.fetch_pixels(&pixels),
            Part::Bytes { offset, size } => (self.is_mirror() || !self.placement().is_on_host())
                .then(|| Transfer::from_buffer(self, offset, size, self.mapped_at(offset))),
        }
    }

    fn work_of(&self, transfer: Option<Transfer>) -> Work {
        let step = |transfer: Transfer| match self.placement() {
            Placement::Host => Step::Call(Box::new(|| transfer.copy_changes())),
            _ => Step::Transfer(transfer.into()),
        };
        transfer.map(step).map(Work::of).unwrap_or_default()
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
        require(size > 0, Error::InvalidValue)?;
        buffer.check_bounds(offset, size)?;
        let pointer = |view| match view {
            View::Usual => buffer.mapped_at(offset),
            View::Copy => buffer.data().add(offset),
        };
        let (view, event) =
            self.map_part(buffer, Part::Bytes { offset, size }, flags, options, pointer)?;
        Ok((pointer(view), event))
    }

    /// Enqueues a map of `part`, and notes it at the `pointer` that its view has.
    pub(super) fn map_part(
        self: &Arc<Self>,
        mem: &Arc<Mem>,
        part: Part,
        flags: MapFlags,
        options: Enqueue<'_>,
        pointer: impl Fn(View) -> HostPtr,
    ) -> Result<(View, Option<Arc<Event>>)> {
        flags.validate()?;
        mem.flags.allow_host(flags)?;
        let fetch = mem.fetch(part);
        let (view, event) = match fetch {
            Some(fetch) if fetch.is_to_read_only_mirror_of(mem) => {
                // The application's pages serve a reader, if the object is known to equal them.
                let is_settled =
                    options.blocking || options.wait_for.is_empty() && !self.has_work();
                let event = self.submit(Work::default(), options)?;
                let serves = flags == MapFlags::READ && is_settled && fetch.changes_nothing();
                (if serves { View::Usual } else { View::Copy }, event)
            }
            fetch => {
                // The unmap hands a roaming image's rows to the host with the gaps between them.
                let needs_old = flags != MapFlags::WRITE_INVALIDATE_REGION
                    || matches!((part, mem.placement()), (Part::Pixels(_), Placement::Roaming(_)));
                (View::Usual, self.submit(mem.work_of(fetch.filter(|_| needs_old)), options)?)
            }
        };
        let written = (flags != MapFlags::READ && view == View::Usual).then_some(part);
        mem.maps.lock().add(pointer(view).address(), written);
        Ok((view, event))
    }

    /// Ends the map of `mem` at `address`.
    pub fn unmap(
        self: &Arc<Self>,
        mem: &Arc<Mem>,
        address: usize,
        options: Enqueue<'_>,
    ) -> Result<Option<Arc<Event>>> {
        require(Arc::ptr_eq(&mem.context, self.context()), Error::InvalidContext)?;
        let written = mem.maps.lock().take(address).ok_or(Error::InvalidValue)?;
        let work = mem.work_of(written.and_then(|part| mem.fetch(part)).map(Transfer::reversed));
        self.submit(work, options).inspect_err(|_| mem.maps.lock().add(address, written))
    }
}
