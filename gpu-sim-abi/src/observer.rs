//! The C interface by which a tool watches the kernels that a simulator library runs.

use std::ffi::CStr;

/// The version of [`Observer`] and of what it is given. Any change to them takes a new number.
pub const VERSION: u32 = 1;

/// The symbol of the library's [`EntryPoint`].
pub const ENTRY_POINT: &CStr = c"gpu_shim_observe";

/// Has all of the library's GPUs report to `observer`, before any has run a kernel. It is false if
/// the library lacks that version, or has an observer already.
pub type EntryPoint = unsafe extern "C" fn(version: u32, observer: *const Observer) -> bool;

/// [`Observer::label_index`] for a kernel whose launches have no label.
pub const NO_LABEL: u8 = u8::MAX;

/// A tool's functions, which any thread may call at any time. Addresses are 48-bit GPU addresses.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Observer {
    /// Whether to call `bounds` and `mistake`.
    pub checks: bool,
    /// Whether to fill in a walk's counts.
    pub counts: bool,
    /// The entry of a kernel's binding table whose address is [`Walker::label`].
    pub label_index: extern "C" fn(kernel: u64) -> u8,
    /// Whether kernels may use an address. If so, it stores the first and the end of those around
    /// it that they may use too.
    pub bounds: extern "C" fn(address: u64, bounds: &mut [u64; 2]) -> bool,
    /// Is told of a mistake. The kernel then goes on, or faults, as it would have anyway.
    pub mistake: extern "C" fn(&Mistake),
    /// Is told of each walker, before the command that follows it runs.
    pub walked: extern "C" fn(&Walk),
}

/// Which walker is meant.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Walker {
    /// The address of its kernel.
    pub kernel: u64,
    /// What tells it from others of that kernel, or zero.
    pub label: u64,
}

/// What a work-item did wrong.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    /// It read what it may not.
    Read,
    /// It wrote what it may not.
    Write,
    /// It did not come to a barrier at which others of its group wait.
    MissedBarrier,
}

/// What [`Mistake::address`] counts from.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The start of the address space.
    Flat,
    /// The buffer at [`Mistake::surface`] in the binding table.
    Surface,
    /// The start of shared local memory.
    Local,
}

/// A mistake, and where it was made.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Mistake {
    /// In which walker.
    pub walker: Walker,
    /// What it was.
    pub deed: Deed,
    /// What an access was relative to.
    pub space: Space,
    /// Its entry of the binding table.
    pub surface: u8,
    /// Its bytes.
    pub size: u8,
    /// Its address.
    pub address: u64,
    /// The address of the instruction.
    pub instruction: u64,
    /// The work-group.
    pub group: [u32; 3],
    /// The channel, counted through all threads of the group.
    pub channel: u32,
    /// The instruction served its whole thread, of which `channel` is the first.
    pub by_thread: bool,
}

/// A walker that has just ended.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    /// Which.
    pub walker: Walker,
    /// Whether the work-group with id zero was one of its own.
    pub has_first_group: bool,
    /// The channels of a thread.
    pub simd_size: u32,
    /// How long it took.
    pub nanoseconds: u64,
    /// The instructions of all its threads.
    pub instructions: u64,
    /// The enabled channels, summed over those instructions.
    pub channels: u64,
    /// The bytes that it read from buffers and scratch space.
    pub bytes_read: u64,
    /// The bytes that it wrote to them.
    pub bytes_written: u64,
}
