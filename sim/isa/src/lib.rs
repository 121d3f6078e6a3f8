//! Decode and print the machine code of Intel's execution units.

#![forbid(unsafe_code)]

mod bits;
mod instruction;
mod opcode;
mod operand;
mod print;
mod xe;

pub use instruction::{
    Branch, Condition, Descriptor, Detail, Flag, Instruction, MathFunction, Pipe, Predicate,
    PredicateControl, Scoreboard, SendMessage, SharedFunction, SyncFunction, TokenUse,
};
pub use opcode::Opcode;
pub use operand::{
    Destination, Immediate, Location, Region, Register, RegisterSource, Source, Type,
};

/// The GPUs that share one instruction encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Tiger Lake, Rocket Lake, Alder Lake, Raptor Lake and DG1.
    #[default]
    Gen12Lp,
    /// DG2 (Arc A-series) and Meteor Lake.
    XeHpg,
}

impl Family {
    /// The size of a general register in bytes.
    pub fn register_size(self) -> usize {
        match self {
            Family::Gen12Lp | Family::XeHpg => 32,
        }
    }

    /// Whether the length of a message's second payload stands outside the extended descriptor.
    fn has_separate_payload_length(self) -> bool {
        self != Family::Gen12Lp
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
pub fn decode(family: Family, bytes: &[u8]) -> Result<Instruction, DecodeError> {
    let length = encoded_length(bytes);
    let encoded = bytes.get(..length).ok_or(DecodeError::Truncated { available: bytes.len() })?;
    let mut word = [0; 16];
    word[..length].copy_from_slice(encoded);
    let encoding = match family {
        Family::Gen12Lp => &xe::GEN12LP,
        Family::XeHpg => &xe::XE_HPG,
    };
    encoding.decode(family, bits::Word(u128::from_le_bytes(word)), length as u8)
}

/// Decodes all of `code`, giving each instruction's offset, and going on after an error.
pub fn instructions(
    family: Family,
    code: &[u8],
) -> impl Iterator<Item = (usize, Result<Instruction, DecodeError>)> + '_ {
    std::iter::successors(Some(0), |&offset| Some(offset + encoded_length(code.get(offset..)?)))
        .take_while(|&offset| offset < code.len())
        .map(move |offset| (offset, decode(family, &code[offset..])))
}

/// Every family marks a compacted instruction with bit 29.
fn encoded_length(bytes: &[u8]) -> usize {
    if bytes.get(3).is_some_and(|byte| byte & 0x20 != 0) { 8 } else { 16 }
}
