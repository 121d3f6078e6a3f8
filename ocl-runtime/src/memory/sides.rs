//! Memory objects as the two sides of transfers.

use std::sync::Arc;

use gpu_exec::Held;

use crate::image::{Pitches, Pixels};
use crate::transfer::{Rows, Side, Transfer};
use crate::{HostPtr, Image, Mem};

/// The rows of so many of `image`'s pixels, in memory that has these `pitches`.
pub(crate) fn pixel_rows(
    image: &Image,
    [width, height, depth]: [usize; 3],
    pitches: Pitches,
) -> Rows {
    Rows {
        region: [width * image.pixel_size(), height, depth],
        row_pitch: pitches.row,
        slice_pitch: pitches.slice,
    }
}

impl Mem {
    /// `rows` from `offset`, which the caller has checked to be within it.
    pub(crate) fn side(self: &Arc<Self>, offset: usize, rows: Rows) -> Side {
        let gpu = Some((self.address() + offset as u64, self.clone() as Held));
        Side { host: self.data().add(offset), gpu, placement: self.placement().clone(), rows }
    }

    /// `pixels` of its `image`.
    pub(crate) fn side_of_pixels(self: &Arc<Self>, image: &Image, pixels: &Pixels) -> Side {
        self.side(
            image.offset(pixels, image.pitches),
            pixel_rows(image, pixels.extent, image.pitches),
        )
    }

    /// The copy of `size` bytes, from `offset`, to `host`.
    pub(super) fn copy_to(self: &Arc<Self>, host: HostPtr, offset: usize, size: usize) -> Transfer {
        let rows = Rows::linear(size);
        Transfer::between(self.side(offset, rows), Side::on_host(host, rows))
    }

    /// The copy of `pixels` of its `image` to their place in the application's memory at `host`.
    pub(super) fn copy_pixels_to(
        self: &Arc<Self>,
        host: HostPtr,
        image: &Image,
        pixels: &Pixels,
    ) -> Transfer {
        let first = host.add(image.offset(pixels, image.host_pitches));
        let to = Side::on_host(first, pixel_rows(image, pixels.extent, image.host_pitches));
        Transfer::between(self.side_of_pixels(image, pixels), to)
    }
}
