//! Shared virtual memory and unified shared memory: allocations with one address on host and device.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use gpu_mem::{Allocation, Heap};
use parking_lot::RwLock;

use super::Placement;
use crate::dispatch::Resource;
use crate::error::{Error, Result, require};
use crate::{Context, Device, HostPtr, MemFlags};

/// The size of OpenCL's largest type, `long16`.
const DEFAULT_ALIGNMENT: usize = 128;
const MAX_ALIGNMENT: usize = 64 << 10;

/// The types of `cl_intel_unified_shared_memory`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UsmKind {
    /// Lives on the host; devices may access it.
    Host,
    /// Belongs to one device.
    Device,
    /// Host and device both access it.
    Shared,
}

/// An SVM or USM allocation, or a program's global variables.
pub struct SharedAllocation {
    allocation: Arc<Allocation>,
    placement: Placement,
    size: usize,
    usm_kind: Option<UsmKind>,
    device: Option<&'static Device>,
    flags: u64,
}

impl SharedAllocation {
    /// Its first byte.
    pub fn base(&self) -> HostPtr {
        HostPtr::of(&self.allocation)
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Its type, unless it is SVM.
    pub fn usm_kind(&self) -> Option<UsmKind> {
        self.usm_kind
    }

    /// The device that it was allocated for.
    pub fn device(&self) -> Option<&'static Device> {
        self.device
    }

    /// The flags that it was allocated with.
    pub fn flags(&self) -> u64 {
        self.flags
    }

    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        &self.allocation
    }

    pub(crate) fn placement(&self) -> &Placement {
        &self.placement
    }

    /// Checks that the `size` bytes at `address`, which is inside it, all are.
    pub(crate) fn check_bounds(&self, address: usize, size: usize) -> Result<()> {
        require(size <= self.size - (address - self.base().address()), Error::InvalidValue)
    }
}

impl Resource for SharedAllocation {
    fn make_resident(&self, residency: &mut gpu_mem::Residency) -> Result<()> {
        // Indirect access takes in the allocations of all devices.
        if self.placement.is_within_reach_of(residency.device()) {
            residency.insert(&self.allocation)?;
        }
        Ok(())
    }
}

/// A context's shared allocations, by address.
#[derive(Default)]
pub(crate) struct SharedAllocations(RwLock<BTreeMap<usize, Arc<SharedAllocation>>>);

impl SharedAllocations {
    fn insert(&self, shared: SharedAllocation) -> HostPtr {
        let base = shared.base();
        self.0.write().insert(base.address(), Arc::new(shared));
        base
    }

    /// The allocation that `address` points into, or just past the end of.
    pub(crate) fn around(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        let allocations = self.0.read();
        let (base, shared) = allocations.range(..=address).next_back()?;
        (address - base <= shared.size).then(|| shared.clone())
    }

    pub(crate) fn for_each(&self, visit: impl FnMut(&Arc<SharedAllocation>)) {
        self.0.read().values().for_each(visit);
    }
}

impl Context {
    /// Allocates coarse-grained shared virtual memory. An `alignment` of 0 suits every OpenCL type.
    pub fn svm_alloc(&self, flags: MemFlags, size: usize, alignment: usize) -> Result<HostPtr> {
        flags.validate()?;
        require(
            (MemFlags::KERNEL_ACCESS | MemFlags::ALLOW_UNRESTRICTED_SIZE).contains(flags),
            Error::InvalidValue,
        )?;
        self.allocate_shared(None, None, flags.bits(), size, alignment)
    }

    /// Allocates unified shared memory. An `alignment` of 0 suits every OpenCL type.
    pub fn usm_alloc(
        &self,
        kind: UsmKind,
        device: Option<&'static Device>,
        flags: u64,
        size: usize,
        alignment: usize,
    ) -> Result<HostPtr> {
        let valid_device =
            device.map_or(kind != UsmKind::Device, |device| self.devices().contains(&device));
        require(valid_device, Error::InvalidDevice)?;
        self.allocate_shared(Some(kind), device, flags, size, alignment)
    }

    fn allocate_shared(
        &self,
        usm_kind: Option<UsmKind>,
        device: Option<&'static Device>,
        flags: u64,
        size: usize,
        alignment: usize,
    ) -> Result<HostPtr> {
        let alignment = if alignment == 0 { DEFAULT_ALIGNMENT } else { alignment };
        crate::helpers::check_process()?;
        require(alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT, Error::InvalidValue)?;
        require((1..=self.max_alloc_size()).contains(&size), Error::InvalidBufferSize)?;
        let allocate = |size| self.memory().allocate_aligned(size, alignment, Heap::Shared);
        let owner = device.filter(|_| usm_kind == Some(UsmKind::Device));
        let (allocation, placement) =
            match Placement::allocate_local(owner.as_slice(), size, Heap::Shared) {
                Some(local) => local,
                None => (
                    crate::observe::allocate(size, allocate).map_err(|_| Error::OutOfResources)?,
                    Placement::Host,
                ),
            };
        Ok(self.shared.insert(SharedAllocation {
            allocation,
            placement,
            size,
            usm_kind,
            device,
            flags,
        }))
    }

    /// Lets USM calls and pointer arguments reach `allocation`, from [`Heap::Shared`], until it is freed.
    pub(crate) fn share(&self, allocation: Arc<Allocation>, device: &Device) -> HostPtr {
        let (size, device) =
            (allocation.size(), self.devices().iter().copied().find(|known| *known == device));
        let (usm_kind, placement) = (Some(UsmKind::Device), Placement::Host);
        self.shared.insert(SharedAllocation {
            allocation,
            placement,
            size,
            usm_kind,
            device,
            flags: 0,
        })
    }

    /// Frees the allocation that starts at `address`. Commands that already use it keep it until they
    /// end, and with `blocking` this waits for them.
    pub fn free_shared(&self, address: usize, blocking: bool) -> Result<()> {
        crate::helpers::check_process()?;
        let shared = self.shared.0.write().remove(&address).ok_or(Error::InvalidValue)?;
        let users: Weak<_> = Arc::downgrade(&shared);
        drop(shared);
        let mut pause = Duration::from_micros(50);
        while blocking && users.strong_count() > 0 && self.hasten_queues() {
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(10));
        }
        Ok(())
    }

    /// The SVM or USM allocation that `address` points into.
    pub fn find_shared(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        self.shared.around(address).filter(|shared| address - shared.base().address() < shared.size)
    }
}
