//! GPU address spaces, and the buffers in them.

use std::fmt;
use std::ops::Add;

use crate::device::log_failed_release;
use crate::uapi::i915::{self, ExecObject};
use crate::{Buffer, Device, Result};

/// A 48-bit address in a GPU address space.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuAddress(u64);

impl GpuAddress {
    /// The address with the low 48 bits of `address`.
    #[inline]
    pub const fn new(address: u64) -> Self {
        Self(address & ((1 << 48) - 1))
    }

    /// Its 48 bits.
    #[inline]
    pub const fn get(self) -> u64 {
        self.0
    }

    /// Its canonical form, with bit 47 repeated above, as kernels and 64-bit fields take it.
    #[inline]
    pub const fn canonical(self) -> u64 {
        ((self.0 << 16) as i64 >> 16) as u64
    }
}

impl Add<u64> for GpuAddress {
    type Output = Self;

    #[inline]
    fn add(self, offset: u64) -> Self {
        Self::new(self.0.wrapping_add(offset))
    }
}

impl fmt::Debug for GpuAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// A set of page tables, which contexts can share.
#[derive(Debug)]
pub struct AddressSpace {
    pub(crate) device: Device,
    pub(crate) id: u32,
}

impl Device {
    /// Creates an empty address space.
    pub fn create_address_space(&self) -> Result<AddressSpace> {
        let id = self.driver().create_address_space(self.node())?;
        Ok(AddressSpace { device: self.clone(), id })
    }
}

impl AddressSpace {
    /// The GPU that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Places all of `buffer` at `address`, which is aligned to a page.
    pub fn bind(&self, buffer: &Buffer, address: GpuAddress) -> Result<Binding> {
        let binding = Binding { handle: buffer.backing.handle(), address, size: buffer.size() };
        self.device.driver().bind(self.device.node(), self.id, binding, buffer.backing)?;
        Ok(binding)
    }

    /// Frees a binding's addresses. Call it once no batch uses them, before the buffer is dropped.
    pub fn unbind(&self, binding: Binding) -> Result<()> {
        self.device.driver().unbind(self.device.node(), self.id, binding)
    }
}

impl Drop for AddressSpace {
    fn drop(&mut self) {
        log_failed_release(self.device.driver().destroy_address_space(self.device.node(), self.id));
    }
}

/// A buffer at its place in an address space. It means nothing once the buffer is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub(crate) handle: u32,
    address: GpuAddress,
    size: u64,
}

impl Binding {
    /// Its first address.
    #[inline]
    pub fn address(&self) -> GpuAddress {
        self.address
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.size
    }
}

/// The bindings that a batch uses, each at most once, in the order in which they were pushed.
#[derive(Clone, Debug, Default)]
pub struct Residency {
    pub(crate) objects: Vec<ExecObject>,
}

impl Residency {
    /// An empty list.
    pub const fn new() -> Self {
        Self { objects: Vec::new() }
    }

    /// The number of bindings.
    #[inline]
    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// Adds a binding that is not in the list.
    #[inline]
    pub fn push(&mut self, binding: Binding) {
        self.objects.push(ExecObject {
            handle: binding.handle,
            offset: binding.address.canonical(),
            flags: i915::OBJECT_PINNED | i915::OBJECT_48_BIT_ADDRESS | i915::OBJECT_ASYNC,
            ..ExecObject::default()
        });
    }

    /// Finds a binding's index, by a linear search.
    #[inline]
    pub fn position(&self, binding: Binding) -> Option<usize> {
        self.objects.iter().position(|object| object.offset == binding.address.canonical())
    }

    /// Removes the binding at `index`, and moves the last one there.
    ///
    /// # Panics
    /// If `index` is not in the list.
    #[inline]
    pub fn swap_remove(&mut self, index: usize) {
        self.objects.swap_remove(index);
    }

    /// Keeps the first `length` bindings, and the list's memory.
    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.objects.truncate(length);
    }

    /// Removes all bindings, and keeps the list's memory.
    #[inline]
    pub fn clear(&mut self) {
        self.objects.clear();
    }
}
