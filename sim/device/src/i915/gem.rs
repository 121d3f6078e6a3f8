//! Buffer objects.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_kmd::uapi::drm::GemClose;
use gpu_kmd::uapi::i915::{
    self, ClassInstance, GemBusy, GemCreate, GemCreateExt, GemGetTiling, GemMmapOffset,
    GemSetDomain, GemSetTiling, GemUserptr, GemWait, RegionsExtension,
};
use rustix::io::{Errno, Result};
use smallvec::SmallVec;

use super::user::ADDRESS_LIMIT;
use super::{File, Handles, User, require};
use crate::memory::{PAGE_SIZE, Pages};
use crate::scheduler::Fence;

/// Where the kernel's offsets for `mmap` start.
pub(super) const FIRST_OFFSET: u64 = 1 << 32;
/// The kernel counts an object's pages in an `int`.
const MAX_SIZE: u64 = i32::MAX as u64 * PAGE_SIZE;
const MAX_TILED_STRIDE: u32 = 256 << 10;

pub(super) struct Object {
    pub(super) pages: Arc<Pages>,
    offset: Option<u64>,
    tiling: u32,
    /// The last batch on each timeline that lists it.
    pub(super) users: SmallVec<[Fence; 2]>,
    /// The last batch that said it writes it.
    pub(super) writer: Option<Fence>,
}

impl Object {
    fn new(pages: Pages) -> Self {
        let (pages, users) = (Arc::new(pages), SmallVec::new());
        Self { pages, offset: None, tiling: i915::TILING_NONE, users, writer: None }
    }

    pub(super) fn add_user(&mut self, fence: &Fence, writes: bool) {
        self.users
            .retain(|user| !user.is_signaled() && !Arc::ptr_eq(&user.timeline, &fence.timeline));
        self.users.push(fence.clone());
        if writes {
            self.writer = Some(fence.clone());
        }
    }

    /// What a new reader or writer must wait for.
    pub(super) fn conflicts(&self, writes: bool) -> &[Fence] {
        if writes { &self.users } else { self.writer.as_slice() }
    }
}

impl Handles {
    pub(super) fn object(&mut self, handle: u32) -> Result<&mut Object> {
        self.objects.get(handle).ok_or(Errno::NOENT)
    }
}

impl File {
    pub(crate) fn pages_at(&self, offset: u64, size: u64) -> Result<Arc<Pages>> {
        let mut handles = self.handles.lock();
        let handle = *handles.offsets.get(&offset).ok_or(Errno::INVAL)?;
        let pages = &handles.object(handle)?.pages;
        require((1..=pages.size()).contains(&size), Errno::INVAL)?;
        Ok(pages.clone())
    }

    fn allocate(&self, size: &mut u64) -> Result<u32> {
        *size = size
            .checked_next_multiple_of(PAGE_SIZE)
            .filter(|&size| size > 0)
            .ok_or(Errno::INVAL)?;
        require(*size <= MAX_SIZE, Errno::TOOBIG)?;
        let object = Object::new(Pages::allocate(*size, self.sharing)?);
        Ok(self.handles.lock().objects.insert(object))
    }

    pub(super) fn create(&self, _: User, create: &mut GemCreate) -> Result<()> {
        self.allocate(&mut create.size).map(|handle| create.handle = handle)
    }

    pub(super) fn create_extended(&self, user: User, create: &mut GemCreateExt) -> Result<()> {
        // The one flag is for local memory, and the one region is system memory.
        require(create.flags == 0, Errno::INVAL)?;
        user.extensions(create.extensions, |name, address| {
            require(name == i915::EXTENSION_MEMORY_REGIONS, Errno::INVAL)?;
            let placement: RegionsExtension = user.read(address)?;
            require(placement.pad == 0 && placement.num_regions == 1, Errno::INVAL)?;
            let ClassInstance { class, instance } = user.read(placement.regions)?;
            require((class, instance) == (i915::MEMORY_CLASS_SYSTEM, 0), Errno::INVAL)
        })?;
        self.allocate(&mut create.size).map(|handle| create.handle = handle)
    }

    pub(super) fn userptr(&self, _: User, userptr: &mut GemUserptr) -> Result<()> {
        let GemUserptr { user_ptr, user_size, flags, .. } = *userptr;
        let refused = i915::USERPTR_READ_ONLY | i915::USERPTR_UNSYNCHRONIZED;
        require(flags & !(refused | i915::USERPTR_PROBE) == 0, Errno::INVAL)?;
        require(user_size <= MAX_SIZE, Errno::TOOBIG)?;
        require(user_size > 0 && (user_ptr | user_size).is_multiple_of(PAGE_SIZE), Errno::INVAL)?;
        require(user_ptr.saturating_add(user_size) <= ADDRESS_LIMIT, Errno::FAULT)?;
        // Read-only pages do not work in Gen12's page tables.
        require(flags & refused == 0, Errno::NODEV)?;
        let pages = Pages::of_user(user_ptr, user_size);
        if flags & i915::USERPTR_PROBE != 0 {
            pages.probe()?;
        }
        userptr.handle = self.handles.lock().objects.insert(Object::new(pages));
        Ok(())
    }

    pub(super) fn close(&self, _: User, close: &mut GemClose) -> Result<()> {
        let mut handles = self.handles.lock();
        let object = handles.objects.remove(close.handle).ok_or(Errno::INVAL)?;
        object.offset.map(|offset| handles.offsets.remove(&offset));
        // Unmapping a large object takes a while.
        drop(handles);
        Ok(())
    }

    pub(super) fn mmap_offset(&self, _: User, map: &mut GemMmapOffset) -> Result<()> {
        require(map.extensions == 0 && map.flags <= i915::MMAP_FIXED, Errno::INVAL)?;
        let handles = &mut *self.handles.lock();
        let object = handles.objects.get(map.handle).ok_or(Errno::NOENT)?;
        require(!object.pages.is_user() && map.flags != i915::MMAP_FIXED, Errno::NODEV)?;
        if map.flags == i915::MMAP_GTT && object.tiling != i915::TILING_NONE {
            tracing::warn!("mapping a tiled object through the aperture is not implemented");
            return Err(Errno::NODEV);
        }
        map.offset = *object.offset.get_or_insert_with(|| {
            let offset = handles.next_offset;
            handles.next_offset += object.pages.size();
            handles.offsets.insert(offset, map.handle);
            offset
        });
        Ok(())
    }

    pub(super) fn set_domain(&self, _: User, set: &mut GemSetDomain) -> Result<()> {
        let GemSetDomain { handle, read_domains, write_domain } = *set;
        let cpu_domains = i915::DOMAIN_CPU | i915::DOMAIN_GTT | i915::DOMAIN_WC;
        require(read_domains & !cpu_domains == 0, Errno::INVAL)?;
        require(write_domain == 0 || write_domain == read_domains, Errno::INVAL)?;
        if read_domains == 0 {
            return Ok(());
        }
        let pages = self.handles.lock().object(handle)?.pages.clone();
        self.wait_for_object(handle, write_domain != 0, None)?;
        pages.pin()
    }

    pub(super) fn set_tiling(&self, _: User, set: &mut GemSetTiling) -> Result<()> {
        let mut handles = self.handles.lock();
        let object = handles.object(set.handle)?;
        require(!object.pages.is_user(), Errno::NXIO)?;
        let fits = |tile_width| {
            (1..=MAX_TILED_STRIDE).contains(&set.stride) && set.stride.is_multiple_of(tile_width)
        };
        match set.tiling_mode {
            i915::TILING_NONE => set.stride = 0,
            i915::TILING_X if fits(512) => {}
            i915::TILING_Y if fits(128) => {}
            _ => return Err(Errno::INVAL),
        }
        (object.tiling, set.swizzle_mode) = (set.tiling_mode, 0);
        Ok(())
    }

    pub(super) fn get_tiling(&self, _: User, get: &mut GemGetTiling) -> Result<()> {
        let tiling_mode = self.handles.lock().object(get.handle)?.tiling;
        *get = GemGetTiling { handle: get.handle, tiling_mode, ..GemGetTiling::default() };
        Ok(())
    }

    /// The high half has a bit for each engine class that reads, the low half the writer's class
    /// plus one.
    pub(super) fn busy(&self, _: User, busy: &mut GemBusy) -> Result<()> {
        let mut handles = self.handles.lock();
        let object = handles.object(busy.handle)?;
        let is_busy = |fences: &[Fence]| u32::from(!fences.iter().all(Fence::is_signaled));
        busy.busy = is_busy(&object.users) << 16 | is_busy(object.writer.as_slice());
        Ok(())
    }

    pub(super) fn wait(&self, _: User, wait: &mut GemWait) -> Result<()> {
        require(wait.flags == 0, Errno::INVAL)?;
        let timeout = u64::try_from(wait.timeout_ns).ok().map(Duration::from_nanos);
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let result = self.wait_for_object(wait.bo_handle, true, deadline);
        if let Some(deadline) = deadline {
            wait.timeout_ns = deadline.saturating_duration_since(Instant::now()).as_nanos() as i64;
        }
        result
    }

    fn wait_for_object(&self, handle: u32, writes: bool, deadline: Option<Instant>) -> Result<()> {
        let fences = self.handles.lock().object(handle)?.conflicts(writes).to_vec();
        self.scheduler.wait_until(deadline, || fences.iter().all(Fence::is_signaled).then_some(()))
    }
}
