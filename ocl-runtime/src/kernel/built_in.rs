//! The rules for the arguments of the built-in kernel that estimates motion.

use zerocopy::FromBytes;

use super::args::Arguments;
use crate::error::{Error, Result, require};
use crate::motion::{Descriptor, macroblocks, range_for};
use crate::{ChannelOrder, ChannelType, ImageType, MemKind, NdRange};

/// The kernel's parameters.
pub(super) const ACCELERATOR: usize = 0;
const IMAGES: [usize; 2] = [1, 2];
const PREDICTORS: usize = 3;
const VECTORS: usize = 4;
const RESIDUALS: usize = 5;

/// As [`range_for`], if the images hold `region` and the buffers have room for its blocks.
#[cold]
pub(super) fn checked_range(arguments: &Arguments, region: &NdRange) -> Result<NdRange> {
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
