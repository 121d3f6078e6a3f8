//! The rules for a box of bytes in linear memory.

use crate::error::{Error, Result, require};
use crate::transfer::Rows;

/// Where a box lies in memory that is seen as slices of rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rect {
    /// Its first byte within a row, its first row and its first slice.
    pub origin: [usize; 3],
    /// The bytes from one row to the next, or 0 for the width of the box.
    pub row_pitch: usize,
    /// The bytes from one slice to the next, or 0 for the rows of the box.
    pub slice_pitch: usize,
}

impl Rect {
    /// The offset of a box of size `region`, and its rows from there.
    pub(super) fn select(self, region: [usize; 3]) -> Result<(usize, Rows)> {
        let [width, height, depth] = region;
        require(!region.contains(&0), Error::InvalidValue)?;
        let row_pitch = if self.row_pitch == 0 { width } else { self.row_pitch };
        let slice = row_pitch.checked_mul(height).ok_or(Error::InvalidValue)?;
        let slice_pitch = if self.slice_pitch == 0 { slice } else { self.slice_pitch };
        require(
            row_pitch >= width && slice_pitch >= slice && slice_pitch % row_pitch == 0,
            Error::InvalidValue,
        )?;
        let offset_of = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        offset_of([width, height - 1, depth - 1]).ok_or(Error::InvalidValue)?;
        Ok((
            offset_of(self.origin).ok_or(Error::InvalidValue)?,
            Rows { region, row_pitch, slice_pitch },
        ))
    }
}
