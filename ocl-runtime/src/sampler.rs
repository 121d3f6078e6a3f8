//! Samplers: how a kernel addresses and filters an image.

use std::sync::Arc;

use crate::Context;
use crate::error::{Error, Result, require};

/// What a coordinate outside the image reads, with the values of `cl_addressing_mode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Addressing {
    /// Anything: the kernel stays within the image.
    None = 0x1130,
    /// The nearest pixel.
    ClampToEdge = 0x1131,
    /// The border colour.
    #[default]
    Clamp = 0x1132,
    /// The image repeats.
    Repeat = 0x1133,
    /// The image repeats, every other time mirrored.
    MirroredRepeat = 0x1134,
}

/// What lies between pixels or between mip levels, with the values of `cl_filter_mode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Filter {
    /// The nearest one.
    #[default]
    Nearest = 0x1140,
    /// A weighted average.
    Linear = 0x1141,
}

/// A sampler's settings. The default is OpenCL's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SamplerDesc {
    /// Whether coordinates run from 0 to 1, and do not count pixels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// The filter within a mip level.
    pub filter: Filter,
    /// The filter between mip levels.
    pub mip_filter: Filter,
    /// The lowest level of detail that is read.
    pub min_lod: f32,
    /// The highest.
    pub max_lod: f32,
}

impl Default for SamplerDesc {
    fn default() -> Self {
        Self {
            normalized: true,
            addressing: Addressing::default(),
            filter: Filter::default(),
            mip_filter: Filter::default(),
            min_lod: 0.0,
            max_lod: f32::MAX,
        }
    }
}

impl From<&SamplerDesc> for gpu_exec::Sampler {
    fn from(desc: &SamplerDesc) -> Self {
        Self {
            normalized: desc.normalized,
            addressing: match desc.addressing {
                Addressing::None | Addressing::Clamp => gpu_exec::Addressing::Border,
                Addressing::ClampToEdge => gpu_exec::Addressing::Edge,
                Addressing::Repeat => gpu_exec::Addressing::Repeat,
                Addressing::MirroredRepeat => gpu_exec::Addressing::Mirror,
            },
            blends_pixels: desc.filter == Filter::Linear,
            blends_levels: desc.mip_filter == Filter::Linear,
            lod_range: [desc.min_lod, desc.max_lod],
        }
    }
}

/// A sampler object.
pub struct Sampler {
    desc: SamplerDesc,
    context: Arc<Context>,
}

impl Sampler {
    /// The most samplers that a kernel can use.
    pub const MAX_ARGS: u32 = 16;

    /// A sampler for the kernels of `context`.
    pub fn new(context: &Arc<Context>, desc: SamplerDesc) -> Result<Arc<Self>> {
        require(!desc.min_lod.is_nan() && !desc.max_lod.is_nan(), Error::InvalidValue)?;
        Ok(Arc::new(Self { desc, context: context.clone() }))
    }

    /// Its settings.
    pub fn desc(&self) -> &SamplerDesc {
        &self.desc
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }
}
