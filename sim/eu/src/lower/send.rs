//! Routes a `send`, and finds its payload and response in the registers.

use std::ops::Range;

use sim_ir::{ImageMessage, Kind, Op, Stop, Value, state};
use sim_isa::{Descriptor, Location, Register, SendMessage, SharedFunction, Source};

use super::statement::Statement;

const GATEWAY_BARRIER: u32 = 4;
/// The binding table index that leaves the choice of a surface to the extended descriptor.
pub(super) const BINDLESS: u8 = 252;

/// A message whose descriptor is known, apart from the indices of an image and a sampler.
pub(super) struct Message {
    pub(super) descriptor: u32,
    send: SendMessage,
    register_size: u16,
    payloads: [Range<u16>; 2],
    response: Range<u16>,
    pub(super) predicate: Option<Value>,
}

impl Message {
    /// The descriptor's bits from `high` down to `low`.
    pub(super) fn field(&self, high: u32, low: u32) -> u32 {
        (self.descriptor >> low) & ((2 << (high - low)) - 1)
    }

    pub(super) fn has_header(&self) -> bool {
        !self.is_load_store() && self.field(19, 19) == 1
    }

    /// The bytes of the payload that the header takes.
    pub(super) fn header_size(&self) -> u16 {
        u16::from(self.has_header()) * self.register_size
    }

    /// Whether it goes to the load-store cache, which has descriptors of its own.
    pub(super) fn is_load_store(&self) -> bool {
        use SharedFunction::{SharedLocal, TypedGlobal, UntypedGlobal};
        matches!(self.send.function, UntypedGlobal | SharedLocal | TypedGlobal)
    }

    pub(super) fn function(&self) -> SharedFunction {
        self.send.function
    }

    pub(super) fn first_payload_size(&self) -> u16 {
        self.payloads[0].len() as u16
    }

    /// Where `size` bytes lie that start `offset` bytes into the payloads, taken as one.
    pub(super) fn payload(&self, offset: u16, size: u16) -> Option<u16> {
        let [first, second] = &self.payloads;
        match offset.checked_sub(first.len() as u16) {
            None => within(first, offset, size),
            Some(offset) => within(second, offset, size),
        }
    }

    pub(super) fn response(&self, offset: u16, size: u16) -> Option<u16> {
        within(&self.response, offset, size)
    }

    pub(super) fn wants_response(&self) -> bool {
        !self.response.is_empty()
    }
}

fn within(registers: &Range<u16>, offset: u16, size: u16) -> Option<u16> {
    (usize::from(offset + size) <= registers.len()).then(|| registers.start + offset)
}

impl Statement<'_> {
    pub(super) fn send(&mut self, send: SendMessage) -> Result<(), Stop> {
        let message = self.message(send)?;
        let is_image = match send.function {
            SharedFunction::Sampler => true,
            // Media blocks, and typed reads, writes and atomics.
            SharedFunction::DataPort1 => matches!(message.field(18, 14), 4..=7 | 0xa | 0xd),
            _ => false,
        };
        match send.function {
            _ if is_image => self.image_message(send, message),
            SharedFunction::ThreadSpawner | SharedFunction::Gateway if self.inst.end_of_thread => {
                Ok(())
            }
            // A thread arrives at the barrier when it starts to wait for it.
            SharedFunction::Gateway if message.field(2, 0) == GATEWAY_BARRIER => Ok(()),
            _ if matches!(send.descriptor, Descriptor::Address(_)) => {
                Err(self.unsupported("the descriptor in a register of"))
            }
            SharedFunction::DataPort0 | SharedFunction::ReadOnlyDataPort => {
                self.data_port_0(&message)
            }
            SharedFunction::DataPort1 => self.data_port_1(&message),
            _ if message.is_load_store() => self.load_store(&message),
            _ => Err(self.unsupported("the message")),
        }
    }

    fn descriptor(&self, descriptor: Descriptor) -> Result<u32, Stop> {
        match descriptor {
            Descriptor::Immediate(bits) => Some(bits),
            Descriptor::Address(offset) => {
                self.facts.descriptors.get(usize::from(offset) / 4).copied().flatten()
            }
        }
        .ok_or_else(|| self.unsupported("the computed descriptor of"))
    }

    fn descriptor_value(&mut self, descriptor: Descriptor) -> Value {
        match descriptor {
            Descriptor::Immediate(bits) => self.b.word(bits),
            Descriptor::Address(offset) => self.b.read_word(state::ADDRESS + u16::from(offset)),
        }
    }

    /// The binding table index in the extended descriptor of a load or a store.
    pub(super) fn extended_index(&self, message: &Message) -> Result<u8, Stop> {
        match message.send.extended_descriptor {
            Descriptor::Immediate(bits) => Ok((bits >> 24) as u8),
            Descriptor::Address(_) => Err(self.unsupported("the computed binding table index of")),
        }
    }

    /// The offset of the surface state that the extended descriptor names.
    pub(super) fn state_offset(&mut self, message: &Message) -> Value {
        let bits = self.descriptor_value(message.send.extended_descriptor);
        let offset =
            if message.send.extended_bindless_offset { bits } else { self.b.shift_right(bits, 6) };
        self.b.and(offset, !0x3f)
    }

    fn message(&mut self, send: SendMessage) -> Result<Message, Stop> {
        let descriptor = self.descriptor(send.descriptor)?;
        let source = |index: usize| match self.inst.sources[index] {
            Some(Source::Register(source)) => Some(source.location),
            _ => None,
        };
        let registers = |location: Option<Location>, count: u32| match location {
            None | Some(Location::Direct { register: Register::Null, .. }) => Ok(0..0),
            Some(location @ Location::Direct { register: Register::General(_), .. }) => {
                let size = count as u16 * self.register_size();
                self.direct_offset(location, size.into()).map(|start| start..start + size)
            }
            Some(_) => Err(self.invalid("the registers of")),
        };
        let second_length = match send.source1_length {
            Some(length) => length.into(),
            None => self.descriptor(send.extended_descriptor)? >> 6 & 31,
        };
        Ok(Message {
            descriptor,
            send,
            register_size: self.register_size(),
            payloads: [
                registers(source(0), descriptor >> 25 & 15)?,
                registers(source(1), second_length)?,
            ],
            response: registers(self.inst.destination.map(|d| d.location), descriptor >> 20 & 31)?,
            predicate: self.predicate()?,
        })
    }

    fn image_message(&mut self, send: SendMessage, message: Message) -> Result<(), Stop> {
        let image = ImageMessage {
            sampler: send.function == SharedFunction::Sampler,
            descriptor: self.descriptor_value(send.descriptor),
            bindless: (message.descriptor as u8 == BINDLESS).then(|| self.state_offset(&message)),
            enabled: self.enabled_lanes(message.predicate, self.lanes()),
            payloads: message.payloads,
            response: message.response,
        };
        self.b.push(Kind::Word, self.lanes(), Op::Image(Box::new(image)));
        Ok(())
    }
}
