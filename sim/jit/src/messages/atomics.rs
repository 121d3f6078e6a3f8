//! Atomic operations, lane by lane.

use std::mem::offset_of;

use sim_ir::abi::Window;
use sim_ir::{Access, AtomicOp, Space, Value};

use super::Sender;
use crate::llvm::{I32, Label, Odds, Val, Writer};

impl Sender<'_> {
    pub(super) fn atomic(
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
    // Where lanes contend, all but one fail, and a load finds that out without locking.
    let (done, size) = (w.label(), a.ty.element.bits() / 8);
    let old = w.phi(done, a.ty);
    let seen = w.value(a.ty, format_args!("load atomic {}, {pointer} seq_cst, align {size}", a.ty));
    let matches = w.compare("icmp eq", seen, a);
    let differs = w.branch(matches, Odds::Unknown);
    let pair = w.value(a.ty, format_args!("cmpxchg {pointer}, {a}, {b} seq_cst seq_cst"));
    let replaced = w.value(a.ty, format_args!("extractvalue {{ {}, i1 }} {pair:#}, 0", a.ty));
    w.jump(done, &[replaced]);
    w.move_to(differs);
    w.jump(done, &[seen]);
    w.move_to(done);
    old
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
