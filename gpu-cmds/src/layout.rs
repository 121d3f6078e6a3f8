//! Where a structure's fields lie, and how they print.

use std::fmt;

/// A command or state structure.
pub trait Structure: Copy + Default {
    /// Its encoded form, `[u32; N]`.
    type Dwords: AsRef<[u32]> + Copy;

    /// Its name, size and fields.
    const LAYOUT: &'static Layout;

    /// Its dwords, as the GPU reads them.
    fn to_dwords(&self) -> Self::Dwords;

    /// Reads the fields from `dwords`. Dwords that are missing read as zero.
    fn from_dwords(dwords: &[u32]) -> Self;
}

/// The declaration of a command or state structure.
#[derive(Debug)]
#[non_exhaustive]
pub struct Layout {
    /// The name in Intel's manuals.
    pub name: &'static str,
    /// The encoded length in dwords.
    pub length: usize,
    /// The fields, apart from a command's opcode and length.
    pub fields: &'static [Field],
}

impl Layout {
    /// Shows `dwords` as this structure: its name, then each field that is not zero.
    pub fn print<'a>(&'a self, dwords: &'a [u32]) -> Printed<'a> {
        Printed { layout: self, dwords }
    }
}

/// A range of bits, which may run on into the next dword.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The name of the Rust field.
    pub name: &'static str,
    /// The dword that the bit numbers count from.
    pub dword: usize,
    /// The highest bit.
    pub high: u32,
    /// The lowest bit.
    pub low: u32,
    /// Whether it is an address or offset: its value is not shifted, so its low bits are zero.
    pub is_address: bool,
    /// The names of its values, if it is an enumeration.
    pub values: &'static [(u64, &'static str)],
}

impl Field {
    #[inline(always)]
    const fn mask(&self) -> u64 {
        (u64::MAX >> (63 - self.high)) & (u64::MAX << self.low)
    }

    #[inline(always)]
    const fn shift(&self) -> u32 {
        if self.is_address { 0 } else { self.low }
    }

    /// The field's value. Dwords that are missing read as zero.
    #[inline(always)]
    pub fn read(&self, dwords: &[u32]) -> u64 {
        let dword = |index: usize| u64::from(dwords.get(index).copied().unwrap_or(0));
        ((dword(self.dword) | dword(self.dword + 1) << 32) & self.mask()) >> self.shift()
    }

    /// Stores the field's value in bits that are still zero.
    #[inline(always)]
    pub(crate) fn write(&self, dwords: &mut [u32], value: u64) {
        debug_assert!(self.holds(value), "{value:#x} does not fit the field {}", self.name);
        let bits = (value << self.shift()) & self.mask();
        dwords[self.dword] |= bits as u32;
        if self.high >= 32 {
            dwords[self.dword + 1] |= (bits >> 32) as u32;
        }
    }

    #[inline(always)]
    fn holds(&self, value: u64) -> bool {
        // A 48-bit address field drops the sign extension of a canonical address.
        let sign_extension = if self.is_address && self.high == 47 { 0xffff << 48 } else { 0 };
        value & !(self.mask() >> self.shift() | sign_extension) == 0
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, value: u64) -> fmt::Result {
        match self.values.iter().find(|(known, _)| *known == value) {
            Some((_, name)) => write!(f, " {}={name}", self.name),
            None if self.high == self.low => write!(f, " {}", self.name),
            None if self.is_address || value > 0xffff => write!(f, " {}={value:#x}", self.name),
            None => write!(f, " {}={value}", self.name),
        }
    }
}

/// The result of [`Layout::print`].
#[derive(Clone, Copy, Debug)]
pub struct Printed<'a> {
    layout: &'a Layout,
    dwords: &'a [u32],
}

impl fmt::Display for Printed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.layout.name)?;
        self.layout.fields.iter().try_for_each(|field| match field.read(self.dwords) {
            0 => Ok(()),
            value => field.print(f, value),
        })
    }
}

/// A type that a field can have.
pub(crate) trait Value: Copy {
    const NAMES: &'static [(u64, &'static str)] = &[];

    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

impl Value for bool {
    #[inline(always)]
    fn to_bits(self) -> u64 {
        self.into()
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

impl Value for u32 {
    #[inline(always)]
    fn to_bits(self) -> u64 {
        self.into()
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        bits as u32
    }
}

impl Value for u64 {
    #[inline(always)]
    fn to_bits(self) -> u64 {
        self
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        bits
    }
}
