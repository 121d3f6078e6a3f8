//! Motion estimation on the host, as plainly as it can be written.

use super::Settings;

/// A picture of bytes, whose edges repeat outwards.
pub(crate) struct Frame {
    pub(super) size: [usize; 2],
    pub(super) pixels: Vec<u8>,
}

/// What is found for a block: a vector in quarters of a pixel, and its distortion.
pub(crate) type Match = ([i16; 2], u16);

impl Frame {
    fn from_fn(size: [usize; 2], mut pixel: impl FnMut(i32, i32) -> i32) -> Self {
        let at = |index: usize| pixel((index % size[0]) as i32, (index / size[0]) as i32) as u8;
        Self { size, pixels: (0..size[0] * size[1]).map(at).collect() }
    }

    pub(crate) fn noise(size: [usize; 2], seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self::from_fn(size, |_, _| random.i32(0..256))
    }

    /// The frame whose blocks are found in this one by `vector`.
    pub(crate) fn moved(&self, [dx, dy]: [i32; 2]) -> Self {
        Self::from_fn(self.size, |x, y| self.sample(4 * x + dx, 4 * y + dy))
    }

    fn pixel(&self, x: i32, y: i32) -> i32 {
        let [width, height] = self.size.map(|size| size as i32);
        self.pixels[(y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize].into()
    }

    /// Interpolates at a position in quarters.
    fn sample(&self, x: i32, y: i32) -> i32 {
        let row = |y| (4 - (x & 3)) * self.pixel(x >> 2, y) + (x & 3) * self.pixel((x >> 2) + 1, y);
        ((4 - (y & 3)) * row(y >> 2) + (y & 3) * row((y >> 2) + 1) + 8) / 16
    }
}

const IDENTITY: [[i32; 4]; 4] = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]];
const HAAR: [[i32; 4]; 4] = [[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 0, 0], [0, 0, 1, -1]];

fn grid([columns, rows]: [i32; 2]) -> impl Iterator<Item = [i32; 2]> {
    (0..rows).flat_map(move |y| (0..columns).map(move |x| [x, y]))
}

/// The sum of the magnitudes of 4×4 differences, transformed along both axes.
fn cost(differences: [[i32; 4]; 4], basis: &[[i32; 4]; 4]) -> i32 {
    let dot = |a: &[i32; 4], b: [i32; 4]| a.iter().zip(b).map(|(a, b)| a * b).sum::<i32>();
    let columns = basis.map(|across| differences.map(|row| dot(&across, row)));
    columns.iter().flat_map(|&column| basis.iter().map(move |down| dot(down, column).abs())).sum()
}

/// The best of `centre + step * (±radius)`. Ties go to the nearest, the flattest, the upper, the left.
fn best(centre: [i32; 2], step: i32, radius: [i32; 2], cost: impl Fn([i32; 2]) -> i32) -> [i32; 2] {
    let offsets = grid(radius.map(|r| 2 * r + 1)).map(|[x, y]| [x - radius[0], y - radius[1]]);
    let vector = |[x, y]: [i32; 2]| [centre[0] + step * x, centre[1] + step * y];
    let rank = |&[x, y]: &[i32; 2]| (cost(vector([x, y])), x.abs() + y.abs(), y.abs(), y, x);
    vector(offsets.min_by_key(rank).unwrap())
}

/// The matches of the blocks of a region, row by row. Without predictors, `predictors` is empty.
pub(super) fn estimate(
    [block_type, precision, is_haar, path]: Settings,
    [source, reference]: [&Frame; 2],
    [corner, size]: [[usize; 2]; 2],
    predictors: &[[i16; 2]],
) -> Vec<Match> {
    let (across, macroblocks) = (1 << block_type, size.map(|pixels| pixels.div_ceil(16) as i32));
    let (side, basis) = (16 / across, if is_haar == 1 { &HAAR } else { &IDENTITY });
    let radius = [[2, 2], [4, 4]].get(path as usize).copied().unwrap_or([16, 12]);
    let search = |[column, row]: [i32; 2]| {
        let [left, top] = [corner[0] as i32 + side * column, corner[1] as i32 + side * row];
        let distortion = |[dx, dy]: [i32; 2]| {
            let difference = |x, y| source.pixel(x, y) - reference.sample(4 * x + dx, 4 * y + dy);
            let tile = |[x, y]: [i32; 2]| {
                [0, 1, 2, 3]
                    .map(|j| [0, 1, 2, 3].map(|i| difference(left + 4 * x + i, top + 4 * y + j)))
            };
            grid([side / 4; 2]).map(|at| cost(tile(at), basis)).sum()
        };
        let predictor = predictors.get((row / across * macroblocks[0] + column / across) as usize);
        let centre = predictor.unwrap_or(&[0; 2]).map(|quarters| i32::from(quarters) / 4 * 4);
        let whole = best(centre, 4, radius, distortion);
        let vector = best(whole, 4 >> precision, [(1 << precision) - 1; 2], distortion);
        let narrow = |quarters: i32| quarters.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        (vector.map(narrow), distortion(vector).try_into().unwrap_or(u16::MAX))
    };
    grid(macroblocks.map(|count| count * across)).map(search).collect()
}
