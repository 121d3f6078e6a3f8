//! Decode and print the machine code of Intel's execution units.
//!
//! Each layout of instructions has one folder, and all decode to the same [`Instruction`].

#![forbid(unsafe_code)]

mod bits;
mod decode;
mod error;
mod gen12;
mod instruction;
mod opcode;
mod operand;
mod print;

pub use decode::{decode, instructions};
pub use error::DecodeError;
pub use instruction::{
    Branch, Condition, Descriptor, Detail, Flag, Instruction, MathFunction, Pipe, Predicate,
    PredicateControl, Scoreboard, SendMessage, SharedFunction, SyncFunction, TokenUse,
};
pub use opcode::Opcode;
pub use operand::{
    Destination, Immediate, Location, Region, Register, RegisterSource, Source, Type,
};
