//! Addressing and filtering.
//!
//! The arithmetic is that of the OpenCL specification, in floats. Hardware works in fixed point, so
//! its linear filter is less precise than this one.

use gpu_cmds::gen12lp::{AddressMode, Filter, MipFilter, SamplerState};
use sim_memory::{AddressSpace, Fault};

use super::Request;
use crate::Message;
use crate::format::Color;
use crate::surface::{Level, Levels, Surface};

/// An index that no level has, and that therefore reads the border.
const OUTSIDE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wrap {
    Repeat,
    Mirror,
    Edge,
    Border,
}

pub(super) struct Sampler<'a> {
    surface: &'a Surface<'a>,
    state: SamplerState,
    wraps: [Wrap; 3],
    offsets: [i32; 3],
    border: Color,
}

/// Along one axis: two texels, and the second's weight.
type Taps = ([u32; 2], f32);

impl<'a> Sampler<'a> {
    pub(super) fn load(
        memory: &AddressSpace,
        message: &Message<'_>,
        request: &Request<'_>,
        surface: &'a Surface<'a>,
    ) -> Result<Self, Fault> {
        let state = SamplerState::decode(&memory.read_dwords::<4>(request.sampler_state)?);
        let unsupported = || Fault::Unsupported(format!("the sampler {state:?}"));
        let is_plain = |filter| matches!(filter, Filter::NEAREST | Filter::LINEAR);
        if !is_plain(state.min_filter) || !is_plain(state.mag_filter) || state.reduction_enable {
            return Err(unsupported());
        }
        let wrap = |mode| match mode {
            AddressMode::WRAP => Ok(Wrap::Repeat),
            AddressMode::MIRROR => Ok(Wrap::Mirror),
            AddressMode::CLAMP => Ok(Wrap::Edge),
            AddressMode::CLAMP_BORDER => Ok(Wrap::Border),
            _ => Err(unsupported()),
        };
        let wraps = [wrap(state.address_x)?, wrap(state.address_y)?, wrap(state.address_z)?];
        let mut border = [0; 4];
        if wraps[..surface.dimensions].contains(&Wrap::Border) {
            let address = message.dynamic_state_base.wrapping_add(state.border_color_offset.into());
            border = surface.format.border(memory.read_dwords(address)?);
        }
        Ok(Sampler { surface, state, wraps, offsets: request.offsets, border })
    }

    /// The level of detail at which the longer of two gradients spans one texel.
    pub(super) fn lod_of(&self, gradients: [[f32; 3]; 2]) -> f32 {
        let extent = self.surface.level(0).map_or([1; 3], |level| level.extent);
        let [x, y] = gradients.map(|gradient| {
            let texels = (0..self.surface.dimensions).map(|a| gradient[a] * self.scale(extent[a]));
            texels.map(|length| length * length).sum::<f32>()
        });
        x.max(y).log2() / 2.0
    }

    fn scale(&self, size: u32) -> f32 {
        if self.state.non_normalized_coordinates { 1.0 } else { size as f32 }
    }

    #[inline]
    pub(super) fn sample(
        &self,
        levels: &mut Levels<'_>,
        point: [f32; 3],
        lod: f32,
    ) -> Result<Color, Fault> {
        let state = &self.state;
        let bias = ((state.lod_bias << 19) as i32 >> 19) as f32 / 256.0;
        let lod = (lod + bias).min(state.max_lod as f32 / 256.0).max(state.min_lod as f32 / 256.0);
        let can_blend = !self.surface.format.is_integer();
        let filter = if lod > 0.0 { state.min_filter } else { state.mag_filter };
        let mut at = |level: u32| match levels.get(level) {
            Some(level) => self.filter(level, point, can_blend && filter == Filter::LINEAR),
            None => Ok(self.border),
        };
        let lod = lod.min(self.surface.state.mip_count as f32);
        let color = match state.mip_filter {
            _ if lod == 0.0 => at(0)?,
            MipFilter::NONE => at(0)?,
            MipFilter::LINEAR if can_blend && lod.fract() != 0.0 => {
                let (fine, coarse) = (at(lod as u32)?, at(lod as u32 + 1)?);
                let mut sum = [0.0; 4];
                accumulate(&mut sum, fine, 1.0 - lod.fract());
                accumulate(&mut sum, coarse, lod.fract());
                sum.map(f32::to_bits)
            }
            _ => at((lod + 0.5).ceil() as u32 - 1)?,
        };
        Ok(self.surface.select(color))
    }

    #[inline]
    fn filter(&self, level: &Level, point: [f32; 3], is_linear: bool) -> Result<Color, Fault> {
        let surface = self.surface;
        let mut taps: [Taps; 3] = [([0; 2], 0.0); 3];
        for axis in 0..surface.dimensions {
            taps[axis] = self.taps(axis, point[axis], level.extent[axis], is_linear);
        }
        if let layer @ ..3 = surface.dimensions {
            taps[layer].0[0] = (point[layer].round_ties_even() as u32).min(level.extent[layer] - 1);
        }
        if taps.iter().all(|&(_, weight)| weight == 0.0) {
            return surface.texel(level, taps.map(|(texels, _)| texels[0]), self.border);
        }
        let mut sum = [0.0; 4];
        for corner in 0..1 << surface.dimensions {
            let (mut position, mut weight) = ([0; 3], 1.0);
            for (axis, (texels, second)) in taps.iter().enumerate() {
                let side = corner >> axis & 1;
                position[axis] = texels[side];
                weight *= if side == 1 { *second } else { 1.0 - second };
            }
            // An infinity that has no weight must not turn the sum into NaN.
            if weight != 0.0 {
                accumulate(&mut sum, surface.texel(level, position, self.border)?, weight);
            }
        }
        Ok(sum.map(f32::to_bits))
    }

    #[inline]
    fn taps(&self, axis: usize, coordinate: f32, size: u32, is_linear: bool) -> Taps {
        let wrap = self.wraps[axis];
        let offset = i64::from(self.offsets[axis]);
        // Folding before scaling keeps the precision of far coordinates.
        let folded = match wrap {
            _ if self.state.non_normalized_coordinates || offset != 0 => coordinate,
            Wrap::Repeat => coordinate - coordinate.floor(),
            Wrap::Mirror => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs(),
            Wrap::Edge | Wrap::Border => coordinate,
        };
        let texels = folded * self.scale(size) - if is_linear { 0.5 } else { 0.0 };
        let (first, size) = (i64::from(texels.floor() as i32) + offset, i64::from(size));
        let resolve = |index: i64| match wrap {
            _ if (0..size).contains(&index) => index as u32,
            Wrap::Border => OUTSIDE,
            Wrap::Edge => index.clamp(0, size - 1) as u32,
            Wrap::Repeat => index.rem_euclid(size) as u32,
            Wrap::Mirror => index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)) as u32,
        };
        if is_linear && texels.is_finite() {
            ([resolve(first), resolve(first + 1)], texels - texels.floor())
        } else {
            ([resolve(first), 0], 0.0)
        }
    }
}

fn accumulate(sum: &mut [f32; 4], color: Color, weight: f32) {
    for (sum, channel) in sum.iter_mut().zip(color) {
        *sum += f32::from_bits(channel) * weight;
    }
}
