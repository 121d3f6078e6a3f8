//! Runs the IR one operation at a time. This is the definition that compiled code must match.

mod float;
mod regions;
mod vectors;

use half::f16;
use sim_ir::abi::{Context, Slots};
use sim_ir::{
    BlockId, End, Inst, Kind, MAX_LANES, Op, Region, Rounding, Routine, UnaryOp, Value, state,
};
use sim_memory::Fault;

use crate::ports::Ports;

/// One thread's registers and masks.
#[repr(C, align(64))]
#[derive(zerocopy::FromZeros)]
pub(crate) struct State {
    pub(crate) bytes: [u8; state::SIZE],
    /// Keeps the same register of a group's threads out of the same set of the host's cache.
    _skew: [u8; 9 * 64],
}

impl State {
    pub(crate) fn word(&self, offset: u16) -> u32 {
        self.element(offset.into(), 4) as u32
    }

    pub(crate) fn set_word(&mut self, offset: u16, value: u32) {
        self.set_element(offset.into(), 4, value.into());
    }

    #[inline(always)]
    fn element(&self, offset: usize, size: u8) -> u64 {
        let bytes = &self.bytes[offset..];
        match size {
            1 => bytes[0].into(),
            2 => bytes.first_chunk().map_or(0, |b| u16::from_le_bytes(*b).into()),
            4 => bytes.first_chunk().map_or(0, |b| u32::from_le_bytes(*b).into()),
            _ => bytes.first_chunk().map_or(0, |b| u64::from_le_bytes(*b)),
        }
    }

    #[inline(always)]
    fn set_element(&mut self, offset: usize, size: u8, bits: u64) {
        let (bytes, bits) = (&mut self.bytes[offset..], bits.to_le_bytes());
        match size {
            1 => bytes[0] = bits[0],
            2 => bytes[..2].copy_from_slice(&bits[..2]),
            4 => bytes[..4].copy_from_slice(&bits[..4]),
            _ => bytes[..8].copy_from_slice(&bits),
        }
    }

    #[inline(always)]
    fn extended(&self, offset: usize, size: u8, signed: bool) -> u64 {
        let (bits, unused) = (self.element(offset, size), 64 - 8 * u32::from(size));
        if signed { ((bits << unused) as i64 >> unused) as u64 } else { bits }
    }

    #[inline(always)]
    fn write(&mut self, slots: &Slots, region: Region, base: usize, value: Value, enabled: u32) {
        if regions::write(&mut self.bytes[base..], region, value, enabled, slots) {
            return;
        }
        for lane in set_bits(enabled & sim_ir::lane_bits(value.lanes)) {
            self.set_element(base + region.lane(lane), region.size, slots.get(value, lane));
        }
    }
}

/// The indices of a mask's set bits.
pub(crate) fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes of values, as zero-extended bits.
pub(crate) trait Lanes {
    fn get(&self, value: Value, lane: usize) -> u64;
    fn set(&mut self, value: Value, lane: usize, bits: u64);

    #[inline(always)]
    fn word(&self, value: Value, lane: usize) -> u32 {
        self.get(value, lane) as u32
    }

    #[inline(always)]
    fn fill(&mut self, result: Value, lane: impl Fn(&Self, usize) -> u64) {
        for index in 0..usize::from(result.lanes).min(MAX_LANES) {
            self.set(result, index, lane(self, index));
        }
    }

    #[inline(always)]
    fn pack(&self, value: Value) -> u32 {
        let all = (0..MAX_LANES).fold(0, |bits, lane| bits | (self.word(value, lane) & 1) << lane);
        all & sim_ir::lane_bits(value.lanes)
    }
}

impl Lanes for Slots {
    #[inline(always)]
    fn get(&self, value: Value, lane: usize) -> u64 {
        let (slot, lane) = (usize::from(value.slot), lane % MAX_LANES);
        if value.kind == Kind::Long {
            self.longs[slot][lane]
        } else {
            self.words[slot][lane].into()
        }
    }

    #[inline(always)]
    fn set(&mut self, value: Value, lane: usize, bits: u64) {
        let (slot, lane) = (usize::from(value.slot), lane % MAX_LANES);
        match value.kind {
            Kind::Long => self.longs[slot][lane] = bits,
            Kind::Word => self.words[slot][lane] = bits as u32,
            Kind::Bool => self.words[slot][lane] = bits as u32 & 1,
        }
    }
}

/// Runs from `block` until the thread stops or runs out of fuel. Gives the last block, and adds
/// the number of operations to `work`.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+f16c+fma+lzcnt"))]
pub(crate) fn run<'a>(
    routine: &Routine,
    mut block: BlockId,
    machine: (&mut Context, &mut State, &mut Ports<'a>),
    work: &mut u64,
) -> Result<BlockId, Fault> {
    let (context, state, ports) = machine;
    loop {
        let current = &routine.blocks[block as usize];
        *work += current.insts.len() as u64;
        for inst in &current.insts {
            if !on_state(inst, &mut context.slots, state, ports)? {
                on_values(inst, context, ports)?;
            }
        }
        block = match current.end {
            End::Jump(next) => next,
            End::Branch(condition, taken, _) if context.slots.get(condition, 0) != 0 => taken,
            End::Branch(_, _, otherwise) => otherwise,
            End::Loop { target, .. } if context.fuel > 1 => {
                context.fuel -= 1;
                target
            }
            End::Loop { .. } | End::Stop(_) => return Ok(block),
        };
    }
}

/// Runs an operation if it is one that uses the state.
#[inline(always)]
pub(crate) fn on_state(
    inst: &Inst,
    slots: &mut Slots,
    state: &mut State,
    ports: &Ports<'_>,
) -> Result<bool, Fault> {
    let result = inst.result;
    match inst.op {
        Op::Read { region, signed }
            if regions::read(&state.bytes, region, signed, result, slots) => {}
        Op::Read { region, signed } => {
            slots.fill(result, |_, lane| state.extended(region.lane(lane), region.size, signed))
        }
        Op::ReadIndirect { region, base, signed } => slots.fill(result, |slots, lane| {
            let base = slots.get(base, lane % usize::from(base.lanes)) as usize;
            state.extended(base + region.lane(lane), region.size, signed)
        }),
        Op::Write { region, value, channel, masked } => {
            let enabled =
                if masked { state.word(state::EXECUTION_MASK) >> channel } else { u32::MAX };
            state.write(slots, region, 0, value, enabled);
        }
        Op::WriteIndirect { region, base, value, enabled } => {
            state.write(slots, region, slots.get(base, 0) as usize, value, slots.word(enabled, 0));
        }
        Op::Active { lanes, channel } => {
            slots.set(
                result,
                0,
                (slots.pack(lanes) & state.word(state::EXECUTION_MASK) >> channel).into(),
            );
        }
        Op::Image(ref message) => ports.image(message, result.lanes, slots, state)?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// Runs an operation that does not use the state.
#[inline(always)]
pub(crate) fn on_values(
    inst: &Inst,
    context: &mut Context,
    ports: &mut Ports<'_>,
) -> Result<(), Fault> {
    let (result, slots) = (inst.result, &mut context.slots);
    if vectors::run(inst, slots) {
        return Ok(());
    }
    match inst.op {
        Op::Constant(bits) => slots.fill(result, |_, _| bits),
        Op::Table(ref table) => slots.fill(result, |_, lane| table[lane].into()),
        Op::Splat(value) => slots.fill(result, |slots, _| slots.get(value, 0)),
        Op::Pack(value) => slots.set(result, 0, slots.pack(value).into()),
        Op::Unpack(bits) => slots.fill(result, |slots, lane| slots.get(bits, 0) >> lane),
        Op::Unary(op, a) => slots.fill(result, |slots, lane| unary(op, a.kind, slots.get(a, lane))),
        Op::Binary(op, a, b) => slots
            .fill(result, |slots, lane| op.apply(a.kind, slots.get(a, lane), slots.get(b, lane))),
        Op::Compare(test, a, b) => {
            slots.fill(result, |slots, lane| {
                test.apply(a.kind, slots.get(a, lane), slots.get(b, lane)).into()
            });
        }
        Op::Select(condition, yes, no) => slots.fill(result, |slots, lane| {
            if slots.get(condition, lane) != 0 { slots.get(yes, lane) } else { slots.get(no, lane) }
        }),
        Op::Float { op, operands, rounding } => {
            let rounding = Rounding::from_bits(slots.word(rounding, 0));
            slots.fill(result, |slots, lane| {
                float::apply(
                    op,
                    operands[0].kind,
                    operands.map(|value| slots.get(value, lane)),
                    rounding,
                )
                .into()
            });
        }
        Op::Load(ref access) => ports.load(access, result, context)?,
        Op::Store(ref access, ref data) => ports.store(access, data, context)?,
        Op::Atomic { ref access, op, operands, .. } => {
            ports.atomic(access, op, operands, result, context)?
        }
        Op::Fence => std::sync::atomic::fence(std::sync::atomic::Ordering::AcqRel),
        Op::Read { .. }
        | Op::Write { .. }
        | Op::ReadIndirect { .. }
        | Op::WriteIndirect { .. }
        | Op::Active { .. }
        | Op::Image(_) => {
            return Err(Fault::Invalid("an operation on a thread's state without it".into()));
        }
    }
    Ok(())
}

#[inline(always)]
fn unary(op: UnaryOp, kind: Kind, bits: u64) -> u64 {
    let word = bits as u32;
    u64::from(match op {
        UnaryOp::Resize => return bits,
        UnaryOp::SignExtend => return kind.signed(bits) as u64,
        UnaryOp::LeadingZeros => word.leading_zeros(),
        UnaryOp::CountOnes => word.count_ones(),
        UnaryOp::ReverseBits => word.reverse_bits(),
        UnaryOp::Negate => word ^ 1 << 31,
        UnaryOp::Absolute => word & !(1 << 31),
        UnaryOp::FromHalf => f16::from_bits(word as u16).to_f32().to_bits(),
        UnaryOp::ToSigned => f32::from_bits(word) as i32 as u32,
        UnaryOp::ToUnsigned => f32::from_bits(word) as u32,
    })
}
