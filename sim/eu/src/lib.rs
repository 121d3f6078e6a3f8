//! Runs the machine code of Intel's execution units.
//!
//! A kernel is decoded and lowered to `sim-ir` once. The interpreter starts on it at once, and when
//! it has done enough work, `ferrule-jit` compiles it in the background. Both keep a thread's
//! registers in the same form, so the compiled code takes over at the next thread or barrier.

mod dispatch;
mod engine;
mod footprint;
mod interpret;
mod jit;
mod launch;
mod lower;
mod observe;
mod ports;
mod repetition;
mod surfaces;
mod thread;

pub use dispatch::Dispatch;
pub use engine::Engine;
pub use footprint::{Bytes, Footprint};
pub use jit::{JitMode, JitSettings};
pub use launch::{Launch, Progress, ThreadFault, Worker};
pub use observe::{Deed, Mistake, Observer, Target, Walk, Walker, observe};
pub use sim_isa::Family;
