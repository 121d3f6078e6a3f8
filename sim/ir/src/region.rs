//! The parts of a thread's state that operations read and write.

use serde::{Deserialize, Serialize};

/// The elements of the state that the lanes of a value stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// The first lane's byte offset.
    pub offset: u16,
    /// The size of an element in bytes.
    pub size: u8,
    /// The distance between rows, in elements.
    pub vertical: u8,
    /// The lanes in a row are `1 << width_log2`.
    pub width_log2: u8,
    /// The distance within a row, in elements.
    pub horizontal: u8,
}

impl Region {
    /// Elements at equal distances.
    pub fn strided(offset: u16, size: u8, stride: u8) -> Region {
        Region { offset, size, vertical: stride, width_log2: 0, horizontal: 0 }
    }

    /// Elements one after the other.
    pub fn packed(offset: u16, size: u8) -> Region {
        Region::strided(offset, size, 1)
    }

    /// The offset of a lane's first byte.
    #[inline]
    pub fn lane(&self, lane: usize) -> usize {
        let (row, column) = (lane >> self.width_log2, lane & ((1 << self.width_log2) - 1));
        let element = row * usize::from(self.vertical) + column * usize::from(self.horizontal);
        usize::from(self.offset) + element * usize::from(self.size)
    }

    /// The offsets of a lane's bytes.
    pub fn bytes(&self, lane: usize) -> std::ops::Range<usize> {
        self.lane(lane)..self.lane(lane) + usize::from(self.size)
    }

    /// The offset just past the last byte of any lane.
    pub fn end(&self, lanes: u8) -> usize {
        self.bytes(usize::from(lanes) - 1).end
    }

    /// Whether the lanes' elements follow each other with no gap.
    pub fn is_packed(&self, lanes: u8) -> bool {
        (1..usize::from(lanes)).all(|lane| self.lane(lane) == self.bytes(lane - 1).end)
    }
}
