//! Segments, and the symbols and relocations that tie them together.

/// A part of a program that gets an address of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// The code at this index of [`Program::code`](crate::Program::code). A kernel's index is that of its code.
    Code(usize),
    /// Program-scope constants.
    Constants,
    /// Program-scope variables.
    Globals,
    /// Printf strings. Kernels only pass their addresses on, so they need not be in device memory.
    Strings,
    /// The section at this index of [`Program::sections`](crate::Program::sections).
    Section(usize),
}

/// The contents of a data segment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Data<'a> {
    /// The initialised part, before relocation.
    pub bytes: &'a [u8],
    /// How many zero bytes follow it.
    pub zeroed: u64,
}

impl Data<'_> {
    /// The whole size in bytes.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeroed
    }
}

/// An ELF section that has no other place in the model, such as DWARF.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section<'a> {
    /// The name.
    pub name: &'a str,
    /// The ELF section type.
    pub section_type: u32,
    /// The contents, before relocation.
    pub bytes: &'a [u8],
    /// Where they are in the input.
    pub offset: usize,
}

/// A named place in a segment, or a name that the program wants an address for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// The name.
    pub name: &'a str,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether it is visible outside the program.
    pub exported: bool,
    /// Where it is; `None` if the program does not define it.
    pub segment: Option<Segment>,
    /// The symbol's offset in the segment.
    pub offset: u64,
    /// The symbol's size in bytes.
    pub size: u64,
}

/// What a [`Symbol`] names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A variable or constant.
    Variable,
    /// A function or kernel.
    Function,
    /// A label, the start of a segment, or something undefined.
    Other,
}

/// A place that holds an address once the program is loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// The segment to patch.
    pub segment: Segment,
    /// Where in it.
    pub offset: u64,
    /// What to store.
    pub kind: RelocationKind,
    /// An index into [`Program::symbols`](crate::Program::symbols); `None` stands for address 0.
    pub symbol: Option<usize>,
    /// What to add to the symbol's address. With `None`, data holds it in place and code has none.
    pub addend: Option<i64>,
}

/// What a [`Relocation`] stores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationKind {
    /// All 64 bits of an address.
    Address,
    /// The low 32 bits of the address.
    Low32,
    /// The high 32 bits of the address.
    High32,
    /// The low 16 bits of the address.
    Low16,
    /// The 32-bit offset of the per-thread payload from the cross-thread one.
    PerThreadOffset,
    /// A 32-bit value that the loader supplies under the symbol's name.
    Immediate32,
    /// A type that this crate cannot apply.
    Other(u32),
}

impl RelocationKind {
    const CODES: [(u32, Self); 6] = [
        (1, Self::Address),
        (2, Self::Low32),
        (3, Self::High32),
        (4, Self::PerThreadOffset),
        (5, Self::Immediate32),
        (7, Self::Low16),
    ];

    pub(crate) fn from_code(code: u32) -> Self {
        Self::CODES.iter().find(|entry| entry.0 == code).map_or(Self::Other(code), |entry| entry.1)
    }

    /// The ELF relocation type.
    pub fn code(self) -> u32 {
        match self {
            Self::Other(code) => code,
            known => Self::CODES.iter().find(|entry| entry.1 == known).map_or(0, |entry| entry.0),
        }
    }

    /// How many bytes it stores.
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Address => 8,
            Self::Low32 | Self::High32 | Self::PerThreadOffset | Self::Immediate32 => 4,
            Self::Low16 => 2,
            Self::Other(_) => 0,
        }
    }
}
