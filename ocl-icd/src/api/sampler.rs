//! Samplers.

use std::sync::Arc;

use ocl_runtime::{Addressing, Error, Filter, Result, SamplerDesc};
use opencl_sys::*;

use super::context::Context;
use crate::abi::{Handle, Held, Info, Properties, object};

pub(crate) struct Sampler {
    pub(crate) inner: Arc<ocl_runtime::Sampler>,
    context: Held<Context>,
    properties: Vec<u64>,
}
object!(Sampler, InvalidSampler);

fn addressing(code: u64) -> Result<Addressing> {
    use Addressing::*;
    let modes = [None, ClampToEdge, Clamp, Repeat, MirroredRepeat];
    modes.into_iter().find(|&mode| mode as u64 == code).ok_or(Error::InvalidValue)
}

fn filter(code: u64) -> Result<Filter> {
    [Filter::Nearest, Filter::Linear]
        .into_iter()
        .find(|&mode| mode as u64 == code)
        .ok_or(Error::InvalidValue)
}

fn new(
    context: Handle<Context>,
    pairs: &[[u64; 2]],
    properties: &[u64],
) -> Result<Handle<Sampler>> {
    let mut desc = SamplerDesc::default();
    for &[name, value] in pairs {
        match u32::try_from(name) {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => desc.normalized = value != 0,
            Ok(CL_SAMPLER_ADDRESSING_MODE) => desc.addressing = addressing(value)?,
            Ok(CL_SAMPLER_FILTER_MODE) => desc.filter = filter(value)?,
            Ok(CL_SAMPLER_MIP_FILTER_MODE) => desc.mip_filter = filter(value)?,
            // A float stands in the property's first four bytes.
            Ok(CL_SAMPLER_LOD_MIN) => desc.min_lod = f32::from_bits(value as u32),
            Ok(CL_SAMPLER_LOD_MAX) => desc.max_lod = f32::from_bits(value as u32),
            _ => return Err(Error::InvalidValue),
        }
    }
    let inner = ocl_runtime::Sampler::new(&context.inner, desc)?;
    Handle::create(Sampler { inner, context: context.hold(), properties: properties.to_vec() })
}

pub(crate) fn create(
    context: Handle<Context>,
    normalized: bool,
    addressing: u32,
    filter: u32,
) -> Result<Handle<Sampler>> {
    let pairs = [
        [CL_SAMPLER_NORMALIZED_COORDS, normalized.into()],
        [CL_SAMPLER_ADDRESSING_MODE, addressing],
        [CL_SAMPLER_FILTER_MODE, filter],
    ];
    new(context, &pairs.map(|pair| pair.map(u64::from)), &[])
}

pub(crate) fn create_with_properties(
    context: Handle<Context>,
    properties: Properties<u64>,
) -> Result<Handle<Sampler>> {
    new(context, properties.pairs(Error::InvalidValue)?, properties.as_slice())
}

pub(crate) fn get_info(sampler: Handle<Sampler>, name: u32, info: Info) -> Result<()> {
    let desc = sampler.inner.desc();
    match name {
        CL_SAMPLER_REFERENCE_COUNT => info.uint(sampler.reference_count()),
        CL_SAMPLER_CONTEXT => info.handle(*sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => info.bool(desc.normalized),
        CL_SAMPLER_ADDRESSING_MODE => info.uint(desc.addressing as u32),
        CL_SAMPLER_FILTER_MODE => info.uint(desc.filter as u32),
        CL_SAMPLER_MIP_FILTER_MODE => info.uint(desc.mip_filter as u32),
        CL_SAMPLER_LOD_MIN => info.uint(desc.min_lod.to_bits()),
        CL_SAMPLER_LOD_MAX => info.uint(desc.max_lod.to_bits()),
        CL_SAMPLER_PROPERTIES => info.list(&sampler.properties),
        _ => Err(Error::InvalidValue),
    }
}
