//! The ids of a walker's work-groups.

use std::ops::Range;

/// A box of work-group ids, numbered with X fastest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    start: [u32; 3],
    end: [u32; 3],
    pub(super) count: u64,
}

impl Grid {
    pub(crate) fn new(start: [u32; 3], end: [u32; 3]) -> Option<Self> {
        let side = |axis: usize| u64::from(end[axis].saturating_sub(start[axis]));
        Some(Self { start, end, count: (side(0) * side(1)).checked_mul(side(2))? })
    }

    pub(super) fn groups(&self, numbers: Range<u64>) -> impl Iterator<Item = [u32; 3]> {
        let Self { start, end, .. } = *self;
        let (width, height) = (u64::from(end[0] - start[0]), u64::from(end[1] - start[1]));
        let row = numbers.start / width;
        let mut x = start[0] + (numbers.start % width) as u32;
        let (mut y, mut z) = (start[1] + (row % height) as u32, start[2] + (row / height) as u32);
        numbers.map(move |_| {
            let group = [x, y, z];
            x += 1;
            if x == end[0] {
                (x, y) = (start[0], y + 1);
                if y == end[1] {
                    (y, z) = (start[1], z + 1);
                }
            }
            group
        })
    }
}
