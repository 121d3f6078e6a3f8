//! The layout of the GPU address space, which is the same on every device.

use std::sync::atomic::AtomicIsize;

use gpu_kmd::{AddressSpace, GpuAddress};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;
use rustix::mm::{self, MapFlags, ProtFlags};

use crate::{Error, Result};

/// Blocks start at multiples of the largest page size that device memory needs.
pub(crate) const GRANULE: usize = 64 << 10;

const UPPER_HALF: u64 = 1 << 47;
const WINDOW: u64 = 1 << 32;
/// The addresses that are taken from the CPU for a GPU that has no upper half.
const RESERVATION: usize = 256 << 30;

/// One of a [`Memory`](crate::Memory)'s devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub(crate) usize);

impl DeviceId {
    /// Its position among the devices that the `Memory` was made for.
    pub fn index(self) -> usize {
        self.0
    }
}

/// What memory is for, which decides its GPU address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Heap {
    /// What kernels read and write.
    Data,
    /// Batches, state and fences, which are kept where a kernel that overruns its buffer does not reach.
    State,
    /// Machine code: within 4 GiB of [`Memory::code_base`](crate::Memory::code_base), and followed by room for instruction prefetch.
    Code,
    /// Memory whose GPU address is its CPU address.
    Shared,
}

impl Heap {
    pub(crate) const COUNT: usize = 4;

    /// The bytes past an allocation's end that the GPU may fetch.
    pub(crate) fn padding(self) -> usize {
        if self == Self::Code { 512 } else { 0 }
    }
}

/// A range of the CPU's addresses that holds no memory, so that no shared allocation lands there.
struct Reservation(usize);

impl Reservation {
    fn new() -> Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: a new mapping at an address of the kernel's choice touches nothing else.
        let start = unsafe {
            mm::mmap_anonymous(std::ptr::null_mut(), RESERVATION, ProtFlags::empty(), flags)
        };
        Ok(Self(start.map_err(|_| Error::OutOfAddresses(RESERVATION))?.expose_provenance()))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and is never accessed.
        if let Err(error) = unsafe { mm::munmap(self.0 as *mut _, RESERVATION) } {
            tracing::debug!(%error, "addresses were not given back");
        }
    }
}

/// The devices' address spaces, and the ranges that are free in all of them.
pub(crate) struct Spaces {
    spaces: Vec<AddressSpace>,
    /// The bytes that blocks may still take. Mapping more would succeed, and end the process when touched.
    budget: AtomicIsize,
    /// The same for the local memory of each device.
    local_budgets: Vec<AtomicIsize>,
    code: Mutex<RangeAllocator<u64>>,
    data: Mutex<RangeAllocator<u64>>,
    pub(crate) code_base: GpuAddress,
    _reservation: Option<Reservation>,
}

impl Spaces {
    pub(crate) fn new(devices: &[gpu_kmd::Device]) -> Result<Self> {
        // i915 gives DG1 only 47 bits, and Intel's own branch of it does the same to all of Gen12LP.
        let is_narrow =
            devices.iter().any(|device| device.info().address_space_size < 2 * UPPER_HALF);
        let reservation = is_narrow.then(Reservation::new).transpose()?;
        let (start, end) = match reservation {
            Some(Reservation(start)) => {
                ((start as u64).next_multiple_of(WINDOW), (start + RESERVATION) as u64)
            }
            // The top is the kernel's.
            None => (UPPER_HALF, 2 * UPPER_HALF - WINDOW),
        };
        // Offset 0 is never used, so that no function is at a null pointer.
        let free =
            |start: u64, end: u64| Mutex::new(RangeAllocator::new(start + GRANULE as u64..end));
        let local_budget = |device: &gpu_kmd::Device| {
            AtomicIsize::new(
                device.info().local_memory.map_or(0, |local| local.size as isize / 8 * 7),
            )
        };
        let memory = rustix::system::sysinfo();
        Ok(Self {
            spaces: devices
                .iter()
                .map(gpu_kmd::Device::create_address_space)
                .collect::<Result<_, _>>()?,
            budget: AtomicIsize::new(memory.totalram as isize * memory.mem_unit as isize / 8 * 7),
            local_budgets: devices.iter().map(local_budget).collect(),
            code: free(start, start + WINDOW),
            data: free(start + WINDOW, end),
            code_base: GpuAddress::new(start),
            _reservation: reservation,
        })
    }

    /// What is left of each of these devices' local memory or, if there are none, of the host's.
    pub(crate) fn budgets_of(&self, holders: &[DeviceId]) -> impl Iterator<Item = &AtomicIsize> {
        let local = holders.iter().map(|device| &self.local_budgets[device.0]);
        local.chain(holders.is_empty().then_some(&self.budget))
    }

    pub(crate) fn len(&self) -> usize {
        self.spaces.len()
    }

    pub(crate) fn of(&self, device: DeviceId) -> &AddressSpace {
        &self.spaces[device.0]
    }

    /// Chooses the GPU address of the `size` bytes at `host`, which take whole `granule`s.
    pub(crate) fn reserve(
        &self,
        heap: Heap,
        host: *mut u8,
        size: usize,
        granule: usize,
    ) -> Result<GpuAddress> {
        let Some(free) = self.free_ranges(heap) else {
            return Ok(GpuAddress::new(host.addr() as u64));
        };
        let range = free.lock().allocate_range_aligned(footprint(size, granule), granule as u64);
        Ok(GpuAddress::new(range.map_err(|_| Error::OutOfAddresses(size))?.start))
    }

    pub(crate) fn release(&self, heap: Heap, address: GpuAddress, size: usize, granule: usize) {
        if let Some(free) = self.free_ranges(heap) {
            free.lock().free_range(address.get()..address.get() + footprint(size, granule));
        }
    }

    fn free_ranges(&self, heap: Heap) -> Option<&Mutex<RangeAllocator<u64>>> {
        match heap {
            Heap::Data | Heap::State => Some(&self.data),
            Heap::Code => Some(&self.code),
            Heap::Shared => None,
        }
    }
}

/// An unmapped gap follows each block, so that an overrun does not land in the next.
fn footprint(size: usize, granule: usize) -> u64 {
    (size.div_ceil(granule) as u64 + 1).saturating_mul(granule as u64)
}
