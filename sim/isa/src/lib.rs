//! Decode and print the machine code of Intel's execution units.

#![forbid(unsafe_code)]

mod instruction;
mod opcode;
mod operand;

pub use instruction::{
    Branch, Condition, Descriptor, Detail, Flag, Instruction, MathFunction, Pipe, Predicate,
    PredicateControl, Scoreboard, SendMessage, SharedFunction, SyncFunction, TokenUse,
};
pub use opcode::Opcode;
pub use operand::{
    Destination, Immediate, Location, Region, Register, RegisterSource, Source, Type,
};

/// The GPUs that share one instruction encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Tiger Lake, Rocket Lake, Alder Lake, Raptor Lake and DG1.
    Gen12Lp,
}

impl Family {
    /// The size of a general register in bytes.
    pub fn register_size(self) -> usize {
        match self {
            Family::Gen12Lp => 32,
        }
    }
}

/// Why bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The code ends within the instruction.
    #[error("the code ends {available} bytes into an instruction")]
    Truncated {
        /// How many bytes there were.
        available: usize,
    },
    /// A field has a value that the family does not define.
    #[error("reserved {field} {value:#x}")]
    Reserved {
        /// The field's name.
        field: &'static str,
        /// Its value.
        value: u32,
    },
}

/// Decodes the instruction at the start of `bytes`.
pub fn decode(_family: Family, bytes: &[u8]) -> Result<Instruction, DecodeError> {
    Err(DecodeError::Truncated { available: bytes.len() })
}
