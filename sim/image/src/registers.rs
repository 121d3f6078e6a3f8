//! A message's payload and response, which hold one parameter after the other for all lanes.

use sim_memory::Fault;

use crate::Message;
use crate::lanes::{LANES, Lanes, each, ones};

pub(crate) const REGISTER_SIZE: usize = 32;
const HEADER_PRESENT: (u32, u32) = (19, 19);

/// Bits `high` down to `low`.
pub(crate) fn field(dword: u32, (high, low): (u32, u32)) -> u32 {
    dword >> low & (u32::MAX >> (31 - (high - low)))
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
    pub(crate) fn get(self, payload: &[u8], parameter: usize) -> Lanes<u32> {
        let bytes = payload.get(parameter * self.stride()..).unwrap_or_default();
        let dwords = |bytes: &[u8], lane: usize| u32::from_le_bytes(bytes.as_chunks().0[lane]);
        match (self.element, self.lanes, bytes.len() / REGISTER_SIZE) {
            (_, _, 0) => [0; LANES],
            (2, _, _) => each(|lane| u16::from_le_bytes(bytes.as_chunks().0[lane]).into()),
            (_, LANES, 2..) => each(|lane| dwords(bytes, lane)),
            _ => each(|lane| if lane < 8 { dwords(bytes, lane) } else { 0 }),
        }
    }

    /// Stores the `lanes` of one channel after the other, as far as the response has room.
    #[inline]
    pub(crate) fn put<'a>(
        self,
        response: &mut [u8],
        lanes: u32,
        channels: impl Iterator<Item = &'a Lanes<u32>>,
    ) {
        for (bytes, values) in response.chunks_mut(self.stride()).zip(channels) {
            if let (Ok(whole), 0xffff, 4) =
                (<&mut [u8; 4 * LANES]>::try_from(&mut *bytes), lanes, self.element)
            {
                whole.copy_from_slice(each(|lane| values[lane].to_le_bytes()).as_flattened());
                continue;
            }
            for lane in ones(lanes) {
                match bytes.get_mut(lane * self.element..(lane + 1) * self.element) {
                    Some(slot @ [_, _, _, _]) => slot.copy_from_slice(&values[lane].to_le_bytes()),
                    Some(slot) => slot.copy_from_slice(&values[lane].to_le_bytes()[..2]),
                    None => {}
                }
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
        Ok((
            Some(std::array::from_fn(|index| u32::from_le_bytes(header.as_chunks().0[index]))),
            rest,
        ))
    }

    pub(crate) fn invalid(&self, problem: &str) -> Fault {
        Fault::Invalid(format!("{:?} message {:#010x} with {problem}", self.unit, self.descriptor))
    }

    pub(crate) fn unsupported(&self) -> Fault {
        Fault::Unsupported(format!("{:?} message {:#010x}", self.unit, self.descriptor))
    }
}
