//! An image in memory: where its texels are, and access to them.

use gpu_cmds::gen12lp::{ChannelSelect, SurfaceState, SurfaceType, TileMode};
use sim_memory::{Access, AddressSpace, Fault};

use crate::format::{Color, Format};

/// The mip levels of a 1D surface follow each other at multiples of this many texels.
const ALIGNMENT_1D: u32 = 64;

/// One mip level.
#[derive(Clone, Copy)]
pub(crate) struct Level {
    /// By coordinate: an array's layers follow its last dimension, and the rest is 1.
    pub(crate) extent: [u32; 3],
    /// Its first texel's column and row in the surface.
    origin: [u32; 2],
}

pub(crate) struct Surface<'a> {
    pub(crate) state: SurfaceState,
    pub(crate) format: Format,
    /// How many coordinates are filtered.
    pub(crate) dimensions: usize,
    /// How many coordinates count: one more in an array.
    pub(crate) coordinates: usize,
    memory: &'a AddressSpace,
    /// The host memory at the base address and its size, which spare most translations.
    window: (*mut u8, u64),
    /// For each channel, its index in `[red, green, blue, alpha, zero, one]`.
    selects: [u8; 4],
}

impl<'a> Surface<'a> {
    /// `None` is a null surface, which reads zeros and drops writes.
    pub(crate) fn load(
        memory: &'a AddressSpace,
        address: u64,
        access: Access,
    ) -> Result<Option<Self>, Fault> {
        let state = SurfaceState::decode(&memory.read_dwords::<16>(address)?);
        let unsupported = |what: String| Err(Fault::Unsupported(format!("an image with {what}")));
        let dimensions = match state.surface_type {
            SurfaceType::NULL => return Ok(None),
            SurfaceType::IMAGE_1D | SurfaceType::BUFFER => 1,
            SurfaceType::IMAGE_2D => 2,
            SurfaceType::IMAGE_3D => 3,
            other => return unsupported(format!("the type {other:?}")),
        };
        if state.tile_mode == TileMode::W_MAJOR || state.tiled_resource_mode != 0 {
            return unsupported("W, Yf or Ys tiles".into());
        }
        if state.multisamples_log2 != 0 {
            return unsupported("several samples per pixel".into());
        }
        let is_array =
            state.is_array && dimensions < 3 && state.surface_type != SurfaceType::BUFFER;
        Ok(Some(Surface {
            format: Format::new(state.format)?,
            dimensions,
            coordinates: dimensions + usize::from(is_array),
            memory,
            window: memory.run_at(state.base_address, access).unwrap_or((std::ptr::null_mut(), 0)),
            selects: [state.red, state.green, state.blue, state.alpha].map(|select| match select {
                ChannelSelect::RED => 0,
                ChannelSelect::GREEN => 1,
                ChannelSelect::BLUE => 2,
                ChannelSelect::ALPHA => 3,
                ChannelSelect::ONE => 5,
                _ => 4,
            }),
            state,
        }))
    }

    /// The level that a kernel calls `lod`, if there is one.
    pub(crate) fn level(&self, lod: u32) -> Option<Level> {
        let state = &self.state;
        if state.surface_type == SurfaceType::BUFFER {
            let elements = state.buffer_elements().min(u32::MAX.into()) as u32;
            return Some(Level { extent: [elements, 1, 1], origin: [0, 0] });
        }
        let level = (lod <= state.mip_count).then(|| state.min_lod + lod)?;
        let size = [state.width_minus_1, state.height_minus_1, state.depth_minus_1].map(|n| n + 1);
        let minify = |axis: usize, level: u32| (size[axis] >> level).max(1);
        let extent = std::array::from_fn(|axis| match axis {
            _ if axis < self.dimensions => minify(axis, level),
            _ if axis < self.coordinates => size[2],
            _ => 1,
        });
        let alignment = [state.horizontal_alignment.0, state.vertical_alignment.0].map(|a| 2 << a);
        let padded = |axis: usize, level| minify(axis, level).next_multiple_of(alignment[axis]);
        // Level 1 lies below level 0, and the others in a column to the right of level 1.
        let [x, y] = match (self.dimensions, level) {
            (1, _) => [(0..level).map(|l| minify(0, l).next_multiple_of(ALIGNMENT_1D)).sum(), 0],
            (_, 0) => [0, 0],
            (_, 1) => [0, padded(1, 0)],
            _ => [padded(0, 1), padded(1, 0) + (2..level).map(|l| padded(1, l)).sum::<u32>()],
        };
        Some(Level { extent, origin: [x + state.x_offset_div_4 * 4, y + state.y_offset_div_4 * 4] })
    }

    /// The distance of a texel from the base address, if it is within the level.
    #[inline]
    pub(crate) fn locate(&self, level: &Level, position: [u32; 3]) -> Option<u64> {
        let mut used = [0; 3];
        for axis in 0..self.coordinates {
            used[axis] = u64::from(position[axis]);
            if position[axis] >= level.extent[axis] {
                return None;
            }
        }
        let (state, [x, y, z]) = (&self.state, used);
        let (size, qpitch) = (self.format.size as u64, u64::from(state.qpitch_div_4) * 4);
        let first_layer = u64::from(state.minimum_array_element);
        let [left, top] = level.origin.map(u64::from);
        Some(match state.surface_type {
            SurfaceType::BUFFER => x * (u64::from(state.pitch_minus_1) + 1),
            // The distance between 1D layers is in texels.
            SurfaceType::IMAGE_1D => (left + x + (first_layer + y) * qpitch) * size,
            _ => self.tile((left + x) * size, top + y + (first_layer + z) * qpitch),
        })
    }

    /// The distance from the base address of a row's byte in the first layer of a level.
    pub(crate) fn locate_byte(&self, level: &Level, byte: u64, row: u64) -> u64 {
        let [left, top] = level.origin.map(u64::from);
        self.tile(left * self.format.size as u64 + byte, top + row)
    }

    /// A tile is 4 KiB: 8 rows of 512 bytes (X), or 8 columns of 32 rows of 16 bytes (Y).
    #[inline]
    fn tile(&self, x: u64, y: u64) -> u64 {
        let pitch = u64::from(self.state.pitch_minus_1) + 1;
        match self.state.tile_mode {
            TileMode::Y_MAJOR => y / 32 * 32 * pitch + x / 16 * 512 + y % 32 * 16 + x % 16,
            TileMode::X_MAJOR => y / 8 * 8 * pitch + x / 512 * 4096 + y % 8 * 512 + x % 512,
            _ => y * pitch + x,
        }
    }

    /// Reads 1, 2, 4, 8 or 16 bytes.
    #[inline]
    pub(crate) fn read(&self, offset: u64, size: usize) -> Result<u128, Fault> {
        let (host, available) = self.window;
        if offset + size as u64 > available {
            let mut bytes = [0; 16];
            self.memory.read(self.address(offset), &mut bytes[..size])?;
            return Ok(u128::from_le_bytes(bytes));
        }
        // SAFETY: the bytes lie within the window, which is part of one mapped binding.
        Ok(unsafe {
            let texel = host.add(offset as usize);
            match size {
                16 => texel.cast::<u128>().read_unaligned(),
                8 => texel.cast::<u64>().read_unaligned().into(),
                4 => texel.cast::<u32>().read_unaligned().into(),
                2 => texel.cast::<u16>().read_unaligned().into(),
                _ => texel.read().into(),
            }
        })
    }

    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.memory.write(self.address(offset), bytes)
    }

    pub(crate) fn address(&self, offset: u64) -> u64 {
        self.state.base_address.wrapping_add(offset)
    }

    /// A texel's colour before the channel selects, or `border` outside the level.
    #[inline]
    pub(crate) fn texel(
        &self,
        level: &Level,
        position: [u32; 3],
        border: Color,
    ) -> Result<Color, Fault> {
        Ok(match self.locate(level, position) {
            Some(offset) => self.format.unpack(self.read(offset, self.format.size)?),
            None => border,
        })
    }

    /// A read without a sampler, which finds zeros outside the image.
    #[inline]
    pub(crate) fn fetch(&self, level: Option<&Level>, position: [u32; 3]) -> Result<Color, Fault> {
        let outside = self.format.border([0; 4]);
        Ok(self.select(level.map_or(Ok(outside), |level| self.texel(level, position, outside))?))
    }

    #[inline]
    pub(crate) fn select(&self, [red, green, blue, alpha]: Color) -> Color {
        let choices = [red, green, blue, alpha, 0, self.format.one()];
        self.selects.map(|index| choices[usize::from(index)])
    }
}

/// Remembers the last level asked for, since lanes rarely differ in it.
pub(crate) struct Levels<'a> {
    surface: &'a Surface<'a>,
    last: (u32, Option<Level>),
}

impl<'a> Levels<'a> {
    pub(crate) fn new(surface: &'a Surface<'a>) -> Self {
        Levels { surface, last: (0, surface.level(0)) }
    }

    #[inline]
    pub(crate) fn get(&mut self, lod: u32) -> Option<&Level> {
        if self.last.0 != lod {
            self.last = (lod, self.surface.level(lod));
        }
        self.last.1.as_ref()
    }
}
