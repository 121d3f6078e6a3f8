//! `cl_intel_motion_estimation`: its accelerators, and the rules of its built-in kernel.

use std::sync::Arc;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::error::{Error, Result, require};
use crate::kernel::Arguments;
use crate::{ChannelOrder, ChannelType, Context, ImageType, MemKind, NdRange};

/// The kernels that every device has built in.
pub const BUILT_IN_KERNELS: &[&str] = &["block_motion_estimate_intel"];

const MACROBLOCK: usize = 16;
/// The work-items that search for one macroblock.
const GROUP_ITEMS: usize = 32;

/// The kernel's parameters.
pub(crate) const ACCELERATOR: usize = 0;
const IMAGES: [usize; 2] = [1, 2];
const PREDICTORS: usize = 3;
const VECTORS: usize = 4;
const RESIDUALS: usize = 5;

/// `cl_motion_estimation_desc_intel`.
#[derive(Clone, Copy, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
struct Descriptor {
    /// How many times a macroblock is halved each way.
    block_type: u32,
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

fn macroblocks(region: &NdRange) -> Result<[usize; 2]> {
    let size: [usize; 2] = region.global().try_into().map_err(|_| Error::InvalidWorkDimension)?;
    Ok(size.map(|pixels| pixels.div_ceil(MACROBLOCK)))
}

/// As [`range_for`], if the images hold `region` and the buffers have room for its blocks.
#[cold]
pub(crate) fn checked_range(arguments: &Arguments, region: &NdRange) -> Result<NdRange> {
    let range = range_for(region)?;
    let [columns, rows] = macroblocks(region)?;
    for index in IMAGES {
        let mem = arguments.mem(index).ok_or(Error::InvalidKernelArgs)?;
        let MemKind::Image(image) = mem.kind() else { return Err(Error::InvalidKernelArgs) };
        require(image.desc.ty == ImageType::D2, Error::InvalidKernelArgs)?;
        let is_luminance =
            (image.format.order, image.format.ty) == (ChannelOrder::R, ChannelType::Unorm8);
        require(is_luminance, Error::InvalidImageFormatDescriptor)?;
        let ends =
            region.offset().into_iter().zip(region.global()).map(|(start, size)| start + size);
        let fits = ends.zip([image.desc.width, image.desc.height]).all(|(end, size)| end <= size);
        require(fits, Error::InvalidImageSize)?;
    }
    let descriptor =
        arguments.bytes(ACCELERATOR).and_then(|bytes| Descriptor::read_from_bytes(bytes).ok());
    let blocks = (columns * rows) << (2 * descriptor.ok_or(Error::InvalidKernelArgs)?.block_type);
    require(arguments.room(VECTORS).is_some(), Error::InvalidKernelArgs)?;
    let needs = [
        (PREDICTORS, columns * rows * size_of::<[i16; 2]>()),
        (VECTORS, blocks * size_of::<[i16; 2]>()),
        (RESIDUALS, blocks * size_of::<u16>()),
    ];
    let fits = |(index, size)| arguments.room(index).is_none_or(|room| room >= size);
    require(needs.into_iter().all(fits), Error::InvalidBufferSize).map(|()| range)
}
