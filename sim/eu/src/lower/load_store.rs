//! Messages to the load-store cache (LSC). They come down to the same accesses as the data ports'.

use sim_ir::{AtomicOp, Kind, Op, Space, Stop, Value};
use sim_isa::SharedFunction;

use super::data_port::{Addresses, Direction, Layout};
use super::send::Message;
use super::statement::Statement;

const LOAD: u32 = 0;
const LOAD_CHANNELS: u32 = 2;
const STORE: u32 = 4;
const STORE_CHANNELS: u32 = 6;
const INCREMENT: u32 = 8;
const DECREMENT: u32 = 9;
const ATOMIC_LOAD: u32 = 10;
const SUBTRACT: u32 = 13;
const FLOAT_SUBTRACT: u32 = 20;
const FENCE: u32 = 31;

/// The operations from [`INCREMENT`] up.
const ATOMICS: [AtomicOp; 19] = {
    use AtomicOp::*;
    [
        Add,
        Add,
        Or,
        Exchange,
        Add,
        Add,
        MinSigned,
        MaxSigned,
        Min,
        Max,
        CompareExchange,
        FloatAdd,
        FloatAdd,
        FloatMin,
        FloatMax,
        FloatCompareExchange,
        And,
        Or,
        Xor,
    ]
};

const ADDRESSES_32: u32 = 2;
const ADDRESSES_64: u32 = 3;
const FLAT: u32 = 0;
const BINDLESS: u32 = 1;
const SURFACE_STATE: u32 = 2;
const STATELESS_INDEX: u8 = 255;
const GROUP_SCOPE: u32 = 0;

impl Statement<'_> {
    pub(super) fn load_store(&mut self, m: &Message) -> Result<(), Stop> {
        let operation = m.field(5, 0);
        if operation == FENCE {
            // A group, and so its local memory, belongs to one host thread.
            if m.function() != SharedFunction::SharedLocal && m.field(11, 9) != GROUP_SCOPE {
                self.b.push(Kind::Word, 1, Op::Fence);
            }
            return Ok(());
        }
        let flat = match (m.function(), m.field(8, 7), m.field(30, 29)) {
            (SharedFunction::UntypedGlobal, ADDRESSES_64, FLAT) => true,
            (SharedFunction::UntypedGlobal | SharedFunction::SharedLocal, ADDRESSES_32, _) => false,
            _ => return Err(self.unsupported("the message")),
        };
        let size = match m.field(11, 9) {
            2 => 4,
            3 => 8,
            4 => 1,
            5 => 2,
            _ => return Err(self.unsupported("the data size of")),
        };
        let count = [1, 2, 3, 4, 8, 16, 32, 64][m.field(14, 12) as usize];
        let layout = Layout::new(self.lanes().max(8), flat, size, count);
        let direction = if operation < STORE { Direction::Read } else { Direction::Write };
        let is_transposed = m.field(15, 15) == 1;
        match operation {
            LOAD | STORE if is_transposed && size >= 4 && self.lanes() == 1 => {
                let low = self.payload(m, 0, 1, 1)?;
                let addresses = match flat {
                    true => (Space::Flat, low, Some(self.payload(m, 4, 1, 1)?)),
                    false => self.locate(m, low)?,
                };
                if m.first_payload_size() != self.register_size() {
                    return Err(self.invalid("the address payload of"));
                }
                self.block(m, direction, addresses, 0..u16::from(size) * u16::from(count))
            }
            LOAD | STORE if !is_transposed && count <= 8 => {
                self.scattered(m, direction, &layout, 1)
            }
            LOAD_CHANNELS | STORE_CHANNELS => {
                let mut layout = layout;
                layout.elements =
                    (0..4).filter(|channel| m.field(15, 12) >> channel & 1 == 1).collect();
                self.scattered(m, direction, &layout, 1)
            }
            INCREMENT.. if !is_transposed && count == 1 && size > 1 => {
                self.load_store_atomic(m, &layout, size)
            }
            _ => Err(self.unsupported("the message")),
        }
    }

    fn load_store_atomic(&mut self, m: &Message, layout: &Layout, size: u8) -> Result<(), Stop> {
        use AtomicOp::{FloatAdd, FloatCompareExchange, FloatMax, FloatMin};
        let operation = m.field(5, 0);
        let op = ATOMICS.get((operation - INCREMENT) as usize).copied();
        let op = op.filter(|op| {
            size < 8 || ![FloatAdd, FloatMin, FloatMax, FloatCompareExchange].contains(op)
        });
        let op = op.ok_or_else(|| self.unsupported("the message"))?;
        let kind = if size == 8 { Kind::Long } else { Kind::Word };
        let operand = match operation {
            INCREMENT => self.b.constant(kind, 1),
            DECREMENT => self.b.constant(kind, u64::MAX),
            ATOMIC_LOAD => self.b.constant(kind, 0),
            _ => self.atomic_operand(m, layout, 0)?,
        };
        let operand = match operation {
            SUBTRACT => self.b.negate(operand),
            FLOAT_SUBTRACT => self.b.xor(operand, 1 << (8 * size - 1)),
            _ => operand,
        };
        self.atomic(m, layout, op, operand, 0)
    }

    pub(super) fn locate_load_store(
        &mut self,
        m: &Message,
        offset: Value,
    ) -> Result<Addresses, Stop> {
        Ok(match m.field(30, 29) {
            _ if m.function() == SharedFunction::SharedLocal => self.in_local_memory(offset),
            FLAT => (Space::General, offset, None),
            BINDLESS => (Space::Bindless, offset, Some(self.state_offset(m))),
            SURFACE_STATE => {
                let state = self.state_offset(m);
                let surface = self.b.shift_right(state, 6);
                self.in_scratch(surface, offset)
            }
            _ => match self.extended_index(m)? {
                STATELESS_INDEX => (Space::General, offset, None),
                index => self.in_surface(index, offset)?,
            },
        })
    }
}
