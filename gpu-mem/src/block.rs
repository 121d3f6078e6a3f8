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

#[repr(align(4096))]
struct Page {
    _bytes: [u8; PAGE],
}

/// Lets the GPUs read past an import that ends with its page. Only they ever access it.
static mut TAIL: Page = Page { _bytes: [0; PAGE] };

/// Before Linux 6.2, i915 wants each buffer of local memory to have whole page tables to itself.
fn granule(holders: &[DeviceId]) -> usize {
    if holders.is_empty() { GRANULE } else { HUGE_PAGE }
}

/// An anonymous mapping, which counts against the memory of its `holders`, or else of the host.
struct Pages {
    start: *mut u8,
    size: usize,
    charge: isize,
    holders: Box<[DeviceId]>,
    spaces: Arc<Spaces>,
}

impl Pages {
    /// Only `used` of the `size` bytes will be touched. The others are there for alignment.
    fn new(spaces: &Arc<Spaces>, size: usize, used: usize, holders: &[DeviceId]) -> Option<Self> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        let mut flags = MapFlags::PRIVATE;
        flags.set(MapFlags::NORESERVE, !holders.is_empty());
        // SAFETY: a new mapping at an address of the kernel's choice touches nothing else.
        let start =
            unsafe { mm::mmap_anonymous(std::ptr::null_mut(), size, protection, flags) }.ok()?;
        if used >= 2 * HUGE_PAGE {
            // SAFETY: the range is the new mapping. This is a hint, which the kernel may refuse.
            let _ = unsafe { mm::madvise(start, size, Advice::LinuxHugepage) };
        }
        let charge = used as isize;
        let overdrawn = spaces
            .budgets_of(holders)
            .filter(|left| left.fetch_sub(charge, Relaxed) < charge)
            .count();
        let (holders, spaces) = (holders.into(), spaces.clone());
        Some(Self { start: start.cast(), size, charge, holders, spaces }).filter(|_| overdrawn == 0)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        for left in self.spaces.budgets_of(&self.holders) {
            left.fetch_add(self.charge, Relaxed);
        }
        // SAFETY: the mapping is ours, and nothing refers to it any more.
        if let Err(error) = unsafe { mm::munmap(self.start.cast(), self.size) } {
            tracing::debug!(%error, "memory was not unmapped");
        }
    }
}

/// A block on one device.
struct Objects {
    own: (Buffer, Binding),
    tail: Option<(Buffer, Binding)>,
}

pub(crate) struct Block {
    pub(crate) host: *mut u8,
    pub(crate) size: usize,
    pub(crate) address: GpuAddress,
    pub(crate) heap: Heap,
    /// Whether [`TAIL`] follows it for the GPUs.
    has_tail: bool,
    objects: Box<[OnceLock<Objects>]>,
    binding_in_progress: Mutex<()>,
    spaces: Arc<Spaces>,
    pages: Option<Pages>,
}

// SAFETY: the pages belong to no thread, and are reached only by raw pointer.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Maps `size` bytes, a multiple of the page size.
    pub(crate) fn new(
        spaces: &Arc<Spaces>,
        size: usize,
        heap: Heap,
        holders: &[DeviceId],
    ) -> Result<Self> {
        let granule = granule(holders);
        let alignment = if size >= 2 * HUGE_PAGE { HUGE_PAGE } else { granule };
        let pages = size
            .checked_next_multiple_of(granule)
            .and_then(|extent| Pages::new(spaces, extent.checked_add(alignment)?, size, holders))
            .ok_or(Error::OutOfMemory(size))?;
        let host = pages.start.map_addr(|start| start.next_multiple_of(alignment));
        Self::place(spaces, host, size, heap, Some(pages))
    }

    /// # Safety
    /// The pages must stay mapped and writable for as long as the block lives.
    pub(crate) unsafe fn borrow(
        spaces: &Arc<Spaces>,
        host: *mut u8,
        size: usize,
        has_tail: bool,
    ) -> Result<Self> {
        let mut block = Self::place(spaces, host, size, Heap::Data, None)?;
        block.has_tail = has_tail;
        Ok(block)
    }

    fn place(
        spaces: &Arc<Spaces>,
        host: *mut u8,
        size: usize,
        heap: Heap,
        pages: Option<Pages>,
    ) -> Result<Self> {
        let granule = pages.as_ref().map_or(GRANULE, |pages| granule(&pages.holders));
        Ok(Self {
            host,
            size,
            address: spaces.reserve(heap, host, size, granule)?,
            heap,
            has_tail: false,
            objects: (0..spaces.len()).map(|_| OnceLock::new()).collect(),
            binding_in_progress: Mutex::new(()),
            spaces: spaces.clone(),
            pages,
        })
    }

    /// The devices that have a copy of their own in local memory.
    pub(crate) fn holders(&self) -> &[DeviceId] {
        self.pages.as_ref().map_or(&[], |pages| &pages.holders)
    }

    #[inline]
    pub(crate) fn binding(&self, device: DeviceId) -> Result<Binding> {
        Ok(self.objects(device)?.own.1)
    }

    /// Its own binding, and that of its tail.
    #[inline]
    pub(crate) fn bindings(&self, device: DeviceId) -> Result<(Binding, Option<Binding>)> {
        let Objects { own, tail } = self.objects(device)?;
        Ok((own.1, tail.as_ref().map(|(_, binding)| *binding)))
    }

    #[inline]
    fn objects(&self, device: DeviceId) -> Result<&Objects> {
        self.objects[device.0].get().map_or_else(|| self.bind(device), Ok)
    }

    #[cold]
    fn bind(&self, device: DeviceId) -> Result<&Objects> {
        let _alone = self.binding_in_progress.lock();
        if let Some(objects) = self.objects[device.0].get() {
            return Ok(objects);
        }
        let space = self.spaces.of(device);
        // SAFETY: the pages outlive the buffer, and no Rust reference to them is ever kept.
        let import = |host, size| unsafe { space.device().import(host, size, Access::ReadWrite) };
        let bind = |buffer, address| space.bind(&buffer, address).map(|binding| (buffer, binding));
        let size = self.size as u64;
        let buffer = match self.holders().contains(&device) {
            true => space.device().create_local_buffer(size),
            false => import(self.host, size),
        };
        let own = bind(buffer?, self.address)?;
        // The tail lies in the gap that follows every block's addresses.
        let bind_tail = || bind(import((&raw mut TAIL).cast(), PAGE as u64)?, self.address + size);
        let tail = self.has_tail.then(bind_tail).transpose();
        let tail = tail.inspect_err(|_| self.unbind(device, own.1))?;
        Ok(self.objects[device.0].get_or_init(|| Objects { own, tail }))
    }

    fn unbind(&self, device: DeviceId, binding: Binding) {
        if let Err(error) = self.spaces.of(device).unbind(binding) {
            tracing::debug!(%error, "a buffer was not unbound");
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        for (index, objects) in std::mem::take(&mut self.objects).into_iter().enumerate() {
            let Some(Objects { own, tail }) = objects.into_inner() else { continue };
            for (_buffer, binding) in tail.into_iter().chain([own]) {
                self.unbind(DeviceId(index), binding);
            }
        }
        self.spaces.release(self.heap, self.address, self.size, granule(self.holders()));
    }
}
