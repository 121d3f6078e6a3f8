//! How a kernel addresses and filters an image.

use gpu_binfmt::{AddressMode, InlineSampler};

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Black.
    Border,
    /// The nearest pixel.
    Edge,
    /// The image repeats.
    Repeat,
    /// The image repeats, every other time mirrored.
    Mirror,
}

/// An entry of a launch's table of samplers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1, and do not count pixels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// Whether it averages neighbouring pixels.
    pub blends_pixels: bool,
    /// Whether it averages neighbouring mip levels.
    pub blends_levels: bool,
    /// The lowest and the highest level of detail that is read.
    pub lod_range: [f32; 2],
}

impl Sampler {
    const PLAIN: Self = Self {
        normalized: true,
        addressing: Addressing::Border,
        blends_pixels: false,
        blends_levels: false,
        lod_range: [0.0, f32::MAX],
    };

    /// A kernel's table of samplers, with those that its source declares in place.
    pub(crate) fn table_of(kernel: &gpu_binfmt::Kernel<'_>) -> Vec<Self> {
        let declared =
            |index| kernel.inline_samplers.iter().find(|inline| u32::from(inline.index) == index);
        (0..kernel.sampler_count)
            .map(|index| declared(index).map_or(Self::PLAIN, Self::declared))
            .collect()
    }

    fn declared(inline: &InlineSampler) -> Self {
        let addressing = match inline.address_mode {
            AddressMode::ClampToEdge => Addressing::Edge,
            AddressMode::Repeat => Addressing::Repeat,
            AddressMode::MirroredRepeat => Addressing::Mirror,
            _ => Addressing::Border,
        };
        Self {
            normalized: inline.normalized,
            addressing,
            blends_pixels: inline.linear,
            ..Self::PLAIN
        }
    }
}
