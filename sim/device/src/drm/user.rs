//! The caller's memory.

use std::ptr;

use gpu_kmd::uapi::i915::Extension;
use rustix::io::{Errno, Result};
use zerocopy::FromBytes;

use super::require;
use crate::memory::PAGE_SIZE;

/// Where the x86-64 address space of a process ends.
pub(super) const ADDRESS_LIMIT: u64 = 1 << 47;
/// The kernel's limit, which ends a chain that loops.
const MAX_EXTENSIONS: usize = 512;

/// Leave to follow the pointers of one ioctl.
#[derive(Clone, Copy)]
pub(crate) struct User(());

impl User {
    /// # Safety
    /// Each pointer that is followed with it must be null, or valid for that access.
    pub(crate) unsafe fn new() -> Self {
        Self(())
    }

    fn pointer(address: u64, size: usize) -> Result<*mut u8> {
        let in_range = address >= PAGE_SIZE && address.saturating_add(size as u64) <= ADDRESS_LIMIT;
        require(in_range || size == 0, Errno::FAULT)?;
        Ok(ptr::with_exposed_provenance_mut(address as usize))
    }

    /// Reads up to `size` bytes of a `T`. The rest of it is zero.
    pub(super) fn read_part<T: FromBytes>(self, address: u64, size: usize) -> Result<T> {
        let (mut value, size) = (T::new_zeroed(), size.min(size_of::<T>()));
        // SAFETY: the caller of the ioctl vouches for the source, and any bytes are a valid `T`.
        unsafe { Self::pointer(address, size)?.copy_to((&raw mut value).cast(), size) };
        Ok(value)
    }

    /// Writes up to `size` bytes of `value`.
    pub(super) fn write_part<T: ?Sized>(self, address: u64, value: &T, size: usize) -> Result<()> {
        let size = size.min(size_of_val(value));
        // SAFETY: the caller of the ioctl vouches for the destination.
        unsafe { Self::pointer(address, size)?.copy_from(ptr::from_ref(value).cast(), size) };
        Ok(())
    }

    pub(super) fn read<T: FromBytes>(self, address: u64) -> Result<T> {
        self.read_part(address, usize::MAX)
    }

    pub(super) fn write<T: ?Sized>(self, address: u64, value: &T) -> Result<()> {
        self.write_part(address, value, usize::MAX)
    }

    pub(super) fn array<T: FromBytes>(
        self,
        address: u64,
        count: u64,
    ) -> impl Iterator<Item = Result<T>> {
        (0..count).map(move |index| self.read(address.wrapping_add(index * size_of::<T>() as u64)))
    }

    /// Calls `visit` with the name and address of each `i915_user_extension` in a chain.
    pub(super) fn extensions(
        self,
        mut address: u64,
        mut visit: impl FnMut(u32, u64) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..=MAX_EXTENSIONS {
            if address == 0 {
                return Ok(());
            }
            let extension: Extension = self.read(address)?;
            require(extension.flags == 0 && extension.rsvd == [0; 4], Errno::INVAL)?;
            visit(extension.name, address)?;
            address = extension.next_extension;
        }
        Err(Errno::TOOBIG)
    }
}
