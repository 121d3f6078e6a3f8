//! GPU addresses.

use std::fmt;
use std::ops::Add;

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
