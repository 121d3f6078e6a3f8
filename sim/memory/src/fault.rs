//! What stops a simulated GPU.

use crate::Access;

/// Why the simulated GPU stopped a submission.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// An access touched an address that no resident buffer covers, or wrote a read-only one.
    #[error("page fault: {access} of {size} bytes at GPU address {address:#x}")]
    Page {
        /// The first address of the access.
        address: u64,
        /// Its size in bytes.
        size: u64,
        /// Its direction.
        access: Access,
    },
    /// A command, instruction or message that hardware has and the simulator lacks.
    #[error("not implemented: {0}")]
    Unsupported(String),
    /// A command, instruction or message that hardware does not define.
    #[error("invalid: {0}")]
    Invalid(String),
    /// The work was stopped from outside, by a time limit or a reset.
    #[error("cancelled")]
    Cancelled,
}
