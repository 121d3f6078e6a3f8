//! The pieces of a file that a program keeps as they are, to decode on demand or to write again.

use crate::span::Span;
use crate::target::Target;

/// A kernel's description, still encoded.
#[derive(Debug, Clone)]
pub(crate) enum Metadata<'a> {
    None,
    Zebin(ZebinKernel<'a>),
    Patchtokens(PatchtokensKernel<'a>),
}

/// The parts of a zebin that describe one kernel.
#[derive(Debug, Clone)]
pub(crate) struct ZebinKernel<'a> {
    /// The kernel's item of `kernels`.
    pub entry: Text<'a>,
    /// The kernel's item of `kernels_misc_info`.
    pub declarations: Option<Text<'a>>,
    pub gtpin_info: Option<&'a [u8]>,
    /// Whether the format's version has `spill_size`, so that its absence means 0.
    pub states_spill_size: bool,
}

/// The parts of a patchtokens program that describe one kernel.
#[derive(Debug, Clone)]
pub(crate) struct PatchtokensKernel<'a> {
    pub offset: usize,
    pub version: u32,
    pub checksum: u32,
    /// All that follows the header.
    pub checked_bytes: &'a [u8],
    pub dynamic_heap: Span<'a>,
    pub surface_heap: Span<'a>,
    pub tokens: Span<'a>,
    pub debug_elf: Span<'a>,
    pub debug_isa_map: &'a [u8],
}

/// What only the writer needs of a zebin.
#[derive(Debug, Clone, Default)]
pub(crate) struct ZebinExtras<'a> {
    /// The section of notes, and the target that it names.
    pub notes: Option<(&'a [u8], Target)>,
    pub abi_version: Option<u8>,
    pub unknown_keys: Vec<Text<'a>>,
}

/// Whole lines of `.ze_info` that are a YAML document by themselves.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Text<'a> {
    pub text: &'a str,
    pub offset: usize,
}
