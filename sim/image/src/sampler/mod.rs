//! Messages to the sampler.

mod filter;

use filter::Sampler;
use half::f16;
use sim_memory::{Access, AddressSpace, Fault};

use crate::Message;
use crate::format::{Color, narrow};
use crate::registers::{Shape, field, ones};
use crate::surface::{Levels, Surface};

const SAMPLER_INDEX: (u32, u32) = (11, 8);
const MESSAGE_TYPE: (u32, u32) = (16, 12);
const SIMD_MODE: (u32, u32) = (18, 17);
const HALF_PARAMETERS: (u32, u32) = (29, 29);
const HALF_RESPONSE: (u32, u32) = (30, 30);

/// In the header's third dword.
const TEXEL_OFFSETS: [(u32, u32); 3] = [(11, 8), (7, 4), (3, 0)];
const DISABLED_CHANNELS: (u32, u32) = (15, 12);

const SAMPLE_L: u32 = 2;
const SAMPLE_D: u32 = 4;
const LD: u32 = 7;
const RESINFO: u32 = 10;
const SAMPLE_LZ: u32 = 24;
const LD_LZ: u32 = 26;

const SAMPLER_STATE_SIZE: u64 = 16;

/// What all kinds of message have.
struct Request<'a> {
    lanes: u32,
    parameters: &'a [u8],
    input: Shape,
    output: Shape,
    channels: u32,
    offsets: [i32; 3],
    sampler_state: u64,
}

pub(crate) fn execute(
    message: &Message<'_>,
    memory: &AddressSpace,
    response: &mut [u8],
) -> Result<(), Fault> {
    let request = Request::parse(message)?;
    let Some(surface) = Surface::load(memory, message.surface_state, Access::Read)? else {
        return request.respond(response, false, |_| Ok([0; 4]));
    };
    let is_float = !surface.format.is_integer();
    let mut levels = Levels::new(&surface);
    match field(message.descriptor, MESSAGE_TYPE) {
        kind @ (LD | LD_LZ) => request.respond(response, is_float, |lane| {
            let get = |parameter| request.integer(parameter, lane);
            let (position, lod) = match kind {
                LD => ([get(0), get(1), get(3)], get(2)),
                _ => ([get(0), get(1), get(2)], 0),
            };
            let shift =
                |axis: usize| if axis < surface.dimensions { request.offsets[axis] } else { 0 };
            let position = std::array::from_fn(|a| position[a].wrapping_add_signed(shift(a)));
            surface.fetch(levels.get(lod), position)
        }),
        RESINFO => request.respond(response, false, |lane| {
            let extent = levels.get(request.integer(0, lane)).map_or([0; 3], |level| level.extent);
            let size = |axis: usize| if axis < surface.coordinates { extent[axis] } else { 0 };
            Ok([size(0), size(1), size(2), surface.state.mip_count + 1])
        }),
        kind @ (SAMPLE_LZ | SAMPLE_L | SAMPLE_D) => {
            let sampler = Sampler::load(memory, message, &request, &surface)?;
            request.respond(response, is_float, |lane| {
                let get = |parameters: [usize; 3]| parameters.map(|p| request.float(p, lane));
                let (point, lod) = match kind {
                    SAMPLE_LZ => (get([0, 1, 2]), 0.0),
                    SAMPLE_L => (get([1, 2, 3]), request.float(0, lane)),
                    _ => (get([0, 3, 6]), sampler.lod_of([get([1, 4, 7]), get([2, 5, 8])])),
                };
                sampler.sample(&mut levels, point, lod)
            })
        }
        _ => Err(message.unsupported()),
    }
}

impl<'a> Request<'a> {
    fn parse(message: &'a Message<'a>) -> Result<Self, Fault> {
        let (header, parameters) = message.split()?;
        let lanes = match field(message.descriptor, SIMD_MODE) {
            1 => 8,
            2 => 16,
            _ => return Err(message.unsupported()),
        };
        let shape = |is_half| Shape { element: 4 >> field(message.descriptor, is_half), lanes };
        let (control, table) = header.map_or((0, message.sampler_state_pointer), |h| (h[2], h[3]));
        let index = u64::from(field(message.descriptor, SAMPLER_INDEX));
        let state_offset = u64::from(table & !31) + index * SAMPLER_STATE_SIZE;
        let input = shape(HALF_PARAMETERS);
        Ok(Request {
            lanes: message.mask & input.mask(),
            parameters,
            input,
            output: shape(HALF_RESPONSE),
            channels: field(!control, DISABLED_CHANNELS),
            offsets: TEXEL_OFFSETS.map(|bits| (field(control, bits) << 28) as i32 >> 28),
            sampler_state: message.dynamic_state_base.wrapping_add(state_offset),
        })
    }

    fn integer(&self, parameter: usize, lane: usize) -> u32 {
        let bits = self.input.get(self.parameters, parameter, lane);
        if self.input.element == 2 { bits as i16 as u32 } else { bits }
    }

    fn float(&self, parameter: usize, lane: usize) -> f32 {
        let bits = self.input.get(self.parameters, parameter, lane);
        if self.input.element == 2 {
            f16::from_bits(bits as u16).into()
        } else {
            f32::from_bits(bits)
        }
    }

    fn respond(
        &self,
        response: &mut [u8],
        is_float: bool,
        mut color_of: impl FnMut(usize) -> Result<Color, Fault>,
    ) -> Result<(), Fault> {
        for lane in ones(self.lanes) {
            let mut color = color_of(lane)?;
            if is_float && self.output.element == 2 {
                color = color.map(|float| narrow(float).into());
            }
            self.output.put(response, lane, self.channels, color);
        }
        Ok(())
    }
}
