//! `cl_intel_motion_estimation`: its accelerators, and the source and the range of its built-in kernel.

use std::sync::Arc;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::error::{Error, Result, require};
use crate::{Context, NdRange};

/// The kernels that every device has built in.
pub const BUILT_IN_KERNELS: &[&str] = &["block_motion_estimate_intel"];

const MACROBLOCK: usize = 16;
/// The work-items that search for one macroblock.
const GROUP_ITEMS: usize = 32;

/// `cl_motion_estimation_desc_intel`.
#[derive(Clone, Copy, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub(crate) struct Descriptor {
    /// How many times a macroblock is halved each way.
    pub(crate) block_type: u32,
    subpixel_mode: u32,
    sad_adjust_mode: u32,
    search_path: u32,
}

/// The settings of a motion search.
pub struct Accelerator {
    descriptor: Descriptor,
    context: Arc<Context>,
}

impl Accelerator {
    /// An accelerator for the bytes of a `cl_motion_estimation_desc_intel`.
    pub fn for_motion_estimation(context: &Arc<Context>, descriptor: &[u8]) -> Result<Self> {
        match Descriptor::read_from_bytes(descriptor) {
            Ok(
                descriptor @ Descriptor {
                    block_type: 0..=2,
                    subpixel_mode: 0..=2,
                    sad_adjust_mode: 0..=1,
                    search_path: 0 | 1 | 5,
                },
            ) => Ok(Self { descriptor, context: context.clone() }),
            _ => Err(Error::InvalidAcceleratorDescriptor),
        }
    }

    /// The descriptor that it was made from.
    pub fn descriptor(&self) -> &[u8] {
        self.descriptor.as_bytes()
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }
}

/// The source of the built-in kernels.
pub(crate) fn source() -> String {
    format!("#define GROUP_ITEMS {GROUP_ITEMS}\n{}", include_str!("estimate.cl"))
}

/// The range that runs for a `region` of pixels: a work-group for each whole or partial macroblock.
pub(crate) fn range_for(region: &NdRange) -> Result<NdRange> {
    let [columns, rows] = macroblocks(region)?;
    require(region.local().is_none(), Error::InvalidWorkGroupSize)?;
    NdRange::new(Some(&region.offset()), &[columns * GROUP_ITEMS, rows], Some(&[GROUP_ITEMS, 1]))
        .map_err(|_| Error::InvalidImageSize)
}

pub(crate) fn macroblocks(region: &NdRange) -> Result<[usize; 2]> {
    let size: [usize; 2] = region.global().try_into().map_err(|_| Error::InvalidWorkDimension)?;
    Ok(size.map(|pixels| pixels.div_ceil(MACROBLOCK)))
}
