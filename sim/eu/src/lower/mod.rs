//! Lowers machine code to the IR. All that is particular to a GPU family ends here.

mod builder;
mod control;
mod data_port;
mod flags;
mod float;
mod flow;
mod integer;
mod math;
mod operand;
mod send;
mod statement;

use std::ops::Range;

pub(crate) use float::ROUNDING_SHIFT;
pub(crate) use flow::Code;
use sim_ir::{Block, End, Routine, Stop};

/// The bytes in a general register.
pub(crate) const REGISTER_SIZE: u16 = 32;
/// The bytes in all of a thread's general registers.
pub(crate) const REGISTER_FILE_SIZE: u16 = 128 * REGISTER_SIZE;

/// What is known when a routine starts, and is built into its lowered form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Start {
    /// The instruction pointer.
    pub(crate) ip: u32,
    /// The first dword of the control register.
    pub(crate) control: u32,
    /// The channels that the thread was dispatched with.
    pub(crate) simd_size: u8,
    /// Whether all of them are enabled.
    pub(crate) full: bool,
}

/// The routine at `start`, and the instruction pointers of the code that it depends on. What cannot
/// be lowered becomes a fault for the thread that reaches it.
pub(crate) fn lower(code: &Code<'_>, start: Start) -> (Routine, Vec<Range<u32>>) {
    let refuse = |stop: Stop| Routine {
        blocks: vec![Block { end: End::Stop(stop), ..Block::default() }],
        channels: start.simd_size,
        waiting_masks: 0..0,
    };
    match flow::Graph::new(code, start.ip) {
        Ok(graph) => (control::lower_graph(&graph, start).unwrap_or_else(refuse), graph.extents()),
        Err(stop) => (refuse(stop), Vec::new()),
    }
}
