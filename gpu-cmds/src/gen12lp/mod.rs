//! Gen12LP: Tiger Lake, Rocket Lake, Alder Lake, Raptor Lake and DG1.
//!
//! Where [`xe_hpg`](crate::xe_hpg) only adds fields to a structure, they are declared here too.

mod media;
mod mi;
mod pipeline;
pub mod registers;
mod sampler;
mod surface;

pub use media::*;
pub use mi::*;
pub use pipeline::*;
pub use sampler::*;
pub use surface::*;

use crate::declare::{command_set, enumerations};

enumerations! {
    /// A memory object control state: an index into the kernel driver's table of cache policies,
    /// shifted left by one. The table differs between GPUs, so it prints as a number.
    Mocs {}
}

/// Entries of the integrated GPUs' table.
impl Mocs {
    /// Write-back in L3 and the last-level cache.
    pub const CACHED: Self = Self(2 << 1);
    /// Not cached.
    pub const UNCACHED: Self = Self(3 << 1);
    /// Cached in the last-level cache alone, which the CPU shares.
    pub const LLC_ONLY: Self = Self(5 << 1);
    /// As `CACHED`, and in the data port's L1 too.
    pub const CACHED_L1: Self = Self(48 << 1);
}

command_set! {
    opcode: opcode,
    length: length,
    MiNoop,
    MiUserInterrupt,
    MiArbCheck,
    MiArbOnOff,
    MiBatchBufferEnd,
    MiBatchBufferStart,
    MiMath,
    MiSemaphoreWait,
    MiStoreDword,
    MiStoreQword,
    MiLoadRegisterImm,
    MiLoadRegisterMem,
    MiLoadRegisterReg,
    MiStoreRegisterMem,
    MiCopyMemMem,
    MiAtomic,
    MiFlushDw,
    MiReportPerfCount,
    PipeControl,
    PipelineSelect,
    StateBaseAddress,
    StateComputeMode,
    StateSip,
    GpgpuCsrBaseAddress,
    BindingTablePoolAlloc,
    MediaVfeState,
    MediaCurbeLoad,
    MediaInterfaceDescriptorLoad,
    MediaStateFlush,
    GpgpuWalker,
}

const TYPE_MI: u32 = 0;
const TYPE_BLITTER: u32 = 2;
const TYPE_PIPELINE: u32 = 3;
const MI_OPCODE: u32 = 0xff80_0000;
const STORE_QWORD: u32 = 1 << 21;

pub(crate) const fn opcode(header: u32) -> u32 {
    match header >> 29 {
        TYPE_MI if header >> 23 == MiStoreDword::HEADER >> 23 => header & (MI_OPCODE | STORE_QWORD),
        TYPE_MI => header & MI_OPCODE,
        TYPE_BLITTER => header & 0xffc0_0000,
        _ => header & 0xffff_0000,
    }
}

fn length(header: u32) -> usize {
    let length_bits = match (header >> 29, header >> 23, header >> 27 & 3) {
        (TYPE_MI, ..0x10, _) | (TYPE_PIPELINE, _, 1) => return 1,
        (TYPE_MI, 0x20, _) => 0x3ff,
        (TYPE_MI, 0x26 | 0x28, _) => 0x3f,
        (TYPE_PIPELINE, _, 2) if opcode(header) != opcode(GpgpuWalker::HEADER) => 0xffff,
        (TYPE_MI | TYPE_BLITTER | TYPE_PIPELINE, ..) => 0xff,
        _ => return 1,
    };
    (header & length_bits) as usize + 2
}
