//! The layout of the GPU address space, which is the same on every device.

use std::sync::atomic::AtomicIsize;

use gpu_kmd::{AddressSpace, GpuAddress};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;

use crate::{Error, Result};

/// Blocks start at multiples of the largest page size that device memory needs.
pub(crate) const GRANULE: usize = 64 << 10;

const UPPER_HALF: u64 = 1 << 47;
const WINDOW: u64 = 1 << 32;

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
    /// Machine code: within 4 GiB of the heap's base, and followed by room for instruction prefetch.
    Code,
    /// Memory whose GPU address is its CPU address.
    Shared,
}

impl Heap {
    pub(crate) const COUNT: usize = 4;

    /// The lowest address of the heap. That of [`Heap::Code`] is the Instruction Base Address.
    pub const fn base(self) -> GpuAddress {
        GpuAddress::new(match self {
            Self::Shared => 0,
            Self::Code => UPPER_HALF,
            Self::Data | Self::State => UPPER_HALF + WINDOW,
        })
    }

    /// The bytes past an allocation's end that the GPU may fetch.
    pub(crate) fn padding(self) -> usize {
        if self == Self::Code { 512 } else { 0 }
    }
}

/// The devices' address spaces, and the ranges that are free in all of them.
pub(crate) struct Spaces {
    spaces: Vec<AddressSpace>,
    /// The bytes that blocks may still take. Mapping more would succeed, and end the process when touched.
    pub(crate) budget: AtomicIsize,
    code: Mutex<RangeAllocator<u64>>,
    data: Mutex<RangeAllocator<u64>>,
}

impl Spaces {
    pub(crate) fn new(devices: &[gpu_kmd::Device]) -> Result<Self> {
        // Offset 0 is never used, so that no function is at a null pointer. The top is the kernel's.
        let free = |heap: Heap, end: u64| {
            Mutex::new(RangeAllocator::new(heap.base().get() + GRANULE as u64..end))
        };
        let memory = rustix::system::sysinfo();
        Ok(Self {
            spaces: devices
                .iter()
                .map(gpu_kmd::Device::create_address_space)
                .collect::<Result<_, _>>()?,
            budget: AtomicIsize::new(memory.totalram as isize * memory.mem_unit as isize / 8 * 7),
            code: free(Heap::Code, Heap::Data.base().get()),
            data: free(Heap::Data, 2 * UPPER_HALF - WINDOW),
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.spaces.len()
    }

    pub(crate) fn of(&self, device: DeviceId) -> &AddressSpace {
        &self.spaces[device.0]
    }

    /// Chooses the GPU address of the `size` bytes at `host`.
    pub(crate) fn reserve(&self, heap: Heap, host: *mut u8, size: usize) -> Result<GpuAddress> {
        let Some(free) = self.free_ranges(heap) else {
            return Ok(GpuAddress::new(host.addr() as u64));
        };
        let range =
            free.lock().allocate_range(footprint(size)).map_err(|_| Error::OutOfAddresses(size))?;
        Ok(GpuAddress::new(range.start))
    }

    pub(crate) fn release(&self, heap: Heap, address: GpuAddress, size: usize) {
        if let Some(free) = self.free_ranges(heap) {
            free.lock().free_range(address.get()..address.get() + footprint(size));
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
fn footprint(size: usize) -> u64 {
    (size.div_ceil(GRANULE) as u64 + 1).saturating_mul(GRANULE as u64)
}
