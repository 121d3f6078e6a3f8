//! Typed reads, writes and atomics: eight texels a message, converted but not filtered.

use std::sync::atomic::{AtomicU32, Ordering};

use sim_memory::{Access, AddressSpace, Fault};

use crate::Message;
use crate::registers::{REGISTER_SIZE, Shape, field, ones};
use crate::surface::{Levels, Surface};

const SHAPE: Shape = Shape { element: 4, lanes: 8 };
const DISABLED_CHANNELS: (u32, u32) = (11, 8);
const ATOMIC_OPERATION: (u32, u32) = (11, 8);
/// Whether the lanes are the upper eight of the header's pixel mask.
const UPPER_SLOTS: (u32, u32) = (13, 13);
const ATOMIC_UPPER_SLOTS: (u32, u32) = (12, 12);

struct Request<'a> {
    lanes: u32,
    /// Up to three coordinates and the level.
    addresses: &'a [u8],
    data: &'a [u8],
}

impl<'a> Request<'a> {
    fn parse(message: &'a Message<'a>, slots: (u32, u32), operands: u32) -> Result<Self, Fault> {
        let (header, payload) = message.split()?;
        let pixels = header.map_or(u32::MAX, |h| h[7] >> (8 * field(message.descriptor, slots)));
        let split = payload.len().checked_sub(operands as usize * REGISTER_SIZE);
        let (addresses, data) =
            payload.split_at(split.ok_or_else(|| message.invalid("too little data"))?);
        Ok(Request { lanes: message.mask & pixels & SHAPE.mask(), addresses, data })
    }

    fn position(&self, lane: usize) -> ([u32; 3], u32) {
        let get = |parameter| SHAPE.get(self.addresses, parameter, lane);
        ([get(0), get(1), get(2)], get(3))
    }

    /// The enabled lanes that lie within the image, and their texels' offsets.
    fn texels(&self, surface: &'a Surface<'a>) -> impl Iterator<Item = (usize, u64)> {
        let mut levels = Levels::new(surface);
        ones(self.lanes).filter_map(move |lane| {
            let (position, lod) = self.position(lane);
            Some((lane, surface.locate(levels.get(lod)?, position)?))
        })
    }
}

pub(crate) fn read(
    message: &Message<'_>,
    memory: &AddressSpace,
    response: &mut [u8],
) -> Result<(), Fault> {
    let request = Request::parse(message, UPPER_SLOTS, 0)?;
    let surface = Surface::load(memory, message.surface_state, Access::Read)?;
    for lane in ones(request.lanes) {
        let (position, lod) = request.position(lane);
        let color = match &surface {
            Some(surface) => surface.fetch(surface.level(lod).as_ref(), position)?,
            None => [0; 4],
        };
        SHAPE.put(response, lane, field(!message.descriptor, DISABLED_CHANNELS), color);
    }
    Ok(())
}

pub(crate) fn write(message: &Message<'_>, memory: &AddressSpace) -> Result<(), Fault> {
    let channels = field(!message.descriptor, DISABLED_CHANNELS);
    let request = Request::parse(message, UPPER_SLOTS, channels.count_ones())?;
    let Some(surface) = Surface::load(memory, message.surface_state, Access::Write)? else {
        return Ok(());
    };
    let format = surface.format;
    let kept = format.bits_of(0xf) & !format.bits_of(channels);
    for (lane, offset) in request.texels(&surface) {
        let mut color = [0; 4];
        for (parameter, channel) in ones(channels).enumerate() {
            color[channel] = SHAPE.get(request.data, parameter, lane);
        }
        let mut texel = format.pack(color);
        if kept != 0 {
            texel = texel & !kept | surface.read(offset, format.size)? & kept;
        }
        surface.write(offset, &texel.to_le_bytes()[..format.size])?;
    }
    Ok(())
}

/// From the old value and two operands to the new value.
type Update = fn(u32, u32, u32) -> u32;

const PREDECREMENT: u32 = 15;

fn operation(code: u32) -> Option<(u32, Update)> {
    Some(match code {
        1 => (1, |old, a, _| old & a),
        2 => (1, |old, a, _| old | a),
        3 => (1, |old, a, _| old ^ a),
        4 => (1, |_, a, _| a),
        5 => (0, |old, _, _| old.wrapping_add(1)),
        6 | PREDECREMENT => (0, |old, _, _| old.wrapping_sub(1)),
        7 => (1, |old, a, _| old.wrapping_add(a)),
        8 => (1, |old, a, _| old.wrapping_sub(a)),
        9 => (1, |old, a, _| a.wrapping_sub(old)),
        10 => (1, |old, a, _| (old as i32).max(a as i32) as u32),
        11 => (1, |old, a, _| (old as i32).min(a as i32) as u32),
        12 => (1, |old, a, _| old.max(a)),
        13 => (1, |old, a, _| old.min(a)),
        14 => (2, |old, expected, new| if old == expected { new } else { old }),
        _ => return None,
    })
}

pub(crate) fn atomic(
    message: &Message<'_>,
    memory: &AddressSpace,
    response: &mut [u8],
) -> Result<(), Fault> {
    let code = field(message.descriptor, ATOMIC_OPERATION);
    let (operands, update) = operation(code).ok_or_else(|| message.unsupported())?;
    let request = Request::parse(message, ATOMIC_UPPER_SLOTS, operands)?;
    ones(request.lanes).for_each(|lane| SHAPE.put(response, lane, 1, [0; 4]));
    let Some(surface) = Surface::load(memory, message.surface_state, Access::Write)? else {
        return Ok(());
    };
    for (lane, offset) in request.texels(&surface) {
        let host = memory.translate(surface.address(offset), 4, Access::Write)?.cast::<u32>();
        if surface.format.size != 4 || !host.is_aligned() {
            return Err(message.invalid("texels that are not aligned dwords"));
        }
        // SAFETY: the dword is aligned, and lies in a writable binding that outlives this call.
        let texel = unsafe { AtomicU32::from_ptr(host) };
        let [a, b] = [0, 1].map(|operand| SHAPE.get(request.data, operand, lane));
        let (Ok(old) | Err(old)) =
            texel.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |old| Some(update(old, a, b)));
        let returned = if code == PREDECREMENT { old.wrapping_sub(1) } else { old };
        SHAPE.put(response, lane, 1, [returned; 4]);
    }
    Ok(())
}
