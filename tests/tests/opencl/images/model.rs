//! Addressing and filtering of RGBA bytes, in the formulas of the OpenCL specification.

use opencl_sys::*;

pub(super) struct Model<'a> {
    pixels: &'a [u32],
    size: [usize; 3],
    /// The coordinates before an array's layer.
    dimensions: usize,
    addressing: u32,
    filter: u32,
    normalized: bool,
}

impl<'a> Model<'a> {
    /// The image under each sampler whose results are defined everywhere.
    pub(super) fn all(ty: u32, size: [usize; 3], pixels: &'a [u32]) -> impl Iterator<Item = Self> {
        let dimensions = match ty {
            CL_MEM_OBJECT_IMAGE1D | CL_MEM_OBJECT_IMAGE1D_ARRAY => 1,
            CL_MEM_OBJECT_IMAGE3D => 3,
            _ => 2,
        };
        let clamps = [CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE];
        let normalized = clamps.into_iter().chain([CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT]);
        let modes = normalized.map(|mode| (mode, true)).chain(clamps.map(|mode| (mode, false)));
        modes.flat_map(move |(addressing, normalized)| {
            [CL_FILTER_NEAREST, CL_FILTER_LINEAR].map(|filter| Self {
                pixels,
                size,
                dimensions,
                addressing,
                filter,
                normalized,
            })
        })
    }

    pub(super) fn properties(&self) -> [[u32; 2]; 3] {
        [
            [CL_SAMPLER_ADDRESSING_MODE, self.addressing],
            [CL_SAMPLER_FILTER_MODE, self.filter],
            [CL_SAMPLER_NORMALIZED_COORDS, self.normalized.into()],
        ]
    }

    /// Often near the image, and sometimes several images away; often on a pixel's edge or centre.
    pub(super) fn random_point(&self, random: &mut fastrand::Rng) -> [f32; 4] {
        std::array::from_fn(|axis| {
            let size = *self.size.get(axis).unwrap_or(&1) as i32;
            let reach = if random.u8(..4) == 0 { 12 * size } else { 4 };
            let pixels = random.i32(-reach..4 * size + reach) as f32 / 4.0;
            if self.normalized && axis < self.dimensions { pixels / size as f32 } else { pixels }
        })
    }

    /// The pixels along an axis, and their weights.
    fn taps(&self, axis: usize, s: f32) -> Vec<(i32, f32)> {
        let (size, last) = (self.size[axis] as f32, self.size[axis] as i32 - 1);
        if axis >= self.dimensions {
            return vec![((s.round_ties_even() as i32).clamp(0, last), 1.0)];
        }
        let u = match self.addressing {
            CL_ADDRESS_REPEAT => (s - s.floor()) * size,
            CL_ADDRESS_MIRRORED_REPEAT => (s - 2.0 * (0.5 * s).round_ties_even()).abs() * size,
            _ if self.normalized => s * size,
            _ => s,
        };
        let address = |index: f32| match self.addressing {
            CL_ADDRESS_CLAMP => index as i32,
            CL_ADDRESS_REPEAT => (index as i32).rem_euclid(last + 1),
            _ => (index as i32).clamp(0, last),
        };
        let low = (u - 0.5).floor();
        match self.filter {
            CL_FILTER_NEAREST => vec![(address(u.floor()), 1.0)],
            _ => vec![(address(low), 1.0 - (u - 0.5 - low)), (address(low + 1.0), u - 0.5 - low)],
        }
    }

    pub(super) fn sample(&self, point: [f32; 4]) -> [f32; 4] {
        // Each pixel's index and weight, from the slowest axis. The border is zero and adds nothing.
        let corners = (0..3).rev().fold(vec![(0, 1.0)], |corners, axis| {
            let (size, mut taps) = (self.size[axis] as i32, self.taps(axis, point[axis]));
            taps.retain(|(index, _)| (0..size).contains(index));
            let refine = |(outer, weight): (i32, f32)| {
                taps.iter().map(move |(i, w)| (outer * size + i, weight * w))
            };
            corners.into_iter().flat_map(refine).collect()
        });
        std::array::from_fn(|channel| {
            let value =
                |index: i32| f32::from(self.pixels[index as usize].to_le_bytes()[channel]) / 255.0;
            corners.iter().map(|&(index, weight)| value(index) * weight).sum()
        })
    }
}
