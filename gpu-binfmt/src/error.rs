use std::fmt::Display;

/// The result of every fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a binary could not be read, relocated or written.
///
/// Offsets count from the start of the bytes that were passed to the parser.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are in none of the formats that this crate reads.
    #[error("not an Intel GPU binary: the header at offset 0x0 is that of {found}")]
    UnknownFormat {
        /// What the bytes look like instead.
        found: &'static str,
    },
    /// A structure is cut short or contradicts itself.
    #[error("{structure} at offset {offset:#x}: {problem}")]
    Malformed {
        /// The structure that is at fault.
        structure: &'static str,
        /// Where it is.
        offset: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// A size, count or depth exceeds one of the [`limits`](crate::limits).
    #[error("{structure} at offset {offset:#x}: {value} exceeds the limit of {limit}")]
    Limit {
        /// What is too large.
        structure: &'static str,
        /// Where it is claimed.
        offset: usize,
        /// The claim.
        value: u64,
        /// The most that is accepted.
        limit: u64,
    },
    /// The caller named a kernel or segment that the program does not have.
    #[error("the program has no {0}")]
    NotFound(String),
    /// A relocation needs a symbol that has no address.
    #[error("relocation at offset {offset:#x} of {segment}: unresolved symbol `{symbol}`")]
    Unresolved {
        /// The symbol's name.
        symbol: String,
        /// The name of the segment that refers to it.
        segment: String,
        /// Where in that segment.
        offset: u64,
    },
    /// The request is well-formed, but the format or this crate cannot express it.
    #[error("{0}")]
    Unsupported(String),
}

/// A structure and its place in the input, from which errors are made.
#[derive(Debug, Clone, Copy)]
pub(crate) struct At(pub &'static str, pub usize);

impl At {
    pub(crate) fn malformed(self, problem: impl Display) -> Error {
        Error::Malformed { structure: self.0, offset: self.1, problem: problem.to_string() }
    }

    /// Passes `value` on if it is at most `limit`.
    pub(crate) fn at_most<T: Copy + TryInto<u64>>(self, value: T, limit: T) -> Result<T> {
        let wide = |number: T| number.try_into().unwrap_or(u64::MAX);
        if wide(value) <= wide(limit) {
            return Ok(value);
        }
        Err(Error::Limit {
            structure: self.0,
            offset: self.1,
            value: wide(value),
            limit: wide(limit),
        })
    }
}
