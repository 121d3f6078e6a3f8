//! Splits a batch buffer into commands.

use std::fmt;
use std::marker::PhantomData;

use crate::Layout;

/// The commands of one GPU family.
pub trait CommandSet: Sized {
    /// Each command's header and layout.
    const LAYOUTS: &'static [(u32, &'static Layout)];

    /// The length in dwords, at least 1, of the command that starts with `header`.
    fn length(header: u32) -> usize;

    /// Decodes one command, if it is known.
    fn decode(dwords: &[u32]) -> Option<Self>;

    /// This command's layout.
    fn layout(&self) -> &'static Layout;
}

/// One command of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded<'a, C> {
    /// Its offset in the input, in bytes.
    pub offset: usize,
    /// All of its dwords. Those of a variable-length command go on after its declared fields.
    pub dwords: &'a [u32],
    /// Its fields, if it is known.
    pub command: Option<C>,
}

impl<C: CommandSet> fmt::Display for Decoded<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = self.command.as_ref().map(C::layout);
        match layout {
            Some(layout) => layout.print(self.dwords).fmt(f)?,
            None => f.write_str("UNKNOWN")?,
        }
        let mut rest = self.dwords.iter().skip(layout.map_or(0, |layout| layout.length));
        rest.try_for_each(|dword| write!(f, " {dword:#010x}"))
    }
}

/// A command that runs past the end of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Truncated {
    /// Its offset in the input, in bytes.
    pub offset: usize,
    /// Its first dword.
    pub header: u32,
}

impl fmt::Display for Truncated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, header } = self;
        write!(f, "the command {header:#010x} at offset {offset:#x} runs past the end of the batch")
    }
}

impl std::error::Error for Truncated {}

/// Iterates over all the commands in a run of dwords, without following jumps.
#[derive(Clone, Debug)]
pub struct Decoder<'a, C> {
    rest: &'a [u32],
    offset: usize,
    family: PhantomData<C>,
}

impl<'a, C> Decoder<'a, C> {
    /// A decoder at the start of `batch`.
    pub fn new(batch: &'a [u32]) -> Self {
        Self { rest: batch, offset: 0, family: PhantomData }
    }
}

impl<'a, C: CommandSet> Iterator for Decoder<'a, C> {
    type Item = Result<Decoded<'a, C>, Truncated>;

    fn next(&mut self) -> Option<Self::Item> {
        let (header, offset) = (*self.rest.first()?, self.offset);
        let Some((dwords, rest)) = self.rest.split_at_checked(C::length(header)) else {
            self.rest = &[];
            return Some(Err(Truncated { offset, header }));
        };
        self.rest = rest;
        self.offset += size_of_val(dwords);
        Some(Ok(Decoded { offset, dwords, command: C::decode(dwords) }))
    }
}
