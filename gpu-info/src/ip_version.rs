//! The version numbers of Intel's graphics IP.

use core::fmt;
use core::num::ParseIntError;
use core::str::FromStr;

/// The version of a GPU's graphics IP, such as 12.55.8.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IpVersion {
    /// The architecture.
    pub major: u16,
    /// The chip within it.
    pub minor: u8,
    /// The chip's stepping.
    pub revision: u8,
}

impl IpVersion {
    /// Reads the 32 bits in which Intel's tools and binaries hold a version.
    pub const fn unpack(bits: u32) -> Self {
        Self {
            major: (bits >> 22) as u16,
            minor: (bits >> 14) as u8,
            revision: (bits & 0x3f) as u8,
        }
    }

    /// Those 32 bits: 12.0.0 is `12 << 22`.
    pub const fn pack(self) -> u32 {
        (self.major as u32) << 22 | (self.minor as u32) << 14 | (self.revision & 0x3f) as u32
    }
}

impl fmt::Display for IpVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.revision)
    }
}

impl FromStr for IpVersion {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, '.');
        let mut next = || parts.next().unwrap_or_default();
        Ok(Self { major: next().parse()?, minor: next().parse()?, revision: next().parse()? })
    }
}
