//! Bound buffers, and the list of those that a batch uses.

use crate::address::GpuAddress;
use crate::uapi::i915::{self, ExecObject};

/// A buffer at its place in an address space. It means nothing once the buffer is dropped.
///
/// Only [`AddressSpace::bind`](crate::AddressSpace::bind) makes one, so it cannot name a made-up object:
///
/// ```compile_fail,E0451
/// let forged = gpu_kmd::Binding { handle: 1, address: Default::default(), size: 4096 };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub(crate) handle: u32,
    pub(crate) address: GpuAddress,
    pub(crate) size: u64,
}

impl Binding {
    /// The GPU address of the buffer's first byte.
    #[inline]
    pub fn address(&self) -> GpuAddress {
        self.address
    }

    /// The buffer's size in bytes.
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

    /// Whether the list has no bindings.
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
