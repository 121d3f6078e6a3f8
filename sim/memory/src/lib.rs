//! A simulated GPU's address space, and its faults.
//!
//! Every access that the simulated GPU makes is translated here, so that a stray address is a
//! [`Fault`] and never touches the host's memory.

mod access;
mod fault;
mod space;

pub use access::Access;
pub use fault::Fault;
pub use space::{ADDRESS_MASK, AddressSpace, Binding, Bindings};
