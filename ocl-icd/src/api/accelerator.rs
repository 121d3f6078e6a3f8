//! `cl_intel_accelerator`.

use std::ffi::c_void;

use ocl_runtime::{Error, Result};
use opencl_sys::*;

use super::context::Context;
use crate::abi::{Handle, Held, Info, array, object, require};

pub(crate) struct Accelerator {
    pub(crate) inner: ocl_runtime::Accelerator,
    context: Held<Context>,
}
object!(Accelerator, InvalidAccelerator);

pub(crate) fn create(
    context: Handle<Context>,
    kind: u32,
    size: usize,
    descriptor: *const c_void,
) -> Result<Handle<Accelerator>> {
    require(kind == CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL, Error::InvalidAcceleratorType)?;
    // SAFETY: the application passes a descriptor of that size.
    let descriptor = unsafe { array(descriptor.cast(), size) }.unwrap_or_default();
    let inner = ocl_runtime::Accelerator::for_motion_estimation(&context.inner, descriptor)?;
    Handle::create(Accelerator { inner, context: context.hold() })
}

pub(crate) fn get_info(accelerator: Handle<Accelerator>, name: u32, info: Info) -> Result<()> {
    match name {
        CL_ACCELERATOR_DESCRIPTOR_INTEL => info.list(accelerator.inner.descriptor()),
        CL_ACCELERATOR_REFERENCE_COUNT_INTEL => info.uint(accelerator.reference_count()),
        CL_ACCELERATOR_CONTEXT_INTEL => info.handle(*accelerator.context),
        CL_ACCELERATOR_TYPE_INTEL => info.uint(CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL),
        _ => Err(Error::InvalidValue),
    }
}
