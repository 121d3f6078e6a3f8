//! Where the bytes of a tiled surface are.

/// The shape of a tile: which bits of an offset in it come from a byte's column, row and slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile([u32; 3]);

impl Tile {
    /// 4 KiB, as 32 rows of 128 bytes.
    pub const TILE_4: Self = Self([0x02cf, 0x0d30, 0x0000]);

    /// 64 KiB, for pixels of this many bytes.
    pub fn tile_64(pixel_size: u32, is_3d: bool) -> Self {
        Self(match (is_3d, pixel_size) {
            (false, 1) => [0x12cf, 0xed30, 0x0000],
            (false, 2 | 4) => [0x32cf, 0xcd30, 0x0000],
            (false, _) => [0x72cf, 0x8d30, 0x0000],
            (true, 1) => [0x104f, 0x0d30, 0xe280],
            (true, 2) => [0x044f, 0x1930, 0xe280],
            (true, 4) => [0x144f, 0x2930, 0xc280],
            (true, _) => [0x1c4f, 0x2130, 0xc280],
        })
    }

    /// Its bytes in a row, its rows and its slices.
    pub fn extent(self) -> [u64; 3] {
        self.0.map(|bits| 1 << bits.count_ones())
    }

    /// The offset of a byte in a surface whose rows are `pitch` bytes apart, and whose slices are
    /// `slice_rows` rows apart.
    pub fn offset(self, [x, y, z]: [u64; 3], pitch: u64, slice_rows: u64) -> u64 {
        let [width, height, depth] = self.extent();
        // Slices that share no tile are further rows.
        let y = y + z / depth * slice_rows;
        let within = [x, y, z].into_iter().zip(self.0).map(|(value, bits)| spread(value, bits));
        (y / height * pitch + x / width * width) * height * depth + within.sum::<u64>()
    }
}

/// Puts the low bits of `value` where `bits` has ones.
fn spread(mut value: u64, mut bits: u32) -> u64 {
    let mut result = 0;
    while bits != 0 {
        result |= (value & 1) << bits.trailing_zeros();
        (value, bits) = (value >> 1, bits & (bits - 1));
    }
    result
}
