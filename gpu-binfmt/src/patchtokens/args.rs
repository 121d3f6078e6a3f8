//! The tokens that place arguments, explicit and implicit.

use super::kernel::Tables;
use super::token::{self, Token};
use crate::error::{At, Result};
use crate::model::arg::{
    Access, ArgInfo, ArgKind, BufferKind, ImageField, ImageType, Piece, SamplerField, SamplerType,
};
use crate::model::kernel::{Kernel, KernelFlags};
use crate::model::payload::{ImplicitBuffer, ImplicitValue, Pointer, Slot, Surface};

/// Reads a token if it places an argument, and says whether it does.
pub(super) fn read<'a>(
    mut token: Token<'a>,
    kernel: &mut Kernel<'a>,
    tables: &Tables<'_>,
) -> Result<bool> {
    match token.code {
        token::DATA_PARAMETER => data_parameter(token, kernel)?,
        token::ARGUMENT_INFO => declaration(token, kernel)?,
        token::GLOBAL_ARGUMENT | token::STATEFUL_GLOBAL_ARGUMENT => {
            buffer(token, BufferKind::Global, kernel, tables)?
        }
        token::CONSTANT_ARGUMENT | token::STATEFUL_CONSTANT_ARGUMENT => {
            buffer(token, BufferKind::Constant, kernel, tables)?
        }
        token::DEVICE_QUEUE_ARGUMENT => buffer(token, BufferKind::DeviceQueue, kernel, tables)?,
        token::IMAGE_ARGUMENT => {
            let [index, kind, offset, _, _, writable, transformable] = token.words()?;
            let image = claim(kernel, index, token.offset, ArgKind::image)?;
            image.image_type = by_code(ImageType::ALL, kind);
            image.access = if writable != 0 { Access::ReadWrite } else { Access::ReadOnly };
            (image.surface, image.transformable) = (tables.surface(offset), transformable != 0);
        }
        token::SAMPLER_ARGUMENT => {
            let [index, kind, offset] = token.words()?;
            let sampler = claim(kernel, index, token.offset, ArgKind::sampler)?;
            sampler.sampler_type = by_code(SamplerType::ALL, kind);
            sampler.bindless = tables.bindless_slot(offset);
            sampler.index = tables.sampler(offset).filter(|_| sampler.bindless.is_none());
        }
        token::SIP_SURFACE => {
            let [_offset, _size, entry] = token.words()?;
            kernel.payload.buffer_mut(ImplicitBuffer::SystemThread).surface =
                u8::try_from(entry).ok().map(Surface::Table);
        }
        _ => return implicit_buffer(token, kernel, tables),
    }
    Ok(true)
}

/// The model lists image and sampler types in the order of their codes, which start at 1.
fn by_code<T: Copy>(all: &[T], code: u32) -> Option<T> {
    all.get((code as usize).checked_sub(1)?).copied()
}

/// The argument at `index`, which must be unused so far or of the kind that `as_kind` gives.
fn claim<'k, T>(
    kernel: &'k mut Kernel<'_>,
    index: u32,
    offset: usize,
    as_kind: fn(&mut ArgKind) -> Option<&mut T>,
) -> Result<&'k mut T> {
    as_kind(&mut kernel.arg_mut(index, offset)?.kind).ok_or_else(|| {
        At("patch token", offset)
            .malformed(format!("does not fit what argument {index} already is"))
    })
}

fn slot(offset: u32, size: u32) -> Option<Slot> {
    (offset != u32::MAX && size != 0).then_some(Slot { offset, size })
}

/// Reads the heap offset, payload offset and size with which most tokens describe a buffer.
fn pointer(token: &mut Token<'_>, tables: &Tables<'_>) -> Result<Pointer> {
    let [state, offset, size] = token.words()?;
    let surface = tables.surface(state);
    let address = slot(offset, size);
    Ok(Pointer { address, stateless: address.is_some(), surface, ..Pointer::default() })
}

fn buffer(
    mut token: Token<'_>,
    kind: BufferKind,
    kernel: &mut Kernel<'_>,
    tables: &Tables<'_>,
) -> Result<()> {
    let [index] = token.words()?;
    let pointer = match token.code {
        token::STATEFUL_GLOBAL_ARGUMENT | token::STATEFUL_CONSTANT_ARGUMENT => {
            Pointer { surface: tables.surface(token.words::<1>()?[0]), ..Pointer::default() }
        }
        _ => pointer(&mut token, tables)?,
    };
    let buffer = claim(kernel, index, token.offset, ArgKind::buffer)?;
    (buffer.kind, buffer.pointer) = (kind, pointer);
    Ok(())
}

fn implicit_buffer(
    mut token: Token<'_>,
    kernel: &mut Kernel<'_>,
    tables: &Tables<'_>,
) -> Result<bool> {
    let (buffer, starts_with_index) = match token.code {
        token::PRINTF_SURFACE => (ImplicitBuffer::Printf, true),
        token::EVENT_POOL_SURFACE => (ImplicitBuffer::EventPool, true),
        token::GLOBALS_SURFACE => (ImplicitBuffer::Globals, true),
        token::CONSTANTS_SURFACE => (ImplicitBuffer::Constants, true),
        token::PRIVATE_MEMORY => (ImplicitBuffer::Private, false),
        token::DEFAULT_QUEUE_SURFACE => (ImplicitBuffer::DefaultQueue, false),
        token::SYNC_BUFFER => (ImplicitBuffer::Sync, false),
        token::RT_GLOBAL_BUFFER => (ImplicitBuffer::RayTracingGlobals, false),
        _ => return Ok(false),
    };
    if starts_with_index {
        token.words::<1>()?;
    }
    *kernel.payload.buffer_mut(buffer) = pointer(&mut token, tables)?;
    if buffer == ImplicitBuffer::Private {
        let [size] = token.words()?;
        let per_lane = token.body.word(0) != Some(0);
        kernel.private_size = size.saturating_mul(if per_lane { kernel.simd_size } else { 1 });
    }
    Ok(true)
}

fn declaration<'a>(mut token: Token<'a>, kernel: &mut Kernel<'a>) -> Result<()> {
    let [index, address, access, name, type_name, qualifiers] = token.words()?;
    let mut text = |size| {
        token
            .body
            .take("argument declaration", size)
            .map(|text| String::from_utf8_lossy(text.c_bytes()))
    };
    let mut info = ArgInfo {
        address_qualifier: text(address)?,
        access_qualifier: text(access)?,
        name: text(name)?,
        ..ArgInfo::default()
    };
    info.set_type(text(type_name)?);
    info.type_qualifiers = text(qualifiers)?;
    kernel.arg_mut(index, token.offset)?.info = Some(info);
    Ok(())
}

/// What a `DATA_PARAMETER_*` code asks for.
enum Parameter {
    ByValue,
    Local,
    BufferOffset,
    /// No data, but the promise that a buffer is accessed only through its surface.
    BufferStateful,
    ImplicitArgs,
    Value(ImplicitValue),
    Image(ImageField),
    Sampler(SamplerField),
    /// Something that Intel's driver leaves zero, so that no kernel can depend on it.
    Unfilled,
}

impl Parameter {
    fn from_code(code: u32, source_offset: u32) -> Option<Self> {
        let dimension = u8::try_from(source_offset / 4).ok().filter(|&dimension| dimension < 3);
        Some(match code {
            1 => Self::ByValue,
            2 => Self::Value(ImplicitValue::LocalSize(dimension?)),
            3 => Self::Value(ImplicitValue::GlobalSize(dimension?)),
            4 => Self::Value(ImplicitValue::GroupCount(dimension?)),
            5 => Self::Value(ImplicitValue::WorkDimensions),
            8 => Self::Local,
            9 => Self::Image(ImageField::Width),
            10 => Self::Image(ImageField::Height),
            11 => Self::Image(ImageField::Depth),
            12 => Self::Image(ImageField::ChannelDataType),
            13 => Self::Image(ImageField::ChannelOrder),
            14 => Self::Sampler(SamplerField::AddressMode),
            15 => Self::Sampler(SamplerField::Normalized),
            16 => Self::Value(ImplicitValue::GlobalOffset(dimension?)),
            18 => Self::Image(ImageField::ArraySize),
            20 => Self::Image(ImageField::Samples),
            21 => Self::Sampler(SamplerField::SnapWorkaround),
            22 => Self::Value(ImplicitValue::ParentEvent),
            23 => Self::Sampler(SamplerField::VmeBlockType),
            24 => Self::Sampler(SamplerField::VmeSubpixelMode),
            25 => Self::Sampler(SamplerField::VmeSadAdjustMode),
            26 => Self::Sampler(SamplerField::VmeSearchPathType),
            27 => Self::Image(ImageField::MipLevels),
            28 => Self::Value(ImplicitValue::EnqueuedLocalSize(dimension?)),
            29 => Self::Value(ImplicitValue::MaxWorkGroupSize),
            30 => Self::Value(ImplicitValue::PreferredWorkGroupMultiple),
            31 => Self::Value(ImplicitValue::LocalWindowAddress),
            32 => Self::Value(ImplicitValue::LocalWindowSize),
            33 => Self::Value(ImplicitValue::PrivateMemorySize),
            34 => Self::Value(ImplicitValue::SimdSize),
            39 => Self::Image(ImageField::IsSrgb),
            42 => Self::BufferOffset,
            43 => Self::BufferStateful,
            44 => Self::Image(ImageField::FlatBase),
            45 => Self::Image(ImageField::FlatWidth),
            46 => Self::Image(ImageField::FlatHeight),
            47 => Self::Image(ImageField::FlatPitch),
            49 => Self::ImplicitArgs,
            6 | 7 | 17 | 19 | 35..=38 | 40 | 41 => Self::Unfilled,
            _ => return None,
        })
    }
}

fn data_parameter<'a>(whole: Token<'a>, kernel: &mut Kernel<'a>) -> Result<()> {
    let mut token = whole;
    let [code, index, offset, size, source_offset] = token.words()?;
    let (at, place) = (token.offset, slot(offset, size));
    let Some(parameter) = Parameter::from_code(code, source_offset) else {
        kernel.flags |= KernelFlags::UNKNOWN_PAYLOAD;
        kernel
            .unknown
            .push(crate::Unknown { name: format!("data parameter {code}"), ..whole.unknown() });
        return Ok(());
    };
    match parameter {
        Parameter::ByValue => {
            let is_pointer = token.body.word(3).is_some_and(|flag| flag != 0);
            claim(kernel, index, at, ArgKind::value)?.pieces.extend(place.map(|slot| Piece {
                source_offset,
                slot,
                is_pointer,
            }));
        }
        Parameter::Local => {
            let local = claim(kernel, index, at, ArgKind::local)?;
            (local.slot, local.alignment) = (place, source_offset);
        }
        Parameter::BufferOffset => {
            claim(kernel, index, at, ArgKind::buffer)?.pointer.buffer_offset = place
        }
        Parameter::BufferStateful => {
            claim(kernel, index, at, ArgKind::buffer)?.pointer.stateless = false
        }
        Parameter::ImplicitArgs => {
            *kernel.payload.buffer_mut(ImplicitBuffer::ImplicitArgs) =
                Pointer { address: place, stateless: true, ..Pointer::default() };
        }
        Parameter::Value(value) => kernel.payload.values.extend(place.map(|slot| (value, slot))),
        Parameter::Image(field) => {
            claim(kernel, index, at, ArgKind::image)?.fields.extend(place.map(|slot| (field, slot)))
        }
        Parameter::Sampler(field) => claim(kernel, index, at, ArgKind::sampler)?
            .fields
            .extend(place.map(|slot| (field, slot))),
        Parameter::Unfilled => {}
    }
    Ok(())
}
