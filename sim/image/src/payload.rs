//! A message's payload and response, which hold one parameter after the other for all lanes.

use sim_machine::Machine;

use crate::lanes::{LANES, Lanes, each, ones};

/// How one parameter is laid out.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The bytes of one lane's element.
    pub(crate) element: usize,
    lanes: usize,
    /// The bytes of one parameter, which takes whole registers.
    pub(crate) stride: usize,
}

impl Shape {
    #[inline]
    pub(crate) fn new(element: usize, lanes: usize, machine: &Machine) -> Shape {
        Shape { element, lanes, stride: (element * lanes).max(machine.register_size.into()) }
    }

    /// Parameters that the payload leaves out are zero.
    #[inline]
    pub(crate) fn get(self, payload: &[u8], parameter: usize) -> Lanes<u32> {
        const HALF: usize = LANES / 2;
        let bytes = payload.get(parameter * self.stride..).unwrap_or_default();
        let (words, dwords) = (bytes.as_chunks::<2>().0, bytes.as_chunks::<4>().0);
        if self.element == 2 {
            let Some(words) = words.first_chunk::<LANES>() else { return [0; LANES] };
            each(|lane| u16::from_le_bytes(words[lane]).into())
        } else if let (LANES, Some(dwords)) = (self.lanes, dwords.first_chunk::<LANES>()) {
            each(|lane| u32::from_le_bytes(dwords[lane]))
        } else {
            let Some(dwords) = dwords.first_chunk::<HALF>() else { return [0; LANES] };
            each(|lane| if lane < HALF { u32::from_le_bytes(dwords[lane]) } else { 0 })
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
        for (bytes, values) in response.chunks_mut(self.stride).zip(channels) {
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
