//! The vector IR that the simulator interprets or compiles.
//!
//! Nothing here knows a GPU family. A [`Routine`] is a graph of blocks that work on one thread's
//! [`state`], a flat array of bytes that holds its registers and masks. [`Value`]s are temporaries:
//! they never outlive their block, and their slots are reused within it.

#![forbid(unsafe_code)]

pub mod abi;
mod arithmetic;
mod message;
mod op;
mod routine;
pub mod state;

pub use arithmetic::{BinaryOp, Comparison, FloatOp, Rounding, UnaryOp};
pub use message::{Access, AtomicOp, ImageMessage, SCRATCH_THREAD_SHIFT, Space};
pub use op::{GROUP, Inst, Kind, MAX_LANES, MAX_VALUES, Op, Region, Value, lane_bits};
pub use routine::{Block, BlockId, End, Origin, Routine, Stop};
