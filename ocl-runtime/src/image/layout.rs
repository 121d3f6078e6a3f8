//! Where an image's pixels lie in memory.

use gpu_exec::ImageSurface;

use super::{ImageDesc, ImageType};
use crate::Context;
use crate::error::{Error, Result, require};

const LEVEL_ALIGNMENT: usize = ImageSurface::LEVEL_ALIGNMENT;
/// The layers and levels of one-dimensional images start at multiples of this many pixels.
const LEVEL_ALIGNMENT_1D: usize = 64;
/// Rows start on cache lines, as block reads and writes require.
const ROW_ALIGNMENT: usize = 64;

/// Distances in bytes. The layers of a 1D array are slices of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pitches {
    pub(crate) row: usize,
    pub(crate) slice: usize,
}

impl Pitches {
    /// The application's pitches, where 0 means no gaps, for `extent` pixels of `pixel_size` bytes.
    pub(crate) fn of_host(
        [row, slice]: [usize; 2],
        [width, height, _]: [usize; 3],
        pixel_size: usize,
    ) -> Option<Self> {
        let at_least =
            |given, least| if given == 0 { Some(least) } else { (given >= least).then_some(given) };
        let row = at_least(row, width * pixel_size)?;
        Some(Self { row, slice: at_least(slice, row.checked_mul(height)?)? })
    }

    /// The bytes from the start of the first pixel of `extent` to the end of the last.
    pub(crate) fn span(
        self,
        [width, height, depth]: [usize; 3],
        pixel_size: usize,
    ) -> Option<usize> {
        let rows = (height - 1).checked_mul(self.row)?;
        (depth - 1).checked_mul(self.slice)?.checked_add(rows)?.checked_add(width * pixel_size)
    }
}

/// A box of pixels in one mip level, as columns, rows and slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pixels {
    pub(crate) origin: [usize; 3],
    pub(crate) extent: [usize; 3],
    pub(crate) level: u32,
}

impl ImageDesc {
    /// The columns, rows and slices of a level.
    pub(crate) fn extent(&self, level: u32) -> [usize; 3] {
        let minify = |size: usize| (size >> level).max(1);
        match self.ty {
            ImageType::Buffer | ImageType::D1 => [minify(self.width), 1, 1],
            ImageType::D1Array => [minify(self.width), 1, self.array_size],
            ImageType::D2 => [minify(self.width), minify(self.height), 1],
            ImageType::D2Array => [minify(self.width), minify(self.height), self.array_size],
            ImageType::D3 => [self.width, self.height, self.depth].map(minify),
        }
    }

    pub(crate) fn levels(&self) -> u32 {
        self.mip_levels.max(1)
    }

    /// Checks a box that is given in the image's own coordinates.
    pub(crate) fn select(
        &self,
        origin: [usize; 3],
        region: [usize; 3],
        level: u32,
    ) -> Result<Pixels> {
        require(level < self.levels(), Error::InvalidMipLevel)?;
        let arrange = |[x, y, z]: [usize; 3]| {
            if self.ty == ImageType::D1Array { [x, z, y] } else { [x, y, z] }
        };
        let (origin, extent, bounds) = (arrange(origin), arrange(region), self.extent(level));
        let fits =
            |axis: usize| (1..=bounds[axis].saturating_sub(origin[axis])).contains(&extent[axis]);
        require((0..3).all(fits), Error::InvalidValue)?;
        Ok(Pixels { origin, extent, level })
    }

    /// The columns at multiples of which the context's GPUs look for mip levels.
    pub(super) fn column_alignment(&self, pixel_size: usize, context: &Context) -> Result<usize> {
        let usual = if self.ty.dimensions() == 1 { LEVEL_ALIGNMENT_1D } else { LEVEL_ALIGNMENT };
        let mut each = context.devices().iter().map(|device| {
            device.info().capabilities.mip_level_alignment.map_or(usual, |bytes| bytes / pixel_size)
        });
        let widest = each.clone().max().unwrap_or(usual);
        if self.levels() > 1 && each.any(|alignment| alignment != widest) {
            tracing::error!("the GPUs of this context lay mip levels out differently");
            return Err(Error::InvalidOperation);
        }
        Ok(widest)
    }

    fn padded(&self, level: u32, alignment: usize) -> [usize; 2] {
        let [width, height, _] = self.extent(level);
        let rows =
            if self.ty.dimensions() == 1 { 1 } else { height.next_multiple_of(LEVEL_ALIGNMENT) };
        [width.next_multiple_of(alignment), rows]
    }

    /// The column and row at which the GPU looks for a level in each slice. 1D levels follow each
    /// other. Otherwise level 1 is below level 0, and the rest are in a column to its right.
    pub(super) fn level_origin(&self, level: u32, alignment: usize) -> [usize; 2] {
        let sum = |levels: std::ops::Range<u32>, axis: usize| {
            levels.map(|l| self.padded(l, alignment)[axis]).sum()
        };
        match level {
            _ if self.ty.dimensions() == 1 => [sum(0..level, 0), 0],
            0 | 1 => [0, sum(0..level, 1)],
            _ => [self.padded(1, alignment)[0], self.padded(0, alignment)[1] + sum(2..level, 1)],
        }
    }

    /// The pitches of an image that has storage of its own.
    pub(super) fn gpu_pitches(&self, pixel_size: usize, alignment: usize) -> Pitches {
        let end = |axis: usize| {
            let ends = (0..self.levels())
                .map(|l| self.level_origin(l, alignment)[axis] + self.padded(l, alignment)[axis]);
            ends.max().unwrap_or(0)
        };
        let row = (end(0) * pixel_size).next_multiple_of(ROW_ALIGNMENT);
        Pitches { row, slice: row * end(1) }
    }
}
