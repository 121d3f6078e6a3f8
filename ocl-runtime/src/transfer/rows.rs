//! Boxes of bytes in linear memory.

/// Rows of equal width that do not overlap, in rising order.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) region: [usize; 3],
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

impl Rows {
    pub(crate) fn linear(size: usize) -> Self {
        Self { region: [size, 1, 1], row_pitch: size, slice_pitch: size }
    }

    pub(crate) fn width(&self) -> usize {
        self.region[0]
    }

    pub(crate) fn bytes(&self) -> usize {
        self.region.iter().product()
    }

    /// The bytes from the start of the first row to the end of the last.
    pub(crate) fn extent(&self) -> usize {
        self.width()
            + (self.region[1] - 1) * self.row_pitch
            + (self.region[2] - 1) * self.slice_pitch
    }

    pub(crate) fn offsets(self) -> impl Iterator<Item = usize> {
        (0..self.region[2]).flat_map(move |z| {
            (0..self.region[1]).map(move |y| z * self.slice_pitch + y * self.row_pitch)
        })
    }

    pub(crate) fn shares_a_pitch_with(&self, other: &Self) -> bool {
        self.row_pitch == other.row_pitch || self.slice_pitch == other.slice_pitch
    }

    /// Whether these rows, from `start`, share a byte with `other`'s from `other_start`.
    pub(crate) fn overlap(&self, start: usize, other: &Self, other_start: usize) -> bool {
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
