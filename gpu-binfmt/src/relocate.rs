//! Patching a segment for the addresses at which a program is loaded.

use crate::encoded::Metadata;
use crate::error::{Error, Result};
use crate::model::kernel::KernelFlags;
use crate::model::names::IMPLICIT_ARGS_SYMBOL;
use crate::model::program::Program;
use crate::model::symbol::{Relocation, RelocationKind, Segment, Symbol};

const PER_THREAD_OFFSET_SYMBOL: &str = "__INTEL_PER_THREAD_OFF";

/// Where a program is loaded. Any `Fn(Segment) -> Option<u64>` will do.
pub trait Addresses {
    /// The address of a segment. Only segments that are referred to are asked for.
    ///
    /// For code, this is the address that a call uses: before Xe3P, an offset from the instruction base.
    fn segment(&self, segment: Segment) -> Option<u64>;

    /// The address of a symbol that the program does not define.
    fn external(&self, _name: &str) -> Option<u64> {
        None
    }

    /// Bytes before the payload of a kernel with [`KernelFlags::IMPLICIT_ARGS_PREFIX`]. The default is the size of
    /// version 0 of the structure.
    fn implicit_args_size(&self) -> u32 {
        96
    }
}

impl<F: Fn(Segment) -> Option<u64>> Addresses for F {
    fn segment(&self, segment: Segment) -> Option<u64> {
        self(segment)
    }
}

/// The values of the symbols that describe a kernel's own payload.
#[derive(Clone, Copy)]
struct PayloadLayout {
    per_thread_offset: u64,
    has_prefix: bool,
}

impl Program<'_> {
    /// The initialised bytes of a segment, patched for `addresses`. A data segment continues with
    /// [`zeroed`](crate::Data::zeroed) zero bytes, which are left to the caller.
    pub fn relocate(&self, segment: Segment, addresses: &impl Addresses) -> Result<Vec<u8>> {
        let data =
            self.segment(segment).ok_or_else(|| Error::NotFound(format!("segment {segment:?}")))?;
        let mut bytes = data.bytes.to_vec();
        let mut layout = None;
        for relocation in self.relocations_in(segment) {
            let value = self.value_of(relocation, addresses, &mut layout)?;
            // The readers check places against the segments, but a caller may have replaced those.
            if store(&mut bytes, relocation, value).is_none() {
                let (kind, offset, name) =
                    (relocation.kind.code(), relocation.offset, self.segment_name(segment));
                return Err(Error::Unsupported(format!(
                    "relocation at offset {offset:#x} of {name}: cannot apply type {kind}"
                )));
            }
        }
        Ok(bytes)
    }

    /// The address of a symbol once the program is loaded.
    pub fn address_of(&self, symbol: &Symbol<'_>, addresses: &impl Addresses) -> Option<u64> {
        match symbol.segment {
            Some(segment) => Some(addresses.segment(segment)?.wrapping_add(symbol.offset)),
            None if symbol.name.is_empty() => Some(0),
            None => addresses.external(symbol.name),
        }
    }

    fn value_of(
        &self,
        relocation: &Relocation,
        addresses: &impl Addresses,
        layout: &mut Option<PayloadLayout>,
    ) -> Result<u64> {
        let symbol = relocation.symbol.map(|index| &self.symbols[index]);
        let name = symbol.map_or("", |symbol| symbol.name);
        let wants_offset =
            relocation.kind == RelocationKind::PerThreadOffset || name == PER_THREAD_OFFSET_SYMBOL;
        if let Segment::Code(index) = relocation.segment
            && (wants_offset || name == IMPLICIT_ARGS_SYMBOL)
            && !matches!(self.code[index].metadata, Metadata::None)
        {
            let layout = match *layout {
                Some(known) => known,
                None => *layout.insert(self.payload_layout(index)?),
            };
            let prefix = if layout.has_prefix { addresses.implicit_args_size().into() } else { 0 };
            return Ok(if wants_offset { layout.per_thread_offset } else { prefix });
        }
        symbol.map_or(Some(0), |symbol| self.address_of(symbol, addresses)).ok_or_else(|| {
            Error::Unresolved {
                symbol: name.to_owned(),
                segment: self.segment_name(relocation.segment),
                offset: relocation.offset,
            }
        })
    }

    fn payload_layout(&self, index: usize) -> Result<PayloadLayout> {
        let kernel = self.declared_kernel(index)?;
        Ok(PayloadLayout {
            per_thread_offset: kernel
                .payload
                .cross_thread_size
                .saturating_sub(kernel.payload.inline_size)
                .into(),
            has_prefix: kernel.flags.contains(KernelFlags::STACK_CALLS),
        })
    }
}

/// Stores the part of `address` that the relocation asks for.
pub(crate) fn store(bytes: &mut [u8], relocation: &Relocation, address: u64) -> Option<()> {
    let width = Some(relocation.kind.width()).filter(|&width| width != 0)?;
    let place = bytes.get_mut(usize::try_from(relocation.offset).ok()?..)?.get_mut(..width)?;
    let mut in_place = [0; 8];
    if relocation.addend.is_none() && !matches!(relocation.segment, Segment::Code(_)) {
        in_place[..width].copy_from_slice(place);
    }
    let address = address.wrapping_add_signed(relocation.addend.unwrap_or(0));
    let part = if relocation.kind == RelocationKind::High32 { address >> 32 } else { address };
    place.copy_from_slice(&part.wrapping_add(u64::from_le_bytes(in_place)).to_le_bytes()[..width]);
    Some(())
}
