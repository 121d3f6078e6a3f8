//! Inlines the messages that reach memory.
//!
//! Each tries the cheapest way that fits its addresses at run time: plain loads and stores where
//! they are consecutive or all the same, a gather or a loop where they are scattered inside the
//! window, and the interpreter for the rest, which includes every fault.

use std::mem::offset_of;

use sim_ir::abi::{Context, Slots, Window};
use sim_ir::{
    Access, AtomicOp, BlockId, GROUP, Inst, Kind, MAX_LANES, Op, Space, Value, lane_bits,
};

use crate::function::type_of;
use crate::llvm::{BOOL, Element, I32, I64, Label, Odds, Val, Writer, word};

/// The bytes in four dwords. They are common enough to be worth a better shuffle than LLVM finds.
const QUAD: usize = 16;

const CACHE_LINE: usize = 64;
const PREFETCH_DISTANCE: usize = 2048;

/// One operation that may need the interpreter.
pub(crate) struct Sender<'a> {
    pub(crate) w: &'a mut Writer,
    pub(crate) context: Val,
    /// The thread's state, if the operation uses it.
    pub(crate) state: Option<Val>,
    pub(crate) fault: Label,
    pub(crate) values: &'a [Val],
    pub(crate) inst: &'a Inst,
    pub(crate) place: (BlockId, usize),
    /// The distance between the addresses in each group of lanes, if it is known.
    pub(crate) step: Option<usize>,
    /// Whether the addresses come from loaded data.
    pub(crate) is_looked_up: bool,
}

/// A message's addresses, seen through its window.
#[derive(Clone, Copy)]
struct Target {
    host: Val,
    /// The window's first address and its size.
    start: Val,
    size: Val,
    /// From the window's start: a scalar, or one for each lane.
    offsets: Val,
    /// Not zero where the high half of the address is not the window's.
    elsewhere: Val,
    enabled: Val,
}

fn slot_offset(value: Value) -> usize {
    let (array, size) = match value.kind {
        Kind::Long => (offset_of!(Slots, longs), 8),
        _ => (offset_of!(Slots, words), 4),
    };
    offset_of!(Context, slots) + array + usize::from(value.slot) * MAX_LANES * size
}

impl Sender<'_> {
    pub(crate) fn send(mut self) -> Vec<Val> {
        let (done, ty) = (self.w.label(), type_of(self.inst.result));
        let count = match self.inst.op {
            Op::Store(..) | Op::Image(_) | Op::Atomic { returns: false, .. } => 0,
            ref op => op.result_count(),
        };
        let results: Vec<Val> = (0..count).map(|_| self.w.phi(done, ty)).collect();
        match &self.inst.op {
            Op::Load(access) => self.load(access, done),
            Op::Store(access, data) => self.store(access, data, done),
            Op::Atomic { access, op, operands, returns } => {
                self.atomic(access, *op, *operands, *returns, done)
            }
            _ => {}
        }
        self.interpret(count, done);
        self.w.move_to(done);
        results
    }

    fn lanes(&self) -> usize {
        self.inst.result.lanes.into()
    }

    fn integer(&mut self, value: Value) -> Val {
        self.w.integer(self.values[usize::from(value.slot)])
    }

    fn spill_operands(&mut self) {
        for operand in self.inst.op.operands() {
            let value = self.values[usize::from(operand.slot)];
            self.w.store_field(value, self.context, slot_offset(operand));
        }
    }

    fn finish_from_slots(&mut self, count: usize, done: Label) {
        let results = (0..count).map(|index| self.inst.result.component(index));
        let results: Vec<Val> = results
            .map(|result| self.w.load_field(type_of(result), self.context, slot_offset(result)))
            .collect();
        self.w.jump(done, &results);
    }

    fn interpret(&mut self, count: usize, done: Label) {
        self.spill_operands();
        let function = self.w.load_field(
            Element::Pointer.times(1),
            self.context,
            offset_of!(Context, interpret),
        );
        let (context, state) = (self.context, self.state.unwrap_or(self.context.like(0)));
        let (block, index) = self.place;
        let succeeded =
            self.w.call_out(function, [context, state, word(block), word(index as u32)]);
        let failed = self.w.branch(succeeded, Odds::AlmostAlways);
        self.finish_from_slots(count, done);
        self.w.move_to(failed);
        self.w.jump(self.fault, &[]);
    }

    /// Writes `path` where the condition holds, and goes on where it does not.
    fn attempt(&mut self, condition: Val, odds: Odds, path: impl FnOnce(&mut Self)) {
        let otherwise = self.w.branch(condition, odds);
        path(self);
        self.w.move_to(otherwise);
    }

    fn target(&mut self, access: &Access, limit: usize) -> Target {
        let window =
            offset_of!(Context, windows) + usize::from(access.window) * size_of::<Window>();
        let (context, low) = (self.context, self.integer(access.low));
        let high = access.high.map(|high| self.integer(high));
        let lanes = low.ty.lanes.max(high.map_or(1, |high| high.ty.lanes));
        let (enabled, w) = (self.integer(access.enabled), &mut *self.w);
        let field = |w: &mut Writer, offset| w.load_field(I32.times(1), context, window + offset);

        let start =
            if access.space == Space::Local { word(0) } else { field(w, offset_of!(Window, low)) };
        let (low, starts) = (w.splat(low, lanes), w.splat(start, lanes));
        let elsewhere = high.map_or(low.like(0), |high| {
            let expected = field(w, offset_of!(Window, high));
            let (high, expected) = (w.splat(high, lanes), w.splat(expected, lanes));
            w.binary("xor", high, expected)
        });
        let host =
            w.load_field(Element::Pointer.times(1), context, window + offset_of!(Window, host));
        Target {
            host,
            start,
            size: field(w, limit),
            offsets: w.binary("sub", low, starts),
            elsewhere,
            enabled,
        }
    }

    /// Whether `wrong` is zero, and the high half right, in each lane that takes part.
    fn none(&mut self, target: &Target, wrong: Val) -> Val {
        let wrong = self.w.binary("or", wrong, target.elsewhere);
        if wrong.known() == Some(0) {
            return BOOL.times(1).constant(1);
        }
        let wrong = self.only_enabled(target, wrong);
        self.w.is_zero(wrong)
    }

    fn only_enabled(&mut self, target: &Target, value: Val) -> Val {
        if value.ty.lanes == 1 {
            return value;
        }
        let enabled = self.w.unpack(target.enabled, value.ty.lanes);
        self.w.select(enabled, value, value.like(0))
    }

    /// Where `bytes` bytes at these offsets are not all in the window.
    fn outside(&mut self, target: &Target, offsets: Val, bytes: usize) -> Val {
        if offsets.ty.lanes == 1 {
            let [start, size] =
                [offsets, target.size].map(|value| self.w.resize(value, I64, false));
            let end = self.w.binary("add", start, start.like(bytes as u64));
            return self.w.compare("icmp ugt", end, size);
        }
        let limit = self.w.intrinsic("usub.sat", &[target.size, word(bytes as u32 - 1)]);
        let limit = self.w.splat(limit, offsets.ty.lanes);
        self.w.compare("icmp uge", offsets, limit)
    }

    /// The greater of each pair of lanes, until one host register holds them.
    fn fold_to_register(&mut self, mut offsets: Val) -> Val {
        while offsets.ty.lanes > if self.w.has_masks { 16 } else { 8 } {
            let half = offsets.ty.lanes / 2;
            let halves =
                [0, half].map(|first| self.w.pick(offsets, (first..first + half).map(Some)));
            offsets = self.w.intrinsic("umax", &halves);
        }
        offsets
    }

    fn all_inside(&mut self, target: &Target, bytes: usize) -> Val {
        let outside = self.outside(target, target.offsets, bytes);
        let outside = self.w.resize(outside, I32, true);
        self.none(target, outside)
    }

    /// Whether each group's addresses are `stride` apart and in the window, and where it starts.
    fn regular(&mut self, access: &Access, target: &Target, stride: usize) -> (Val, Vec<Val>) {
        let lanes = self.lanes();
        if target.offsets.ty.lanes == 1 {
            let fits = self.all_inside(target, (lanes * stride).max(access.span() as usize));
            return (fits, vec![self.w.offset(target.host, target.offsets)]);
        }
        let (group, low) = (lanes.min(GROUP), self.integer(access.low));
        let low = self.w.splat(low, lanes);
        let firsts = self.w.pick(low, (0..lanes).map(|lane| Some(lane - lane % group)));
        let (distances, expected) = (
            self.w.binary("sub", low, firsts),
            self.w.table((0..lanes).map(|lane| (lane % group * stride) as u32)),
        );
        let irregular = self.w.binary("xor", distances, expected);
        let is_known = self.step == Some(stride);
        let regular = self.none(target, if is_known { irregular.like(0) } else { irregular });

        let (mut highest, mut pointers) = (word(0), Vec::new());
        for lane in (0..lanes).step_by(group) {
            let first = self.w.pick(low, [Some(lane)]);
            let offset = self.w.binary("sub", first, target.start);
            highest = self.w.intrinsic("umax", &[highest, offset]);
            pointers.push(self.w.offset(target.host, offset));
        }
        let outside = self.outside(target, highest, (group * stride).max(access.span() as usize));
        (self.w.select(outside, outside.like(0), regular), pointers)
    }

    fn rules_out(&self, access: &Access, stride: usize) -> bool {
        access.low.lanes > 1 && self.step.is_some_and(|step| step != stride)
    }

    /// Writes `path` for where [`Sender::regular`] holds. Where that is unlikely, two lanes are
    /// compared before all are.
    fn attempt_regular(
        &mut self,
        access: &Access,
        target: &Target,
        stride: usize,
        path: impl FnOnce(&mut Self, &[Val]),
    ) {
        if self.rules_out(access, stride) {
            return;
        }
        let low = self.integer(access.low);
        let [first, second] = [0, 1].map(|lane| self.w.pick(low, [Some(lane)]));
        let step = self.w.binary("sub", second, first);
        let is_likely = stride != 0 && !self.is_looked_up;
        let promising = if is_likely || self.step.is_some() || low.ty.lanes == 1 {
            BOOL.times(1).constant(1)
        } else {
            self.w.compare("icmp eq", step, word(stride as u32))
        };
        let odds = if self.is_looked_up { Odds::Seldom } else { Odds::Mostly };
        let (other, otherwise) = (self.w.label(), self.w.branch(promising, odds));
        let (fits, pointers) = self.regular(access, target, stride);
        self.attempt(fits, Odds::AlmostAlways, |this| path(this, &pointers));
        self.w.jump(other, &[]);
        self.w.move_to(otherwise);
        self.w.jump(other, &[]);
        self.w.move_to(other);
    }

    /// Later threads most likely go on where this one stops. A thread is too long for the host to
    /// have many of them in flight and so hide the wait for memory.
    fn prefetch(&mut self, access: &Access, pointer: Val, bytes: usize, for_writing: bool) {
        if access.space == Space::Local || access.consecutive {
            return;
        }
        for line in (0..bytes).step_by(CACHE_LINE) {
            let ahead = self.w.field(pointer, PREFETCH_DISTANCE + line);
            self.w.prefetch(ahead, for_writing);
        }
    }

    /// Where each lane walks along a row of its own, a thread touches all its cache lines at once, and
    /// in no order that the host could foresee. So each step fetches one line of a later thread.
    fn prefetch_rows(&mut self, access: &Access, target: &Target) {
        if access.space == Space::Local {
            return;
        }
        let first = self.w.pick(target.offsets, [Some(0)]);
        let step = self.w.binary("mul", first, word(CACHE_LINE as u32 / u32::from(access.size)));
        let line = self.w.binary("and", step, word((PREFETCH_DISTANCE - CACHE_LINE) as u32));
        let offset = self.w.binary("add", first, line);
        let pointer = self.w.offset(target.host, offset);
        let ahead = self.w.field(pointer, PREFETCH_DISTANCE);
        self.w.prefetch(ahead, false);
    }

    fn load(&mut self, access: &Access, done: Label) {
        let target = self.target(access, offset_of!(Window, readable));
        let (size, lanes, scattered) =
            (usize::from(access.size), self.lanes(), target.offsets.ty.lanes > 1);
        let element = Element::of_size(size);
        let components = |this: &mut Self, part: &dyn Fn(&mut Writer, usize) -> Val| {
            let parts = access.components.iter().map(|offset| {
                let part = part(this.w, usize::from(*offset));
                this.w.resize(part, I32, false)
            });
            let parts: Vec<Val> = parts.collect();
            this.w.jump(done, &parts);
        };

        if scattered || access.consecutive {
            let stride = (access.span() as usize).next_power_of_two();
            self.attempt_regular(access, &target, stride, |this, pointers| {
                this.prefetch(access, pointers[0], lanes * stride, false);
                if stride == QUAD && lanes == GROUP * pointers.len() {
                    let groups: Vec<_> =
                        pointers.iter().map(|pointer| load_quads(this.w, *pointer)).collect();
                    let column = |offset: usize| {
                        groups.iter().map(|group| group[offset / 4]).collect::<Vec<_>>()
                    };
                    return components(this, &|w, offset| w.concatenate(&column(offset)));
                }
                let ty = element.times(lanes / pointers.len() * stride / size);
                let rows: Vec<Val> =
                    pointers.iter().map(|pointer| this.w.load(ty, *pointer)).collect();
                let all = this.w.concatenate(&rows);
                components(this, &|w, offset| {
                    w.pick(all, (0..lanes).map(|lane| Some((lane * stride + offset) / size)))
                });
            });
        }
        if !access.consecutive {
            self.attempt_regular(access, &target, 0, |this, pointers| {
                components(this, &|w, offset| {
                    let rows = pointers.iter().map(|pointer| {
                        let scalar = w.load_field(element.times(1), *pointer, offset);
                        w.splat(scalar, lanes / pointers.len())
                    });
                    let rows: Vec<Val> = rows.collect();
                    w.concatenate(&rows)
                });
            });
        }
        if scattered {
            // Disabled lanes read the window's start, so they are checked like the others.
            let offsets = self.only_enabled(&target, target.offsets);
            let highest = self.fold_to_register(offsets);
            let outside = self.outside(&target, highest, access.span() as usize + 4 - size);
            let outside = self.w.resize(outside, I32, true);
            let (inside, here) = (self.w.is_zero(outside), self.none(&target, offsets.like(0)));
            let fits = self.w.binary("and", inside, here);
            self.attempt(fits, Odds::AlmostAlways, |this| {
                this.prefetch_rows(access, &target);
                components(this, &|w, offset| {
                    let base = w.field(target.host, offset);
                    let words = w.gather(base, offsets);
                    w.resize(words, element, false)
                });
            });
        }
    }

    fn store(&mut self, access: &Access, data: &[Value], done: Label) {
        let target = self.target(access, offset_of!(Window, writable));
        let (size, lanes) = (usize::from(access.size), self.lanes());
        let dense = access.span() as usize == size * data.len()
            && !self.rules_out(access, size * data.len());
        if dense && (target.offsets.ty.lanes > 1 || access.consecutive || lanes == 1) {
            let (fits, pointers) = self.regular(access, &target, size * data.len());
            let all = self.w.compare("icmp eq", target.enabled, word(lane_bits(lanes as u8)));
            let whole = self.w.binary("and", fits, all);
            self.attempt(whole, Odds::Mostly, |this| {
                this.prefetch(access, pointers[0], lanes * size * data.len(), true);
                let rows = this.interleave(data, size, pointers.len());
                rows.into_iter()
                    .zip(&pointers)
                    .for_each(|(row, pointer)| this.w.store(row, *pointer));
                this.w.jump(done, &[]);
            });
            if size == 4 && data.len() == 1 && lanes > 1 {
                self.attempt(fits, Odds::Mostly, |this| {
                    this.store_enabled(data, &pointers, target.enabled, done)
                });
            }
        }
        if access.consecutive {
            return;
        }
        let fits = self.all_inside(&target, access.span() as usize);
        self.attempt(fits, Odds::AlmostAlways, |this| {
            this.each_lane(access, &target, |this, lane, pointer| {
                for (offset, value) in access.components.iter().zip(data) {
                    let bits = this.spilled(*value, lane);
                    let bits = this.w.resize(bits, Element::of_size(size), false);
                    this.w.store_field(bits, pointer, usize::from(*offset));
                }
            });
            this.w.jump(done, &[]);
        });
    }

    /// The data as it lies in memory, for each of `groups` groups of lanes.
    fn interleave(&mut self, data: &[Value], size: usize, groups: usize) -> Vec<Val> {
        let (lanes, count) = (self.lanes(), data.len());
        // A scalar cannot be shuffled, so it is given two lanes.
        let width = lanes.max(2);
        let mut parts = Vec::new();
        for index in 0..count.next_power_of_two() {
            let part = self.integer(data[index.min(count - 1)]);
            let part = self.w.resize(part, Element::of_size(size), false);
            parts.push(self.w.splat(part, width));
        }
        if size * count == QUAD && lanes == GROUP * groups {
            let group = |w: &mut Writer, first: usize| {
                let columns = [0, 1, 2, 3]
                    .map(|index| w.pick(parts[index], (first..first + GROUP).map(Some)));
                let quads = w.transpose(columns);
                let halves =
                    [0, 4].map(|half| quads.map(|quad| w.pick(quad, (half..half + 4).map(Some))));
                w.concatenate(halves.as_flattened())
            };
            return (0..lanes).step_by(GROUP).map(|first| group(self.w, first)).collect();
        }
        let (all, length) = (self.w.concatenate(&parts), lanes / groups * count);
        let row = |group: usize| {
            (group * length..(group + 1) * length)
                .map(move |index| Some(index % count * width + index / count))
        };
        (0..groups).map(|group| self.w.pick(all, row(group))).collect()
    }

    fn store_enabled(&mut self, data: &[Value], pointers: &[Val], enabled: Val, done: Label) {
        for (index, (row, pointer)) in
            self.interleave(data, 4, pointers.len()).into_iter().zip(pointers).enumerate()
        {
            let bits = self.w.binary("lshr", enabled, word((index * row.ty.lanes) as u32));
            let mask = self.w.unpack(bits, row.ty.lanes);
            self.w.call(
                "masked.store",
                &[row.ty, pointer.ty],
                None,
                &[row, *pointer, word(1), mask],
            );
        }
        self.w.jump(done, &[]);
    }

    fn slot_of(&mut self, value: Value, lane: Val) -> Val {
        let start = self.w.field(self.context, slot_offset(value));
        let offset = self.w.binary(
            "mul",
            lane,
            word(if value.lanes == 1 { 0 } else { value.kind.bits() / 8 }),
        );
        self.w.offset(start, offset)
    }

    /// One lane of an operand, inside [`Sender::each_lane`].
    fn spilled(&mut self, value: Value, lane: Val) -> Val {
        let whole = self.integer(value);
        self.w.scalar_of(whole).unwrap_or_else(|| {
            let pointer = self.slot_of(value, lane);
            self.w.load(whole.ty.element.times(1), pointer)
        })
    }

    /// Loops over the lanes that take part, with each one's index and host address.
    fn each_lane(
        &mut self,
        access: &Access,
        target: &Target,
        body: impl FnOnce(&mut Self, Val, Val),
    ) {
        self.spill_operands();
        let head = self.w.label();
        let left = self.w.phi(head, I32.times(1));
        self.w.jump(head, &[target.enabled]);
        self.w.move_to(head);
        let more = self.w.compare("icmp ne", left, word(0));
        self.attempt(more, Odds::Mostly, |this| {
            let lane = this.w.intrinsic("cttz", &[left, BOOL.times(1).constant(1)]);
            let address = this.spilled(access.low, lane);
            let offset = this.w.binary("sub", address, target.start);
            let pointer = this.w.offset(target.host, offset);
            body(this, lane, pointer);
            let lower = this.w.binary("sub", left, word(1));
            let rest = this.w.binary("and", left, lower);
            this.w.jump(head, &[rest]);
        });
    }

    fn atomic(
        &mut self,
        access: &Access,
        op: AtomicOp,
        operands: [Value; 2],
        returns: bool,
        done: Label,
    ) {
        let (size, Some(names)) = (access.size, atomic_names(op)) else { return };
        if u32::from(size) * 8 != self.inst.result.kind.bits() {
            return;
        }
        let target = self.target(access, offset_of!(Window, writable));
        let (outside, host) = (
            self.outside(&target, target.offsets, size.into()),
            self.w.convert("ptrtoint", target.host, I32),
        );
        let host = self.w.splat(host, target.offsets.ty.lanes);
        let addresses = self.w.binary("add", host, target.offsets);
        let misalignment = self.w.binary("and", addresses, addresses.like(u64::from(size) - 1));
        let outside = self.w.resize(outside, I32, true);
        let wrong = self.w.binary("or", outside, misalignment);
        let fits = self.none(&target, wrong);
        self.attempt(fits, Odds::AlmostAlways, |this| {
            this.each_lane(access, &target, |this, lane, pointer| {
                let [a, b] = operands.map(|operand| this.spilled(operand, lane));
                let old = match access.space {
                    Space::Local => update_privately(this.w, op, names.1, pointer, [a, b]),
                    _ => update_atomically(this.w, op, names.0, pointer, [a, b]),
                };
                if returns {
                    let slot = this.slot_of(this.inst.result, lane);
                    this.w.store(old, slot);
                }
            });
            this.finish_from_slots(returns.into(), done);
        });
    }
}

/// Eight consecutive quads, as one vector for each of their dwords.
fn load_quads(w: &mut Writer, pointer: Val) -> [Val; 4] {
    let rows = [0, 1, 2, 3].map(|row| {
        let halves = [row, row + 4].map(|quad| w.load_field(I32.times(4), pointer, quad * QUAD));
        w.concatenate(&halves)
    });
    w.transpose(rows)
}

/// The names of `atomicrmw`'s operation and of the plain one, for those that are inlined.
fn atomic_names(op: AtomicOp) -> Option<(&'static str, &'static str)> {
    Some(match op {
        AtomicOp::Add => ("add", "add"),
        AtomicOp::And => ("and", "and"),
        AtomicOp::Or => ("or", "or"),
        AtomicOp::Xor => ("xor", "xor"),
        AtomicOp::Min => ("umin", "umin"),
        AtomicOp::Max => ("umax", "umax"),
        AtomicOp::MinSigned => ("min", "smin"),
        AtomicOp::MaxSigned => ("max", "smax"),
        AtomicOp::Exchange | AtomicOp::CompareExchange => ("xchg", ""),
        _ => return None,
    })
}

fn update_atomically(
    w: &mut Writer,
    op: AtomicOp,
    name: &str,
    pointer: Val,
    [a, b]: [Val; 2],
) -> Val {
    if op != AtomicOp::CompareExchange {
        return w.value(a.ty, format_args!("atomicrmw {name} {pointer}, {a} seq_cst"));
    }
    let pair = w.value(a.ty, format_args!("cmpxchg {pointer}, {a}, {b} seq_cst seq_cst"));
    w.value(a.ty, format_args!("extractvalue {{ {}, i1 }} {pair:#}, 0", a.ty))
}

/// Only one host thread ever sees a group's local memory.
fn update_privately(
    w: &mut Writer,
    op: AtomicOp,
    name: &str,
    pointer: Val,
    [a, b]: [Val; 2],
) -> Val {
    let old = w.load(a.ty, pointer);
    let new = match op {
        AtomicOp::Exchange => a,
        AtomicOp::CompareExchange => {
            let matches = w.compare("icmp eq", old, a);
            w.select(matches, b, old)
        }
        AtomicOp::Add | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => w.binary(name, old, a),
        _ => w.intrinsic(name, &[old, a]),
    };
    w.store(new, pointer);
    old
}
