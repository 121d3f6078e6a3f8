//! The commands that move an image's pixels. Each is a transfer of rows.

use std::sync::Arc;

use super::rect::Rows;
use super::{Place, Side, Source, Transfer};
use crate::error::{Error, Result, require};
use crate::image::{Pitches, Pixels};
use crate::{Context, HostPtr, Image, ImageType, MapFlags, Mem};

/// A pixel of an image, where a region starts.
#[derive(Clone, Copy)]
pub struct ImagePlace<'a> {
    /// The image.
    pub image: &'a Arc<Mem>,
    /// Its coordinates, then its layer, then zeros.
    pub origin: [usize; 3],
    /// Its mip level.
    pub level: u32,
}

/// Pixels outside an image.
#[derive(Clone, Copy)]
pub struct LinearPixels<'a> {
    /// The first.
    pub place: Place<'a>,
    /// The bytes between rows, or 0 for no gaps.
    pub row_pitch: usize,
    /// The bytes between slices or layers, or 0 for no gaps.
    pub slice_pitch: usize,
}

/// What to do with a region of an image.
#[derive(Clone, Copy)]
pub enum ImageAction<'a> {
    /// Copies it out.
    Read(LinearPixels<'a>),
    /// Copies pixels into it.
    Write(LinearPixels<'a>),
    /// Copies it to an image of the same format.
    CopyTo(ImagePlace<'a>),
    /// Sets it to a colour: the bits of four floats, or integers for an integer format.
    Fill([u32; 4]),
}

impl<'a> ImagePlace<'a> {
    pub(crate) fn select(
        &self,
        context: &Arc<Context>,
        region: [usize; 3],
    ) -> Result<(&'a Image, Pixels)> {
        let image = self.image.image_of(context)?;
        Ok((image, image.desc.select(self.origin, region, self.level)?))
    }
}

fn rows(image: &Image, [width, height, depth]: [usize; 3], pitches: Pitches) -> Rows {
    Rows {
        region: [width * image.pixel_size(), height, depth],
        row_pitch: pitches.row,
        slice_pitch: pitches.slice,
    }
}

impl Side {
    pub(super) fn of_image(mem: &Arc<Mem>, image: &Image, pixels: &Pixels) -> Self {
        let offset = image.offset(pixels, image.pitches);
        Self::of_object(mem, offset, rows(image, pixels.extent, image.pitches))
    }

    fn of_linear(
        context: &Arc<Context>,
        linear: LinearPixels<'_>,
        image: &Image,
        pixels: &Pixels,
    ) -> Result<Self> {
        let slice_pitch = if image.desc.ty.has_slices() { linear.slice_pitch } else { 0 };
        let pitches =
            Pitches::of_host([linear.row_pitch, slice_pitch], pixels.extent, image.pixel_size())
                .filter(|pitches| pitches.span(pixels.extent, image.pixel_size()).is_some())
                .ok_or(Error::InvalidValue)?;
        Self::new(context, linear.place, 0, rows(image, pixels.extent, pitches))
    }
}

impl Transfer {
    pub(super) fn of_image(
        context: &Arc<Context>,
        place: ImagePlace<'_>,
        region: [usize; 3],
        action: ImageAction<'_>,
    ) -> Result<Self> {
        let (image, pixels) = place.select(context, region)?;
        let own = Side::of_image(place.image, image, &pixels);
        let outside = |linear: LinearPixels<'_>, access| {
            if let Place::Host(_) = linear.place {
                place.image.flags().allow_host(access)?;
            }
            Side::of_linear(context, linear, image, &pixels)
        };
        Ok(match action {
            ImageAction::Read(to) => {
                Self { to: outside(to, MapFlags::READ)?, from: Source::Memory(own) }
            }
            ImageAction::Write(from) => {
                Self { from: Source::Memory(outside(from, MapFlags::WRITE)?), to: own }
            }
            ImageAction::Fill(color) => {
                Self { from: Source::Pattern(image.format.pixel(color).collect()), to: own }
            }
            ImageAction::CopyTo(target) => Self::between_images(context, place, target, region)?,
        })
    }

    fn between_images(
        context: &Arc<Context>,
        from: ImagePlace<'_>,
        to: ImagePlace<'_>,
        region: [usize; 3],
    ) -> Result<Self> {
        let same_format =
            from.image.image_of(context)?.format == to.image.image_of(context)?.format;
        require(same_format, Error::ImageFormatMismatch)?;
        let side = |place: ImagePlace<'_>| {
            let (image, pixels) = place.select(context, region)?;
            let mut side = Side::of_image(place.image, image, &pixels);
            // The layers of a 1D array meet the rows of other types.
            if image.desc.ty == ImageType::D1Array {
                let Rows { region: [width, _, layers], slice_pitch, .. } = side.rows;
                side.rows = Rows {
                    region: [width, layers, 1],
                    row_pitch: slice_pitch,
                    slice_pitch: slice_pitch * layers,
                };
            }
            Ok::<_, Error>(side)
        };
        let (source, target) = (side(from)?, side(to)?);
        let overlap =
            source.rows.overlap(source.host.address(), &target.rows, target.host.address());
        require(!overlap, Error::MemCopyOverlap)?;
        Ok(Self { from: Source::Memory(source), to: target })
    }

    /// Copies `pixels` of an image to their place in the application's memory at `host_ptr`.
    pub(crate) fn mirror(
        mem: &Arc<Mem>,
        image: &Image,
        pixels: &Pixels,
        host_ptr: HostPtr,
    ) -> Self {
        let host = host_ptr.add(image.offset(pixels, image.host_pitches));
        let to = Side::on_host(host, rows(image, pixels.extent, image.host_pitches));
        Self { from: Source::Memory(Side::of_image(mem, image, pixels)), to }
    }

    /// A copy in the other direction.
    pub(crate) fn reversed(mut self) -> Self {
        if let Source::Memory(from) = &mut self.from {
            std::mem::swap(from, &mut self.to);
        }
        self
    }
}
