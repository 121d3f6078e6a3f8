//! The most that a binary may claim. More is refused with [`Error::Limit`](crate::Error::Limit).
//!
//! Tables of sections, symbols, relocations and tokens have no limit of their own: each entry must be
//! present in the input, so the time and memory that they take are proportional to its length.

/// Kernels in a program.
pub const KERNELS: usize = 1 << 20;
/// Arguments of a kernel.
pub const ARGS: u32 = 4096;
/// Arguments of a kernel of which the binary says nothing, although a later one has an index.
pub const UNDESCRIBED_ARGS: usize = 128;
/// Bytes of a kernel's cross-thread payload, and of a by-value argument.
pub const PAYLOAD_SIZE: u32 = 1 << 16;
/// Entries of a binding table.
pub const BINDING_TABLE_ENTRIES: u32 = 256;
/// Samplers of a kernel.
pub const SAMPLERS: u32 = 128;
/// Registers of a hardware thread.
pub const REGISTERS: u32 = 1024;
/// Bytes of shared local, scratch or private memory.
pub const KERNEL_MEMORY: u32 = 1 << 30;
/// Bytes of a data segment, with its zero-initialised part.
pub const SEGMENT_SIZE: u64 = 1 << 36;
/// Bytes of `.ze_info` that describe one kernel.
pub const KERNEL_METADATA_SIZE: usize = 4 << 20;
/// Levels of nesting in `.ze_info`.
pub const NESTING: usize = 16;
/// How many times the length of an ELF file its names may add up to. Names can share their bytes.
pub const NAME_EXPANSION: usize = 16;
/// Members of a fat archive.
pub const ARCHIVE_MEMBERS: usize = 4096;
/// Rows of a line table.
pub const LINE_ROWS: usize = 1 << 22;
/// Bytes of all the paths that a line table names.
pub const SOURCE_PATHS_SIZE: usize = 16 << 20;
