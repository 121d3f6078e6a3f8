//! A message's payload and response, which hold one parameter after the other for all lanes.

use sim_memory::Fault;

use crate::Message;
use crate::format::Color;

pub(crate) const REGISTER_SIZE: usize = 32;
const HEADER_PRESENT: (u32, u32) = (19, 19);

/// Bits `high` down to `low`.
pub(crate) fn field(dword: u32, (high, low): (u32, u32)) -> u32 {
    dword >> low & (u32::MAX >> (31 - (high - low)))
}

/// The indices of the set bits.
pub(crate) fn ones(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(index as usize)
    })
}

/// The size of one lane's element and the number of lanes.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) element: usize,
    pub(crate) lanes: usize,
}

impl Shape {
    /// The bytes of one parameter, which takes whole registers.
    pub(crate) fn stride(self) -> usize {
        (self.element * self.lanes).max(REGISTER_SIZE)
    }

    /// Parameters that the payload leaves out are zero.
    #[inline]
    pub(crate) fn get(self, payload: &[u8], parameter: usize, lane: usize) -> u32 {
        let at = parameter * self.stride() + lane * self.element;
        match payload.get(at..at + self.element) {
            Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]),
            Some(&[a, b]) => u16::from_le_bytes([a, b]).into(),
            _ => 0,
        }
    }

    /// Stores the channels in `mask` without gaps, as far as the response has room.
    #[inline]
    pub(crate) fn put(self, response: &mut [u8], lane: usize, mask: u32, color: Color) {
        for (index, channel) in ones(mask).enumerate() {
            let (at, bytes) =
                (index * self.stride() + lane * self.element, color[channel].to_le_bytes());
            match response.get_mut(at..at + self.element) {
                Some(slot @ [_, _, _, _]) => slot.copy_from_slice(&bytes),
                Some(slot) => slot.copy_from_slice(&bytes[..2]),
                None => {}
            }
        }
    }

    pub(crate) fn mask(self) -> u32 {
        u32::MAX >> (32 - self.lanes)
    }
}

impl Message<'_> {
    /// The header, if there is one, and the rest of the payload.
    pub(crate) fn split(&self) -> Result<(Option<[u32; 8]>, &[u8]), Fault> {
        if field(self.descriptor, HEADER_PRESENT) == 0 {
            return Ok((None, self.payload));
        }
        let (header, rest) = self
            .payload
            .split_at_checked(REGISTER_SIZE)
            .ok_or_else(|| self.invalid("no header"))?;
        let dwords = Shape { element: 4, lanes: 8 };
        Ok((Some(std::array::from_fn(|index| dwords.get(header, 0, index))), rest))
    }

    pub(crate) fn invalid(&self, problem: &str) -> Fault {
        Fault::Invalid(format!("{:?} message {:#010x} with {problem}", self.unit, self.descriptor))
    }

    pub(crate) fn unsupported(&self) -> Fault {
        Fault::Unsupported(format!("{:?} message {:#010x}", self.unit, self.descriptor))
    }
}
