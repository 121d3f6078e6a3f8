//! Xe-HPG: DG2, sold as Arc A-series. It has all of [`common`](crate::common), a compute pipeline
//! and a copy engine.

mod blitter;
mod compute;
mod tile;

pub use blitter::*;
pub use compute::*;
pub use tile::Tile;

use crate::common::header::command_set;
pub use crate::common::*;

command_set! {
    /// Any command of Xe-HPG.
    Command { walkers: [ComputeWalker], others: [CfeState, BlockCopy, FastColorFill] }
}

/// The cache policy that is write-back in L3.
pub const MOCS_CACHED: Mocs = Mocs(3 << 1);
/// The cache policy under which a write goes on to memory.
pub const MOCS_UNCACHED: Mocs = Mocs(1 << 1);
/// The tile mode of [`Tile::TILE_4`].
pub const TILE_4: TileMode = TileMode::Y_MAJOR;
/// The tile mode of [`Tile::tile_64`].
pub const TILE_64: TileMode = TileMode::W_MAJOR;
/// The horizontal alignment of 128 bytes, which linear surfaces must have.
pub const ALIGN_128_BYTES: SurfaceAlignment = SurfaceAlignment(3);
