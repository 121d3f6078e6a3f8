//! Runs of host pages, each of which is one buffer object to the kernel.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use gpu_kmd::{Access, Binding, Buffer, GpuAddress};
use parking_lot::Mutex;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use crate::space::{GRANULE, Spaces};
use crate::{DeviceId, Error, Heap, Result};

pub(crate) const PAGE: usize = gpu_kmd::PAGE_SIZE as usize;
const HUGE_PAGE: usize = 2 << 20;

/// Whether the process may write the `size` bytes at `host`. Before Linux 5.14 the answer is always no.
pub fn is_writable(host: *mut u8, size: usize) -> bool {
    let offset = host.addr() % PAGE;
    // SAFETY: this advice faults pages in, and changes no byte.
    unsafe {
        mm::madvise(
            host.wrapping_sub(offset).cast(),
            offset.saturating_add(size),
            Advice::LinuxPopulateWrite,
        )
    }
    .is_ok()
}

/// An anonymous mapping.
struct Pages {
    start: *mut u8,
    size: usize,
    spaces: Arc<Spaces>,
}

impl Pages {
    fn new(spaces: &Arc<Spaces>, size: usize) -> Option<Self> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice touches nothing else.
        let start = unsafe {
            mm::mmap_anonymous(std::ptr::null_mut(), size, protection, MapFlags::PRIVATE)
        }
        .ok()?;
        if size > 2 * HUGE_PAGE {
            // SAFETY: the range is the new mapping. This is a hint, which the kernel may refuse.
            let _ = unsafe { mm::madvise(start, size, Advice::LinuxHugepage) };
        }
        let within_budget = spaces.budget.fetch_sub(size as isize, Relaxed) >= size as isize;
        Some(Self { start: start.cast(), size, spaces: spaces.clone() }).filter(|_| within_budget)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.spaces.budget.fetch_add(self.size as isize, Relaxed);
        // SAFETY: the mapping is ours, and nothing refers to it any more.
        if let Err(error) = unsafe { mm::munmap(self.start.cast(), self.size) } {
            tracing::debug!(%error, "memory was not unmapped");
        }
    }
}

pub(crate) struct Block {
    pub(crate) host: *mut u8,
    pub(crate) size: usize,
    pub(crate) address: GpuAddress,
    pub(crate) heap: Heap,
    objects: Box<[OnceLock<(Buffer, Binding)>]>,
    binding_in_progress: Mutex<()>,
    spaces: Arc<Spaces>,
    _pages: Option<Pages>,
}

// SAFETY: the pages belong to no thread, and are reached only by raw pointer.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Maps `size` bytes, a multiple of the page size.
    pub(crate) fn new(spaces: &Arc<Spaces>, size: usize, heap: Heap) -> Result<Self> {
        let alignment = if size >= 2 * HUGE_PAGE { HUGE_PAGE } else { GRANULE };
        let pages = size
            .checked_add(alignment)
            .and_then(|size| Pages::new(spaces, size))
            .ok_or(Error::OutOfMemory(size))?;
        let host = pages.start.map_addr(|start| start.next_multiple_of(alignment));
        Self::place(spaces, host, size, heap, Some(pages))
    }

    /// # Safety
    /// The pages must stay mapped and writable for as long as the block lives.
    pub(crate) unsafe fn borrow(spaces: &Arc<Spaces>, host: *mut u8, size: usize) -> Result<Self> {
        Self::place(spaces, host, size, Heap::Data, None)
    }

    fn place(
        spaces: &Arc<Spaces>,
        host: *mut u8,
        size: usize,
        heap: Heap,
        pages: Option<Pages>,
    ) -> Result<Self> {
        Ok(Self {
            host,
            size,
            address: spaces.reserve(heap, host, size)?,
            heap,
            objects: (0..spaces.len()).map(|_| OnceLock::new()).collect(),
            binding_in_progress: Mutex::new(()),
            spaces: spaces.clone(),
            _pages: pages,
        })
    }

    #[inline]
    pub(crate) fn binding(&self, device: DeviceId) -> Result<Binding> {
        self.objects[device.0].get().map_or_else(|| self.bind(device), |(_, binding)| Ok(*binding))
    }

    #[cold]
    fn bind(&self, device: DeviceId) -> Result<Binding> {
        let _alone = self.binding_in_progress.lock();
        let object = &self.objects[device.0];
        if let Some((_, binding)) = object.get() {
            return Ok(*binding);
        }
        let space = self.spaces.of(device);
        // SAFETY: the pages outlive the buffer, and no Rust reference to them is ever kept.
        let buffer =
            unsafe { space.device().import(self.host, self.size as u64, Access::ReadWrite) }?;
        let binding = space.bind(&buffer, self.address)?;
        Ok(object.get_or_init(|| (buffer, binding)).1)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        for (index, object) in self.objects.iter_mut().enumerate() {
            if let Some((_buffer, binding)) = object.take()
                && let Err(error) = self.spaces.of(DeviceId(index)).unbind(binding)
            {
                tracing::debug!(%error, "a buffer was not unbound");
            }
        }
        self.spaces.release(self.heap, self.address, self.size);
    }
}
