//! Boxes of bytes in linear memory.

use crate::error::{Error, Result, require};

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

/// Rows of equal width that do not overlap, in rising order.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub(super) region: [usize; 3],
    pub(super) row_pitch: usize,
    pub(super) slice_pitch: usize,
}

impl Rows {
    pub(super) fn linear(size: usize) -> Self {
        Self { region: [size, 1, 1], row_pitch: size, slice_pitch: size }
    }

    pub(super) fn width(&self) -> usize {
        self.region[0]
    }

    pub(super) fn bytes(&self) -> usize {
        self.region.iter().product()
    }

    /// The bytes from the start of the first row to the end of the last.
    pub(super) fn extent(&self) -> usize {
        self.width()
            + (self.region[1] - 1) * self.row_pitch
            + (self.region[2] - 1) * self.slice_pitch
    }

    pub(super) fn offsets(self) -> impl Iterator<Item = usize> {
        (0..self.region[2]).flat_map(move |z| {
            (0..self.region[1]).map(move |y| z * self.slice_pitch + y * self.row_pitch)
        })
    }

    pub(super) fn shares_a_pitch_with(&self, other: &Self) -> bool {
        self.row_pitch == other.row_pitch || self.slice_pitch == other.slice_pitch
    }

    /// Whether these rows, from `start`, share a byte with `other`'s from `other_start`.
    pub(super) fn overlap(&self, start: usize, other: &Self, other_start: usize) -> bool {
        if start + self.extent() <= other_start || other_start + other.extent() <= start {
            return false;
        }
        let mut others = other.offsets().map(|offset| other_start + offset).peekable();
        self.offsets().map(|offset| start + offset).any(|row| {
            while others.next_if(|next| next + other.width() <= row).is_some() {}
            others.peek().is_some_and(|&next| next < row + self.width())
        })
    }
}
