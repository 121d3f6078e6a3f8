//! The items of `payload_arguments`.

use super::kernel::keys;
use super::yaml::Node;
use crate::error::{At, Result};
use crate::model::arg::{
    Access, ArgKind, BufferKind, ImageField, ImageType, Piece, SamplerField, SamplerType,
};
use crate::model::kernel::{Kernel, KernelFlags};
use crate::model::payload::{ImplicitBuffer, ImplicitValue, Slot, Surface};

/// Makes the value for one dimension.
type PerDimension = fn(u8) -> ImplicitValue;

pub(crate) const VECTORS: [(&str, PerDimension); 6] = [
    ("global_id_offset", ImplicitValue::GlobalOffset),
    ("local_size", ImplicitValue::LocalSize),
    ("enqueued_local_size", ImplicitValue::EnqueuedLocalSize),
    ("global_size", ImplicitValue::GlobalSize),
    ("group_count", ImplicitValue::GroupCount),
    ("region_group_size", ImplicitValue::RegionGroupSize),
];

pub(crate) const SCALARS: [(&str, ImplicitValue); 3] = [
    ("work_dimensions", ImplicitValue::WorkDimensions),
    ("region_group_dimension", ImplicitValue::RegionGroupDimension),
    ("region_group_wg_count", ImplicitValue::RegionGroupCount),
];

pub(crate) const ACCESS: [(&str, Access); 3] = [
    ("readonly", Access::ReadOnly),
    ("writeonly", Access::WriteOnly),
    ("readwrite", Access::ReadWrite),
];

/// The keys of one item.
#[derive(Default)]
struct Item<'n> {
    kind: &'n str,
    offset: Option<u32>,
    size: u32,
    arg_index: Option<u32>,
    mode: &'n str,
    space: &'n str,
    access: Access,
    sampler_index: Option<u8>,
    source_offset: Option<u32>,
    alignment: u32,
    image_type: Option<ImageType>,
    transformable: bool,
    sampler_type: Option<SamplerType>,
    is_pipe: bool,
    is_pointer: bool,
    table_entry: Option<u8>,
}

/// How an item fared.
enum Outcome {
    Applied,
    Unknown,
    /// Another item has made its argument one of another kind.
    Conflict,
}

pub(super) fn argument<'a>(node: &Node<'a>, kernel: &mut Kernel<'a>) -> Result<()> {
    let item = Item::read(node, kernel)?;
    let at = At(".ze_info payload argument", node.offset());
    let outcome = if item.implicit(kernel, at)? {
        Outcome::Applied
    } else if let Some(index) = item.arg_index {
        item.explicit(&mut kernel.arg_mut(index, at.1)?.kind).unwrap_or(Outcome::Conflict)
    } else {
        Outcome::Unknown
    };
    match outcome {
        Outcome::Applied => {}
        Outcome::Unknown => {
            kernel.flags |= KernelFlags::UNKNOWN_PAYLOAD;
            kernel.unknown.push(node.unknown(format!("payload_arguments.{}", item.kind)));
        }
        Outcome::Conflict => {
            return Err(
                at.malformed(format!("`{}` does not fit what its argument already is", item.kind))
            );
        }
    }
    let end = item.slot().map_or(0, |slot| slot.offset.saturating_add(slot.size));
    kernel.payload.cross_thread_size = kernel.payload.cross_thread_size.max(end);
    Ok(())
}

impl<'n> Item<'n> {
    fn read<'a>(node: &'n Node<'a>, kernel: &mut Kernel<'a>) -> Result<Self> {
        let mut item = Self::default();
        keys(node, "payload_arguments", kernel, |key, value, _| {
            match key {
                "arg_type" => item.kind = value.word()?,
                "offset" => item.offset = value.optional()?,
                "size" => item.size = value.number()?,
                "arg_index" => item.arg_index = value.optional()?,
                "addrmode" => item.mode = value.word()?,
                "addrspace" => item.space = value.word()?,
                "sampler_index" => item.sampler_index = value.optional()?,
                "source_offset" => item.source_offset = value.optional()?,
                "slm_alignment" => item.alignment = value.number()?,
                "image_transformable" => item.transformable = value.flag()?,
                "is_pipe" => item.is_pipe = value.flag()?,
                "is_ptr" => item.is_pointer = value.flag()?,
                "bti_value" => item.table_entry = value.optional()?,
                "access_type" => {
                    let word = value.word()?;
                    return Ok(ACCESS
                        .iter()
                        .find(|access| access.0 == word)
                        .map(|access| item.access = access.1)
                        .is_some());
                }
                "image_type" => {
                    return Ok(ImageType::from_name(value.word()?)
                        .map(|known| item.image_type = Some(known))
                        .is_some());
                }
                "sampler_type" => {
                    return Ok(SamplerType::from_name(value.word()?)
                        .map(|known| item.sampler_type = Some(known))
                        .is_some());
                }
                // Repeats of what `inline_samplers` says.
                "sampler_desc_addrmode" | "sampler_desc_filtermode" | "sampler_desc_normalized" => {
                }
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        Ok(item)
    }

    fn slot(&self) -> Option<Slot> {
        self.offset.filter(|_| self.size != 0).map(|offset| Slot { offset, size: self.size })
    }

    fn bindless(&self) -> Option<Slot> {
        self.slot().filter(|_| self.mode == "bindless")
    }

    /// Applies an item that the driver fills by itself, and says whether this is one.
    fn implicit(&self, kernel: &mut Kernel<'_>, at: At) -> Result<bool> {
        let payload = &mut kernel.payload;
        if let Some((_, value)) = VECTORS.iter().find(|vector| vector.0 == self.kind) {
            let slot = self.slot().filter(|slot| matches!(slot.size, 4 | 8 | 12));
            let slot = slot.ok_or_else(|| {
                at.malformed(format!("`{}` needs an offset and 4, 8 or 12 bytes", self.kind))
            })?;
            let component = |dimension: u32| Slot {
                offset: slot.offset.saturating_add(4 * dimension),
                size: 4,
            };
            payload.values.extend(
                (0..slot.size / 4).map(|dimension| (value(dimension as u8), component(dimension))),
            );
        } else if let Some(&(_, value)) = SCALARS.iter().find(|scalar| scalar.0 == self.kind) {
            payload.values.extend(self.slot().map(|slot| (value, slot)));
        } else if let Some(buffer) = ImplicitBuffer::from_name(self.kind) {
            let pointer = payload.buffer_mut(buffer);
            pointer.surface = self
                .bindless()
                .map(Surface::Bindless)
                .or(self.table_entry.map(Surface::Table))
                .or(pointer.surface);
            if self.mode != "bindless" && self.slot().is_some() {
                (pointer.address, pointer.stateless) = (self.slot(), true);
            }
        } else if self.kind == "inline_sampler" {
            let sampler = kernel
                .inline_samplers
                .iter_mut()
                .find(|sampler| Some(sampler.index) == self.sampler_index);
            sampler
                .ok_or_else(|| at.malformed("names a sampler that `inline_samplers` lacks"))?
                .bindless = self.bindless();
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Applies an item that belongs to an argument. `None` is a conflict.
    fn explicit(&self, arg: &mut ArgKind) -> Option<Outcome> {
        let slot = self.slot();
        match self.kind {
            "arg_bypointer" => return self.by_pointer(arg),
            "arg_byvalue" => {
                let piece = |slot| Piece {
                    source_offset: self.source_offset.unwrap_or(0),
                    slot,
                    is_pointer: self.is_pointer,
                };
                arg.value()?.pieces.extend(slot.map(piece));
            }
            "buffer_address" => {
                let pointer = &mut arg.buffer()?.pointer;
                pointer.address = slot.or(pointer.address);
            }
            "buffer_offset" => arg.buffer()?.pointer.buffer_offset = slot,
            "buffer_size" => arg.buffer()?.pointer.buffer_size = slot,
            other => match (ImageField::from_name(other), SamplerField::from_name(other)) {
                (Some(field), _) => arg.image()?.fields.extend(slot.map(|slot| (field, slot))),
                (_, Some(field)) => arg.sampler()?.fields.extend(slot.map(|slot| (field, slot))),
                _ => return Some(Outcome::Unknown),
            },
        }
        Some(Outcome::Applied)
    }

    fn by_pointer(&self, arg: &mut ArgKind) -> Option<Outcome> {
        match (self.space, self.mode) {
            ("local", _) | (_, "slm") => {
                let local = arg.local()?;
                (local.slot, local.alignment) = (self.slot(), self.alignment);
            }
            ("image", "stateful" | "bindless") => {
                let image = arg.image()?;
                (image.image_type, image.access, image.transformable) =
                    (self.image_type, self.access, self.transformable);
                image.surface = self.bindless().map(Surface::Bindless).or(image.surface);
            }
            ("sampler", "stateful" | "bindless") => {
                let sampler = arg.sampler()?;
                (sampler.sampler_type, sampler.index, sampler.bindless) =
                    (self.sampler_type, self.sampler_index, self.bindless());
            }
            ("global" | "constant" | "", "stateless" | "stateful" | "bindless") => {
                let buffer = arg.buffer()?;
                buffer.access = self.access;
                buffer.kind = match self.space {
                    _ if self.is_pipe => BufferKind::Pipe,
                    "constant" => BufferKind::Constant,
                    _ => buffer.kind,
                };
                let pointer = &mut buffer.pointer;
                pointer.surface = self.bindless().map(Surface::Bindless).or(pointer.surface);
                if self.mode == "stateless" && self.slot().is_some() {
                    (pointer.address, pointer.stateless) = (self.slot(), true);
                }
            }
            _ => return Some(Outcome::Unknown),
        }
        Some(Outcome::Applied)
    }
}
