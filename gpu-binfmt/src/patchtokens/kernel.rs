//! A kernel's heaps, and the tokens that describe it as a whole.

use std::borrow::Cow;

use super::token::{self, Token};
use super::{DebugData, args};
use crate::encoded::{Metadata, PatchtokensKernel};
use crate::error::{At, Result};
use crate::limits;
use crate::model::arg::ArgKind;
use crate::model::kernel::{AddressMode, InlineSampler, Kernel, KernelFlags, complete_order};
use crate::model::payload::{LocalIds, Slot, Surface};
use crate::model::program::Code;
use crate::span::Span;

/// The version whose execution environment gained `CompiledSIMD1`, in the middle.
const SIMD1_FIELD_VERSION: u32 = 1082;
const SAMPLER_STATE_SIZE: u32 = 16;
const INLINE_DATA_SIZE: u32 = 32;

/// Turns the heap offsets that tokens use into the indices of the model.
#[derive(Default)]
pub(super) struct Tables<'a> {
    /// Holds the offset of each entry's surface state.
    binding_table: &'a [[u8; 4]],
    sampler_states: Span<'a>,
    sampler_offset: u32,
    bindless: bool,
}

impl Tables<'_> {
    pub(super) fn surface(&self, offset: u32) -> Option<Surface> {
        if self.bindless {
            return self.bindless_slot(offset).map(Surface::Bindless);
        }
        let entry =
            self.binding_table.iter().position(|entry| u32::from_le_bytes(*entry) == offset);
        entry.map(|index| Surface::Table(index as u8))
    }

    pub(super) fn bindless_slot(&self, offset: u32) -> Option<Slot> {
        (self.bindless && offset != u32::MAX).then_some(Slot { offset, size: 4 })
    }

    pub(super) fn sampler(&self, offset: u32) -> Option<u8> {
        let distance = offset
            .checked_sub(self.sampler_offset)
            .filter(|&distance| (distance as usize) < self.sampler_states.bytes.len());
        distance.map(|distance| (distance / SAMPLER_STATE_SIZE) as u8)
    }
}

/// Splits the next kernel off a program.
pub(super) fn take_kernel<'a>(
    rest: &mut Span<'a>,
    version: u32,
    debug_data: &DebugData<'a>,
) -> Result<Code<'a>> {
    let offset = rest.offset;
    let [
        checksum,
        _,
        _,
        name_size,
        token_bytes,
        code_size,
        general_size,
        dynamic_size,
        surface_size,
        unpadded_size,
    ] = rest.words("kernel header")?;
    let start = *rest;
    let name = rest.take("kernel name", name_size)?.c_str("kernel name")?;
    let bytes = rest.take("kernel code", code_size)?.bytes;
    rest.take("general state heap", general_size)?;
    let dynamic_heap = rest.take("dynamic state heap", dynamic_size)?;
    let surface_heap = rest.take("surface state heap", surface_size)?;
    let tokens = rest.take("kernel patch list", token_bytes)?;
    let checked_bytes = &start.bytes[..rest.offset - start.offset];
    let [debug_elf, debug_isa_map] = debug_data.get(name).copied().unwrap_or_default();
    let source = PatchtokensKernel {
        offset,
        version,
        checksum,
        checked_bytes,
        dynamic_heap,
        surface_heap,
        tokens,
        debug_elf,
        debug_isa_map: debug_isa_map.bytes,
    };
    let unpadded_size = Some(unpadded_size as usize)
        .filter(|size| (1..bytes.len()).contains(size))
        .unwrap_or(bytes.len());
    Ok(Code { name: name.into(), bytes, unpadded_size, metadata: Metadata::Patchtokens(source) })
}

pub(crate) fn verify_checksum(source: &PatchtokensKernel<'_>) -> Result<()> {
    let actual = checksum(source.checked_bytes);
    if actual == source.checksum {
        return Ok(());
    }
    Err(At("kernel header", source.offset).malformed(format!(
        "has the checksum {:#010x}, but the kernel gives {actual:#010x}",
        source.checksum
    )))
}

pub(crate) fn decode_kernel<'a>(
    source: &PatchtokensKernel<'a>,
    kernel: &mut Kernel<'a>,
    grf_size: u32,
) -> Result<()> {
    let present = |bytes: &'a [u8]| (!bytes.is_empty()).then_some(Cow::Borrowed(bytes));
    (kernel.debug_elf, kernel.debug_isa_map) =
        (present(source.debug_elf.bytes), present(source.debug_isa_map));
    let mut tables = Tables::default();
    let mut dependent = Vec::new();
    let mut list = source.tokens;
    while let Some(token) = Token::take(&mut list)? {
        if !read_independent(source, token, kernel, &mut tables)? {
            dependent.push(token);
        }
    }
    // `BUFFER_STATEFUL` amends an argument whose own token may come after it.
    dependent.sort_by_key(|token| token.code == token::DATA_PARAMETER);
    for token in dependent {
        match token.code {
            token::THREAD_PAYLOAD => thread_payload(token, kernel, grf_size)?,
            _ if args::read(token, kernel, &tables)? => {}
            _ => kernel.unknown.push(token.unknown()),
        }
    }
    inline_samplers(kernel, &tables)?;
    kernel.spill_size = kernel.scratch_size[0];
    kernel.finish(source.offset)
}

/// Reads a token that can be understood without any other, and says whether this is one.
fn read_independent<'a>(
    source: &PatchtokensKernel<'a>,
    mut token: Token<'a>,
    kernel: &mut Kernel<'a>,
    tables: &mut Tables<'a>,
) -> Result<bool> {
    match token.code {
        token::EXECUTION_ENVIRONMENT => {
            tables.bindless = execution_environment(source, token, kernel)?
        }
        token::BINDING_TABLE_STATE => {
            let [offset, count] = token.words()?;
            kernel.binding_table_size = At("binding table size", token.offset)
                .at_most(count, limits::BINDING_TABLE_ENTRIES)?;
            let start = if count == 0 { 0 } else { offset.into() };
            tables.binding_table = source
                .surface_heap
                .slice("binding table", start, (4 * count).into())?
                .bytes
                .as_chunks()
                .0;
        }
        token::SAMPLER_STATE_ARRAY => {
            let [offset, count] = token.words()?;
            kernel.sampler_count =
                At("sampler count", token.offset).at_most(count, limits::SAMPLERS)?;
            tables.sampler_states = source.dynamic_heap.slice(
                "sampler states",
                offset.into(),
                (SAMPLER_STATE_SIZE * count).into(),
            )?;
            tables.sampler_offset = offset;
        }
        token::LOCAL_SURFACE => kernel.slm_size = token.words::<2>()?[1],
        token::MEDIA_VFE_STATE => kernel.scratch_size[0] = token.words::<2>()?[1],
        token::MEDIA_VFE_STATE_SLOT1 => kernel.scratch_size[1] = token.words::<2>()?[1],
        token::DATA_PARAMETER_STREAM => [kernel.payload.cross_thread_size] = token.words()?,
        token::ATTRIBUTES_INFO => {
            let [size] = token.words()?;
            kernel.attributes =
                attributes(token.body.take("kernel attributes", size)?.c_str("kernel attributes")?);
        }
        token::STRING => {
            let [index, size] = token.words()?;
            kernel
                .printf_strings
                .push((index, unescape(token.body.take("printf string", size)?.c_bytes())));
        }
        token::GTPIN_INFO => kernel.gtpin_info = Some(token.body.bytes.into()),
        // The program's reader has taken these.
        token::SYMBOL_TABLE | token::RELOCATION_TABLE | token::HOST_ACCESS_TABLE => {}
        // These describe state that a driver builds itself, or repeat what other tokens say.
        token::STATE_SIP
        | token::INTERFACE_DESCRIPTOR_LOAD
        | token::INTERFACE_DESCRIPTOR_DATA
        | token::INLINE_VME_SAMPLER
        | token::GTPIN_FREE_GRF_INFO => {}
        _ => return Ok(false),
    }
    Ok(true)
}

/// Returns whether the kernel is compiled for bindless access.
fn execution_environment<'a>(
    source: &PatchtokensKernel<'a>,
    mut token: Token<'_>,
    kernel: &mut Kernel<'_>,
) -> Result<bool> {
    let [x, y, z, simd_size, _sub_groups, barrier_count, no_preemption] = token.words()?;
    if source.version >= SIMD1_FIELD_VERSION {
        token.words::<1>()?;
    }
    // Indices count from `CompiledSIMD8`. Older compilers end the structure earlier.
    let field = |index| token.body.word(index).unwrap_or(0);
    kernel.required_work_group_size = (x != 0).then_some([x, y, z]);
    (kernel.simd_size, kernel.barrier_count) = (simd_size, barrier_count);
    (kernel.grf_count, kernel.eu_thread_count, kernel.indirect_access_count) =
        (field(13), field(18), field(20));
    kernel.walk_order = Some(field(14))
        .filter(|&bits| bits != 0)
        .map(|bits| complete_order([0, 2, 4].map(|shift| (bits >> shift & 3) as u8)));
    kernel.flags.set(KernelFlags::NO_MID_THREAD_PREEMPTION, no_preemption != 0);
    for (index, flag) in [
        (3, KernelFlags::DEVICE_ENQUEUE),
        (5, KernelFlags::IMAGE_FENCES),
        (7, KernelFlags::MULTIPLE_SCRATCH_SPACES),
        (11, KernelFlags::INDEPENDENT_PROGRESS),
        (12, KernelFlags::LARGE_BUFFERS),
        (15, KernelFlags::GLOBAL_ATOMICS),
        (16, KernelFlags::DPAS),
        (17, KernelFlags::RAY_TRACING),
        (19, KernelFlags::STATELESS_WRITES),
        (22, KernelFlags::STACK_CALLS),
        (25, KernelFlags::NO_EU_FUSION),
    ] {
        kernel.flags.set(flag, field(index) != 0);
    }
    Ok(field(21) != 0 && !kernel.flags.contains(KernelFlags::LARGE_BUFFERS))
}

fn thread_payload(mut token: Token<'_>, kernel: &mut Kernel<'_>, grf_size: u32) -> Result<()> {
    let [_header, x, y, z] = token.words()?;
    // Indices count from `LocalIDFlattenedPresent`. Older compilers end the structure earlier.
    let field = |index| token.body.word(index).unwrap_or(0);
    let channels = [x, y, z].iter().filter(|&&present| present != 0).count() as u8;
    if channels != 0 {
        let stride =
            if kernel.simd_size == 1 { 2 } else { (2 * kernel.simd_size.min(32)).max(grf_size) };
        kernel.payload.local_ids = LocalIds { channels, stride };
    }
    (kernel.skip_per_thread_load_offset, kernel.skip_set_ffid_offset) = (field(8), field(9));
    kernel.payload.inline_size = if field(10) != 0 { INLINE_DATA_SIZE } else { 0 };
    kernel.flags.set(KernelFlags::HARDWARE_LOCAL_IDS, field(12) != 0);
    Ok(())
}

/// The compiler encodes constant samplers itself: they are the states that no argument overwrites.
fn inline_samplers(kernel: &mut Kernel<'_>, tables: &Tables<'_>) -> Result<()> {
    let mut states = tables.sampler_states;
    for index in 0..kernel.sampler_count as u8 {
        let [filters, _, _, addressing] = states.words("sampler state")?;
        if kernel.args.iter().any(
            |arg| matches!(&arg.kind, ArgKind::Sampler(sampler) if sampler.index == Some(index)),
        ) {
            continue;
        }
        let address_mode = match addressing >> 6 & 7 {
            0 => AddressMode::Repeat,
            1 => AddressMode::MirroredRepeat,
            4 => AddressMode::ClampToBorder,
            _ => AddressMode::ClampToEdge,
        };
        let (linear, normalized) = (filters >> 17 & 7 == 1, addressing >> 10 & 1 == 0);
        kernel.inline_samplers.push(InlineSampler {
            index,
            address_mode,
            linear,
            normalized,
            bindless: None,
        });
    }
    Ok(())
}

/// Splits `name(argument) name(argument)`.
fn attributes(text: &str) -> Vec<(Cow<'_, str>, Cow<'_, str>)> {
    let parts = text.split_terminator(") ").map(|part| part.trim()).filter(|part| !part.is_empty());
    let pairs = parts.map(|part| part.split_once('(').unwrap_or((part, "")));
    pairs
        .map(|(name, argument)| {
            (name.into(), argument.strip_suffix(')').unwrap_or(argument).into())
        })
        .collect()
}

/// The compiler stores printf strings with C's escapes.
fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let mut bytes = text.iter().copied();
    let next = || match bytes.next()? {
        b'\\' => bytes.next().map(|letter| {
            b"abtnvfr"
                .iter()
                .position(|&known| known == letter)
                .map_or(letter, |index| 7 + index as u8)
        }),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}

/// Jenkins's 96-bit mix over little-endian words, with the seeds and the tail that IGC uses.
fn checksum(bytes: &[u8]) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let tail = (!tail.is_empty())
        .then(|| tail.iter().fold(0, |word, &byte| (word | u32::from(byte)) << 8));
    let [mut a, mut b, mut c] = [0x428a_2f98_u32, 0x7137_4491, 0xb5c0_fbcf];
    for word in words.iter().copied().map(u32::from_le_bytes).chain(tail) {
        a ^= word;
        for [first, second, third] in [[13, 8, 13], [12, 16, 5], [3, 10, 15]] {
            a = a.wrapping_sub(b).wrapping_sub(c) ^ c >> first;
            b = b.wrapping_sub(c).wrapping_sub(a) ^ a << second;
            c = c.wrapping_sub(a).wrapping_sub(b) ^ b >> third;
        }
    }
    c
}
