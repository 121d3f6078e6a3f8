//! How far the surface of a pointer argument reaches past the end of its buffer.
//!
//! Programs load whole vectors across that end, and ignore the surplus. An element that is only
//! partly in its surface reads as zero, so surfaces are longer than buffers. But a longer surface
//! also lets stray writes through, which matters where other data follows.

use gpu_binfmt::{Arg, ArgKind, BufferKind};
use gpu_mem::Memory;

use crate::allocation;

/// The widest element of a load at an address that is not a multiple of its size.
const UNALIGNED_ELEMENT: usize = 4;
/// The types whose vectors never start inside such an element, and so need no slack.
const WIDE_TYPES: [&str; 6] = ["int", "uint", "long", "ulong", "float", "double"];

/// The slack of `arg` where what follows its buffer is not padding, but in use.
pub(super) fn before_neighbours(arg: &Arg<'_>) -> usize {
    let (ArgKind::Buffer(buffer), false) = (&arg.kind, allocation::has_exact_bounds()) else {
        return 0;
    };
    let info = arg.info.as_ref();
    if buffer.kind == BufferKind::Constant || info.is_some_and(|info| info.has_qualifier("const")) {
        return Memory::SLACK;
    }
    let element = info.map(|info| info.type_name.trim_end_matches(|c: char| !c.is_alphabetic()));
    if element.is_some_and(|name| WIDE_TYPES.contains(&name)) { 0 } else { UNALIGNED_ELEMENT }
}
