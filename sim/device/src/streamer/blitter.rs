//! The copy engine.

use gpu_cmds::xe_hpg::{BlockCopy, ColorDepth, FastColorFill, Tiling, tile_4_offset};
use sim_memory::{AddressSpace, Fault};
use zerocopy::IntoBytes;

use super::{invalid, require, unsupported};

/// The bytes of a row that stay together in a tile.
const TILED_RUN: usize = 16;

/// Where a rectangle starts, in the surface at `address`.
struct Corner {
    address: u64,
    tiling: Tiling,
    pitch: u64,
    byte: u64,
    row: u64,
}

impl Corner {
    fn new(
        address: u64,
        tiling: Tiling,
        pitch_minus_1: u32,
        lod: u32,
        [byte, row]: [u32; 2],
    ) -> Result<Self, Fault> {
        if lod != 0 || !matches!(tiling, Tiling::LINEAR | Tiling::TILE_4) {
            return Err(unsupported("a blit of a mip level, or of X or 64 KiB tiles"));
        }
        let pitch = (u64::from(pitch_minus_1) + 1) * if tiling == Tiling::LINEAR { 1 } else { 4 };
        Ok(Self { address, tiling, pitch, byte: byte.into(), row: row.into() })
    }

    /// Calls `visit` with each part of `bytes`, a row of the rectangle, and its GPU address.
    fn for_each_run(
        &self,
        row: u32,
        mut bytes: &mut [u8],
        mut visit: impl FnMut(u64, &mut [u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (mut x, y) = (self.byte, self.row + u64::from(row));
        if self.tiling == Tiling::LINEAR {
            return visit(self.address.wrapping_add(y * self.pitch + x), bytes);
        }
        while !bytes.is_empty() {
            let run;
            (run, bytes) = bytes.split_at_mut(bytes.len().min(TILED_RUN - x as usize % TILED_RUN));
            visit(self.address.wrapping_add(tile_4_offset(x, y, self.pitch)), run)?;
            x += run.len() as u64;
        }
        Ok(())
    }

    fn write(&self, row: u32, bytes: &mut [u8], memory: &AddressSpace) -> Result<(), Fault> {
        self.for_each_run(row, bytes, |address, run| memory.write(address, run))
    }
}

/// The bytes in a pixel, and the rectangle's columns and rows.
fn measure(depth: ColorDepth, [left, top, right, bottom]: [u32; 4]) -> Result<[u32; 3], Fault> {
    require(left < right && top < bottom, "the rectangle is empty")?;
    Ok([depth.bytes().ok_or_else(|| invalid("the colour depth"))?, right - left, bottom - top])
}

/// Compression changes how a surface is stored and not what it holds, so it has no effect here.
pub(super) fn copy(blit: &BlockCopy, memory: &AddressSpace) -> Result<(), Fault> {
    let [pixel, width, height] =
        measure(blit.color_depth, [blit.left, blit.top, blit.right, blit.bottom])?;
    let source_row =
        blit.source_top + blit.source_y_offset + blit.source_layer * 4 * blit.source_qpitch_div_4;
    let source = [(blit.source_left + blit.source_x_offset) * pixel, source_row];
    let source = Corner::new(
        blit.source_address,
        blit.source_tiling,
        blit.source_pitch_minus_1,
        blit.source_lod,
        source,
    )?;
    let target = [
        (blit.left + blit.x_offset) * pixel,
        blit.top + blit.y_offset + blit.layer * 4 * blit.qpitch_div_4,
    ];
    let target = Corner::new(blit.address, blit.tiling, blit.pitch_minus_1, blit.lod, target)?;
    let mut bytes = vec![0; (width * pixel) as usize];
    (0..height).try_for_each(|row| {
        source.for_each_run(row, &mut bytes, |address, run| memory.read(address, run))?;
        target.write(row, &mut bytes, memory)
    })
}

pub(super) fn fill(blit: &FastColorFill, memory: &AddressSpace) -> Result<(), Fault> {
    let [pixel, width, height] =
        measure(blit.color_depth, [blit.left, blit.top, blit.right, blit.bottom])?;
    let target = [
        (blit.left + blit.x_offset) * pixel,
        blit.top + blit.y_offset + blit.layer * 4 * blit.qpitch_div_4,
    ];
    let target = Corner::new(blit.address, blit.tiling, blit.pitch_minus_1, blit.lod, target)?;
    let mut bytes =
        [blit.color_low, blit.color_high].as_bytes()[..pixel as usize].repeat(width as usize);
    (0..height).try_for_each(|row| target.write(row, &mut bytes, memory))
}
