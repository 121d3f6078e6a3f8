//! Bytes that remember their place in the input. Every read is checked here.

use crate::error::{At, Result};

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span<'a> {
    pub bytes: &'a [u8],
    pub offset: usize,
}

impl<'a> Span<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    pub(crate) fn at(self, structure: &'static str) -> At {
        At(structure, self.offset)
    }

    /// The `size` bytes from `start` on.
    pub(crate) fn slice(self, structure: &'static str, start: u64, size: u64) -> Result<Self> {
        let available = self.bytes.len() as u64;
        let offset = self.offset.saturating_add(usize::try_from(start).unwrap_or(usize::MAX));
        if start > available || size > available - start {
            let left = available.saturating_sub(start);
            return Err(
                At(structure, offset).malformed(format!("needs {size} bytes, but {left} are left"))
            );
        }
        Ok(Self { bytes: &self.bytes[start as usize..][..size as usize], offset })
    }

    /// Splits off the first `size` bytes.
    pub(crate) fn take(&mut self, structure: &'static str, size: impl Into<u64>) -> Result<Self> {
        let head = self.slice(structure, 0, size.into())?;
        *self =
            Self { bytes: &self.bytes[head.bytes.len()..], offset: self.offset + head.bytes.len() };
        Ok(head)
    }

    /// Splits off a structure of `N` little-endian words.
    pub(crate) fn words<const N: usize>(&mut self, structure: &'static str) -> Result<[u32; N]> {
        let head = self.take(structure, 4 * N as u64)?;
        Ok(std::array::from_fn(|index| head.word(index).unwrap_or_default()))
    }

    pub(crate) fn word(self, index: usize) -> Option<u32> {
        self.bytes.as_chunks().0.get(index).copied().map(u32::from_le_bytes)
    }

    /// The bytes before the first zero byte.
    pub(crate) fn c_bytes(self) -> &'a [u8] {
        &self.bytes[..memchr::memchr(0, self.bytes).unwrap_or(self.bytes.len())]
    }

    /// The text before the first zero byte.
    pub(crate) fn c_str(self, structure: &'static str) -> Result<&'a str> {
        str::from_utf8(self.c_bytes()).map_err(|error| {
            At(structure, self.offset + error.valid_up_to()).malformed("is not UTF-8")
        })
    }
}

/// Two words of a structure that hold one number.
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
