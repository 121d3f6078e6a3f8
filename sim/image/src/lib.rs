//! The simulated sampler and the typed and media messages.

mod format;
mod lanes;
mod media;
mod registers;
mod sampler;
mod surface;
mod typed;

use sim_memory::{Access, AddressSpace, Fault};

const DATA_PORT_MESSAGE_TYPE: (u32, u32) = (18, 14);

/// The shared function that a message goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// The sampler.
    Sampler,
    /// Data port 1: typed reads, writes and atomics, and media blocks.
    DataPort1,
}

/// One `send` that addresses an image.
#[derive(Debug)]
pub struct Message<'a> {
    /// Where it goes.
    pub unit: Unit,
    /// The message descriptor.
    pub descriptor: u32,
    /// The instruction's execution size.
    pub lanes: u32,
    /// The enabled lanes, with the instruction's first channel in bit 0.
    pub mask: u32,
    /// The registers of both sources, one after the other.
    pub payload: &'a [u8],
    /// The GPU address of the surface state that the descriptor selects.
    pub surface_state: u64,
    /// Whether that state is read as Xe-HPG reads it, with Tile 4 and alignments in bytes.
    pub xe_hpg: bool,
    /// The GPU address that sampler state and border colour pointers are relative to.
    pub dynamic_state_base: u64,
    /// The thread's sampler state pointer, for messages without a header.
    pub sampler_state_pointer: u32,
}

impl Message<'_> {
    /// Whether it only empties the sampler's cache, and so has no image.
    pub fn is_flush(&self) -> bool {
        self.unit == Unit::Sampler && sampler::is_flush(self.descriptor)
    }

    /// What it does to its image.
    pub fn access(&self) -> Access {
        match (self.unit, registers::field(self.descriptor, DATA_PORT_MESSAGE_TYPE)) {
            (Unit::DataPort1, 0x6 | 0xa | 0xd) => Access::Write,
            _ => Access::Read,
        }
    }
}

/// Carries out a message. `response` holds the destination registers' contents, and keeps them in
/// disabled lanes.
pub fn execute(
    message: &Message<'_>,
    memory: &AddressSpace,
    response: &mut [u8],
) -> Result<(), Fault> {
    match (message.unit, registers::field(message.descriptor, DATA_PORT_MESSAGE_TYPE)) {
        (Unit::Sampler, _) => sampler::execute(message, memory, response),
        (Unit::DataPort1, 0x4) => media::read(message, memory, response),
        (Unit::DataPort1, 0x5) => typed::read(message, memory, response),
        (Unit::DataPort1, 0x6) => typed::atomic(message, memory, response),
        (Unit::DataPort1, 0xa) => media::write(message, memory),
        (Unit::DataPort1, 0xd) => typed::write(message, memory),
        (Unit::DataPort1, _) => Err(message.unsupported()),
    }
}
