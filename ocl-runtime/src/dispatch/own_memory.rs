//! Memory that the driver keeps for one GPU's kernels: in that GPU's own, where it has room.

use std::ops::Range;
use std::sync::Arc;

use gpu_mem::{Allocation, Heap};

use super::Direction;
use crate::error::{Error, Result};
use crate::{Device, HostPtr};

/// The host works on [`OwnMemory::allocation`], which may be only a shadow of what kernels see.
#[derive(Clone)]
pub(crate) struct OwnMemory {
    allocation: Arc<Allocation>,
    holder: Option<&'static Device>,
}

impl OwnMemory {
    /// The application has pointers into the shared heap, so that stays in the host's memory.
    pub(crate) fn new(device: &'static Device, size: usize, heap: Heap) -> Result<Self> {
        if size as u64 > device.limits().max_alloc_size {
            tracing::error!(size, "a program needs more memory than the device has");
            return Err(Error::OutOfResources);
        }
        let allocate_local = || {
            let allocation = device.memory().allocate_local(size, heap, &[device.id()]).ok()?;
            allocation.binding(device.id()).is_ok().then_some(allocation)
        };
        let local = (device.has_local_memory() && heap != Heap::Shared).then(allocate_local);
        let (allocation, holder) = match local.flatten() {
            Some(allocation) => (allocation, Some(device)),
            None => {
                (device.memory().allocate(size, heap).map_err(|_| Error::OutOfResources)?, None)
            }
        };
        Ok(Self { allocation: Arc::new(allocation), holder })
    }

    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        &self.allocation
    }

    /// Brings `range` into step, in one direction. No kernel may be using it.
    pub(crate) fn copy(&self, direction: Direction, range: Range<usize>) -> Result<()> {
        let Some(holder) = self.holder else { return Ok(()) };
        let (allocation, start) = (&*self.allocation, range.start);
        let row = (allocation.address() + start as u64, HostPtr::of(allocation).add(start));
        let size = range.end.min(allocation.size()).saturating_sub(start);
        // SAFETY: the row ends within the allocation, which has a shadow of its size.
        holder.with_blitter(|blitter| unsafe {
            blitter.copy(direction, allocation, [row].into_iter(), size)
        })
    }
}
