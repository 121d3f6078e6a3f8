//! The commands of all families together.

use crate::common::header::command_set;
use crate::common::*;
use crate::gen12lp::{
    GpgpuWalker, MediaCurbeLoad, MediaInterfaceDescriptorLoad, MediaStateFlush, MediaVfeState,
};
use crate::xe_hpg::{BlockCopy, CfeState, ComputeWalker, FastColorFill};

command_set! {
    /// A command of any family, for tools that read every GPU's batches. No two opcodes clash.
    AnyCommand {
        walkers: [GpgpuWalker, ComputeWalker],
        others: [
            MediaVfeState, MediaCurbeLoad, MediaInterfaceDescriptorLoad, MediaStateFlush, CfeState,
            BlockCopy, FastColorFill,
        ],
    }
}
