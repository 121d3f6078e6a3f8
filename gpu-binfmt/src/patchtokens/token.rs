//! Lists of tokens, and their codes from IGC's `patch_list.h`.

use crate::error::Result;
use crate::model::Unknown;
use crate::span::Span;

pub(super) const STATE_SIP: u32 = 2;
pub(super) const SAMPLER_STATE_ARRAY: u32 = 5;
pub(super) const BINDING_TABLE_STATE: u32 = 8;
pub(super) const SIP_SURFACE: u32 = 10;
pub(super) const STATEFUL_GLOBAL_ARGUMENT: u32 = 11;
pub(super) const IMAGE_ARGUMENT: u32 = 12;
pub(super) const STATEFUL_CONSTANT_ARGUMENT: u32 = 13;
pub(super) const LOCAL_SURFACE: u32 = 15;
pub(super) const SAMPLER_ARGUMENT: u32 = 16;
pub(super) const DATA_PARAMETER: u32 = 17;
pub(super) const MEDIA_VFE_STATE: u32 = 18;
pub(super) const INTERFACE_DESCRIPTOR_LOAD: u32 = 19;
pub(super) const INTERFACE_DESCRIPTOR_DATA: u32 = 21;
pub(super) const THREAD_PAYLOAD: u32 = 22;
pub(super) const EXECUTION_ENVIRONMENT: u32 = 23;
pub(super) const DATA_PARAMETER_STREAM: u32 = 25;
pub(super) const ARGUMENT_INFO: u32 = 26;
pub(super) const ATTRIBUTES_INFO: u32 = 27;
pub(super) const STRING: u32 = 28;
pub(super) const GLOBAL_ARGUMENT: u32 = 30;
pub(super) const CONSTANT_ARGUMENT: u32 = 31;
pub(super) const PRINTF_SURFACE: u32 = 33;
pub(super) const EVENT_POOL_SURFACE: u32 = 36;
pub(super) const PRIVATE_MEMORY: u32 = 38;
pub(super) const GLOBALS_DATA: u32 = 41;
pub(super) const CONSTANTS_DATA: u32 = 42;
pub(super) const GLOBALS_SURFACE: u32 = 43;
pub(super) const CONSTANTS_SURFACE: u32 = 44;
pub(super) const DEFAULT_QUEUE_SURFACE: u32 = 45;
pub(super) const DEVICE_QUEUE_ARGUMENT: u32 = 46;
pub(super) const POINTER_IN_GLOBALS: u32 = 47;
pub(super) const POINTER_IN_CONSTANTS: u32 = 48;
pub(super) const INLINE_VME_SAMPLER: u32 = 50;
pub(super) const GTPIN_FREE_GRF_INFO: u32 = 51;
pub(super) const GTPIN_INFO: u32 = 52;
pub(super) const SYMBOL_TABLE: u32 = 53;
pub(super) const RELOCATION_TABLE: u32 = 54;
pub(super) const MEDIA_VFE_STATE_SLOT1: u32 = 55;
pub(super) const SYNC_BUFFER: u32 = 56;
pub(super) const HOST_ACCESS_TABLE: u32 = 57;
pub(super) const RT_GLOBAL_BUFFER: u32 = 58;

const HEADER_SIZE: u32 = 8;

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub code: u32,
    pub offset: usize,
    /// What follows the header and has not been read yet.
    pub body: Span<'a>,
}

impl<'a> Token<'a> {
    /// Splits the next token off a list.
    pub(super) fn take(list: &mut Span<'a>) -> Result<Option<Self>> {
        if list.bytes.is_empty() {
            return Ok(None);
        }
        let at = list.at("patch token");
        let [code, size] = list.words("patch token header")?;
        let size = size
            .checked_sub(HEADER_SIZE)
            .ok_or_else(|| at.malformed(format!("token {code} claims to be {size} bytes long")))?;
        Ok(Some(Self { code, offset: at.1, body: list.take("patch token", size)? }))
    }

    pub(super) fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        self.body.words("patch token fields")
    }

    /// The entries of a token that starts with their number. Their size has changed between compiler releases.
    pub(super) fn table(mut self, smallest: usize) -> Result<impl Iterator<Item = Span<'a>>> {
        let [count] = self.words()?;
        let body = self.body;
        let size = body.bytes.len().checked_div(count as usize).unwrap_or(smallest);
        if size < smallest {
            return Err(body
                .at("patch token table")
                .malformed(format!("{} bytes cannot hold {count} entries", body.bytes.len())));
        }
        let entries = body.bytes.chunks_exact(size).zip((body.offset..).step_by(size));
        Ok(entries.take(count as usize).map(|(bytes, offset)| Span { bytes, offset }))
    }

    pub(super) fn unknown(self) -> Unknown<'a> {
        Unknown {
            name: format!("token {}", self.code),
            offset: self.offset,
            data: self.body.bytes.into(),
        }
    }
}
