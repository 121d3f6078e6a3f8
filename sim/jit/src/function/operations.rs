//! Translates the operations of a block.

use sim_ir::{BlockId, Comparison, Inst, Kind, Op, Region, Value};

use super::Translator;
use crate::liveness::{Plan, indirect_bytes};
use crate::llvm::{BOOL, Element, Val, Writer, type_of, word};
use crate::{arithmetic, messages};

impl Translator<'_> {
    fn flush(&mut self, bytes: std::ops::Range<usize>) {
        self.registers
            .flush(&mut self.w, &self.liveness.everything(), |byte| bytes.contains(&byte));
    }

    pub(super) fn inst(&mut self, inst: &Inst, plan: Plan, place: (BlockId, usize)) {
        if matches!(inst.op, Op::ReadIndirect { .. } | Op::WriteIndirect { .. }) {
            self.flush(indirect_bytes(self.routine));
        }
        let results = match self.inline(inst, plan) {
            Some(result) => vec![result],
            None => self.send(inst, place),
        };
        for (index, result) in results.into_iter().enumerate() {
            self.values[usize::from(inst.result.component(index).slot)] = result;
        }
    }

    /// An operation that needs no way back to the interpreter.
    fn inline(&mut self, inst: &Inst, plan: Plan) -> Option<Val> {
        let (ty, values, w) = (type_of(inst.result), &self.values, &mut self.w);
        let get = |value: Value| values[usize::from(value.slot)];
        let stored = |w: &mut Writer, value: Value, region: Region| match value.kind {
            Kind::Bool => get(value),
            _ => w.resize(get(value), Element::of_size(region.size.into()), false),
        };
        Some(match inst.op {
            Op::Constant(bits) => ty.constant(bits),
            Op::Table(ref table) => w.table(table.iter().copied()),
            Op::Read { region, signed } => {
                let elements = self.registers.read(w, region, inst.result.lanes, plan.demand);
                w.resize(elements, ty.element, signed)
            }
            Op::Write { region, value, channel, .. } => {
                let elements = stored(w, value, region);
                self.registers.write(w, region, elements, plan.blends.then_some(channel));
                elements
            }
            Op::ReadIndirect { region, base, signed } => {
                let elements = read_indirect(w, self.registers.memory, region, get(base), ty.lanes);
                w.resize(elements, ty.element, signed)
            }
            Op::WriteIndirect { region, base, value, enabled } => {
                let elements = stored(w, value, region);
                self.registers.note_store(region.offset.into());
                write_indirect(w, self.registers.memory, region, get(base), elements, get(enabled));
                elements
            }
            Op::Splat(value) => w.splat(get(value), ty.lanes),
            Op::Pack(value) => w.pack(get(value)),
            Op::Unpack(bits) => {
                let bits = w.integer(get(bits));
                w.unpack(bits, ty.lanes)
            }
            Op::Active { lanes, channel } => {
                let mask = self.registers.execution_mask(w);
                let (chosen, enabled) =
                    (w.pack(get(lanes)), w.binary("lshr", mask, word(channel.into())));
                w.binary("and", chosen, enabled)
            }
            Op::Unary(op, a) => {
                lanewise(w, [get(a)], |w, [a]| arithmetic::unary(w, op, a, ty.element))
            }
            Op::Binary(op, a, b) => {
                lanewise(w, [a, b].map(get), |w, [a, b]| arithmetic::binary(w, op, a, b))
            }
            Op::Compare(Comparison::NotEqual, a, b)
                if Some(get(a)) == self.branch_mask && get(b) == word(0) =>
            {
                ty.constant(1)
            }
            Op::Compare(test, a, b) => {
                lanewise(w, [a, b].map(get), |w, [a, b]| arithmetic::compare(w, test, a, b))
            }
            Op::Select(condition, a, b) => arithmetic::select(w, get(condition), get(a), get(b)),
            Op::Float { op, operands, rounding } => {
                arithmetic::float(w, op, operands.map(get), get(rounding))?
            }
            Op::Fence => {
                w.statement("fence acq_rel");
                BOOL.times(1).poison()
            }
            Op::Load(_) | Op::Store(..) | Op::Atomic { .. } | Op::Image(_) => return None,
        })
    }

    fn send(&mut self, inst: &Inst, place: (BlockId, usize)) -> Vec<Val> {
        let mut state = None;
        if let Op::Image(message) = &inst.op {
            for bytes in message.payloads.iter().chain([&message.response]) {
                self.flush(bytes.start.into()..bytes.end.into());
            }
            self.registers.note_store(message.response.start.into());
            state = Some(self.registers.memory);
        }
        let (context, fault, values) = (self.context, self.fault, &self.values);
        let step = self.address_steps.get(&place).map(|step| *step as usize);
        let (w, is_looked_up) = (&mut self.w, self.looked_up.contains(&place));
        messages::Sender { w, context, state, fault, values, inst, place, step, is_looked_up }
            .send()
    }
}

/// Computes once what is the same in all lanes.
fn lanewise<const N: usize>(
    w: &mut Writer,
    operands: [Val; N],
    op: impl Fn(&mut Writer, [Val; N]) -> Val,
) -> Val {
    if operands.iter().any(|operand| w.scalar_of(*operand).is_none()) {
        return op(w, operands);
    }
    let scalar = op(w, operands.map(|operand| w.scalar_of(operand).unwrap_or(operand)));
    w.splat(scalar, operands[0].ty.lanes)
}

fn read_indirect(w: &mut Writer, memory: Val, region: Region, base: Val, lanes: usize) -> Val {
    let (size, base) = (usize::from(region.size), w.integer(base));
    let element = Element::of_size(size);
    if base.ty.lanes == 1 {
        let start = w.offset(memory, base);
        let index = |lane| (region.lane(lane) - region.lane(0)) / size;
        let span = (0..lanes).map(index).max().map_or(1, |last| last + 1);
        let elements = w.load_field(element.times(span), start, region.lane(0));
        return w.pick(elements, (0..lanes).map(|lane| Some(index(lane))));
    }
    let offsets = w.table((0..lanes).map(|lane| region.lane(lane) as u32));
    let offsets = w.binary("add", base, offsets);
    let words = w.gather(memory, offsets);
    w.resize(words, element, false)
}

fn write_indirect(
    w: &mut Writer,
    memory: Val,
    region: Region,
    base: Val,
    elements: Val,
    enabled: Val,
) {
    let (lanes, stride) = (elements.ty.lanes, usize::from(region.vertical.max(1)));
    let (base, enabled) = (w.integer(base), w.integer(enabled));
    let start = w.offset(memory, base);
    let (pointer, span) = (w.field(start, region.lane(0)), (lanes - 1) * stride + 1);
    let old = w.load(elements.ty.element.times(span), pointer);
    let (enabled, before) =
        (w.unpack(enabled, lanes), w.pick(old, (0..lanes).map(|lane| Some(lane * stride))));
    let mut new = w.select(enabled, elements, before);
    if span != lanes {
        let spread = w.pick(new, (0..span).map(|index| Some(index / stride)));
        new = w.shuffle(
            spread,
            old,
            (0..span).map(|index| Some(if index % stride == 0 { index } else { span + index })),
        );
    }
    w.store(new, pointer);
}
