//! Operations that leave the execution unit.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Value;

/// What an address is relative to, and what lies beyond its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// The buffer at this index of the binding table. Past its end, reads are zero and writes are
    /// dropped.
    Surface(u8),
    /// The group's shared local memory, bounded like a surface. Addresses have 16 bits.
    Local,
    /// The general state base address.
    General,
    /// Nothing: a 64-bit GPU address.
    Flat,
    /// The buffer whose state lies the address's high half past the bindless surface state base.
    Bindless,
    /// One hardware thread's share of a scratch surface. The address's high half has the thread's
    /// number from [`SCRATCH_THREAD_SHIFT`] up, and below it the index of the surface's state.
    Scratch,
}

/// The lowest bit of the thread's number in the high half of a [`Space::Scratch`] address.
pub const SCRATCH_THREAD_SHIFT: u32 = 20;

/// The memory that the lanes of a message touch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// What the addresses mean.
    pub space: Space,
    /// The low half of each lane's address.
    pub low: Value,
    /// The high half, in the spaces that have one.
    pub high: Option<Value>,
    /// The address is a scalar, and each lane's element follows the one before.
    pub consecutive: bool,
    /// The size of an element in bytes.
    pub size: u8,
    /// Where each of a lane's elements lies, in ascending bytes from its address.
    pub components: Vec<u8>,
    /// A scalar with a bit for each lane that takes part.
    pub enabled: Value,
    /// The channel of lane 0, if only channels in the execution mask take part.
    pub channel: Option<u8>,
    /// Which [`Window`](crate::abi::Window) remembers the translation.
    pub window: u16,
}

impl Access {
    /// The values that it reads.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        [Some(self.enabled), Some(self.low), self.high].into_iter().flatten()
    }

    /// The bytes from a lane's address to the end of its last element.
    pub fn span(&self) -> u32 {
        u32::from(self.components.last().copied().unwrap_or(0)) + u32::from(self.size)
    }
}

/// What an atomic operation leaves in memory, from the old value and operands `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub enum AtomicOp {
    Add,
    /// `a - old`.
    ReverseSubtract,
    And,
    Or,
    Xor,
    Exchange,
    Min,
    Max,
    MinSigned,
    MaxSigned,
    /// `b` if the old value equals `a`.
    CompareExchange,
    FloatAdd,
    FloatMin,
    FloatMax,
    /// `b` if the old value equals `a` as a float.
    FloatCompareExchange,
}

/// A message to the sampler or to a typed surface.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageMessage {
    /// Whether it goes to the sampler rather than to a data port.
    pub sampler: bool,
    /// The scalar message descriptor.
    pub descriptor: Value,
    /// The scalar offset of its surface's state in the bindless heap, if the descriptor does not
    /// select one.
    pub bindless: Option<Value>,
    /// A scalar with a bit for each lane that takes part.
    pub enabled: Value,
    /// The bytes of the state that it sends.
    pub payloads: [Range<u16>; 2],
    /// The bytes of the state that the response updates.
    pub response: Range<u16>,
}
