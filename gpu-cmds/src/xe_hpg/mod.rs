//! Xe-HPG: DG2, sold as Arc A-series. It has [`gen12lp`]'s commands and state, with a compute
//! pipeline in place of the media one.

mod blitter;
mod compute;
mod tile;

pub use blitter::*;
pub use compute::*;
pub use tile::Tile;

use crate::gen12lp::{self, Mocs, SurfaceAlignment, TileMode, opcode};
use crate::{CommandSet, Layout, Structure};

/// The cache policy that is write-back in L3.
pub const MOCS_CACHED: Mocs = Mocs(3 << 1);
/// The cache policy under which a write goes on to memory.
pub const MOCS_UNCACHED: Mocs = Mocs(1 << 1);
/// What Gen12LP's Y-major mode means here: [`Tile::TILE_4`].
pub const TILE_4: TileMode = TileMode::Y_MAJOR;
/// What Gen12LP's W-major mode means here: [`Tile::tile_64`].
pub const TILE_64: TileMode = TileMode::W_MAJOR;
/// The horizontal alignment of 128 bytes, which linear surfaces must have.
pub const ALIGN_128_BYTES: SurfaceAlignment = SurfaceAlignment(3);

macro_rules! additions {
    ($($name:ident),*) => {
        /// Any command of this family or of Gen12LP, whose opcodes never clash.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Command {
            /// One that Gen12LP has.
            Gen12Lp(gen12lp::Command),
            $(
                #[doc = concat!("See [`", stringify!($name), "`].")]
                $name($name),
            )*
        }

        impl CommandSet for Command {
            /// Only those that this family adds.
            const LAYOUTS: &'static [(u32, &'static Layout)] = &[$(($name::HEADER, $name::LAYOUT)),*];

            #[inline]
            fn length(header: u32) -> usize {
                match opcode(header) == opcode(ComputeWalker::HEADER) {
                    true => (header & 0xff) as usize + 2,
                    false => gen12lp::Command::length(header),
                }
            }

            fn decode(dwords: &[u32]) -> Option<Self> {
                match opcode(*dwords.first()?) {
                    $(code if code == opcode($name::HEADER) => Some(Self::$name($name::decode(dwords))),)*
                    _ => gen12lp::Command::decode(dwords).map(Self::Gen12Lp),
                }
            }

            fn layout(&self) -> &'static Layout {
                match self {
                    Self::Gen12Lp(command) => command.layout(),
                    $(Self::$name(_) => $name::LAYOUT,)*
                }
            }
        }
    };
}

additions!(CfeState, ComputeWalker, BlockCopy, FastColorFill);
