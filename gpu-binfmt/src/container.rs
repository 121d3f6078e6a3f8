//! Tells formats apart by their headers.

use std::fmt;

use crate::span::Span;
use crate::{elf, patchtokens};

/// The outermost format of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// A zebin.
    Zebin,
    /// Bare patchtokens.
    Patchtokens,
    /// The ELF file in which OpenCL wraps patchtokens, SPIR-V and debug data.
    OpenClElf,
    /// An `ar` archive of binaries for several GPUs.
    Archive,
}

impl Container {
    /// The format that the header of `bytes` announces.
    pub fn detect(bytes: &[u8]) -> Option<Self> {
        if bytes.starts_with(&object::archive::MAGIC) {
            return Some(Self::Archive);
        }
        if bytes.starts_with(&patchtokens::MAGIC) {
            return Some(Self::Patchtokens);
        }
        let word = Span::new(bytes).word(4).filter(|_| bytes.starts_with(&object::elf::ELFMAG))?;
        let (file_type, machine) = (word as u16, (word >> 16) as u16);
        let relocatable_for_no_machine = (file_type, machine) == (object::elf::ET_REL.0, 0);
        if elf::OPENCL_TYPES.contains(&file_type) {
            Some(Self::OpenClElf)
        } else if machine == elf::EM_INTELGT
            || elf::LEGACY_ZEBIN_TYPES.contains(&file_type)
            || relocatable_for_no_machine
        {
            Some(Self::Zebin)
        } else {
            None
        }
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Zebin => "zebin",
            Self::Patchtokens => "patchtokens",
            Self::OpenClElf => "OpenCL ELF",
            Self::Archive => "fat archive",
        })
    }
}
