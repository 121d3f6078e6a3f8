//! Gives loops a shape in which the code generator knows which values differ between lanes.
//!
//! It assumes that lanes which part at a branch meet again at the first block that all their ways
//! lead through, and nowhere else. In two kinds of loop, its own code has them meet sooner.

use std::collections::{BTreeMap, HashMap};

use spirv::Op;

use super::blocks::{Function, functions, targets};
use super::hiding;
use crate::flow::{self, Jump, Loop};
use crate::module::{Edit, Module};

/// For each jump, the label of a new block that it is to go to instead.
type Detours = BTreeMap<Jump<u32>, u32>;

/// Gives each loop one entry: a new block, the *hub*, which each jump tells the entry that it wants.
/// What dominated a block before still does, so only the old entries' `OpPhi`s need to change.
pub(super) fn merge_entries(module: &Module, edit: &mut Edit) {
    rewrite(module, edit, |edit, function, Loop { entries, .. }| {
        let arrivals = function.jumps.iter().filter(|(_, to)| entries.contains(to));
        let mut detours = Detours::new();
        if entries.len() > 1 {
            detours.extend(arrivals.map(|&jump| (jump, edit.new_id())));
            add_hub(edit, function, entries, &detours);
        }
        detours
    });
}

/// Gives each round of a loop that can skip its exits another way out, which is never taken.
pub(super) fn add_needed_exits(module: &Module, edit: &mut Edit) {
    rewrite(module, edit, |edit, function, found| match found.can_skip_exits {
        true => add_exits(module, edit, function, found),
        false => Detours::new(),
    });
}

/// The same for every loop, since the optimizer can give one that shape.
pub(super) fn add_all_exits(module: &Module, edit: &mut Edit) {
    rewrite(module, edit, |edit, function, found| add_exits(module, edit, function, found));
}

/// Lets `change` add blocks for each loop, and sends the jumps through them.
fn rewrite(
    module: &Module,
    edit: &mut Edit,
    change: impl Fn(&mut Edit, &Function, &Loop<u32>) -> Detours,
) {
    for function in functions(module) {
        let loops = flow::loops(&function.jumps);
        let detours: Detours =
            loops.iter().flat_map(|found| change(edit, &function, found)).collect();
        for &(from, branch) in function.branches.iter().filter(|_| !detours.is_empty()) {
            let mut operands = branch.operands.to_vec();
            for position in targets(module, branch) {
                let to = operands[position];
                operands[position] = detours.get(&(from, to)).copied().unwrap_or(to);
            }
            edit.replace(branch.at, branch.opcode, &operands);
        }
    }
}

fn add_exits(module: &Module, edit: &mut Edit, function: &Function, found: &Loop<u32>) -> Detours {
    let (end, exit, boolean) = (function.end, edit.new_id(), edit.booleans_type(1));
    let detours: Detours = found.repeats.iter().map(|&jump| (jump, edit.new_id())).collect();
    for (&(_, entry), &label) in &detours {
        edit.insert(end, Op::Label, &[label]);
        let is_running = edit.import("is_running", &[boolean]);
        let is_running = edit.compute(end, Op::FunctionCall, boolean, &[is_running]);
        edit.insert(end, Op::BranchConditional, &[is_running, entry, exit]);
    }
    edit.insert(end, Op::Label, &[exit]);
    if let Some((Op::TypeVoid, _)) = module.declaration(function.result_type) {
        edit.insert(end, Op::Return, &[]);
    } else {
        let result = edit.constant(Op::ConstantNull, function.result_type, &[]);
        edit.insert(end, Op::ReturnValue, &[result]);
    }
    for &entry in &found.entries {
        for phi in function.phis.get(&entry).into_iter().flatten() {
            let Some((head, choices)) = phi.operands.split_at_checked(2) else { continue };
            // A `switch` may come from one block several times, but its detour does only once.
            let choices: BTreeMap<_, _> = choices
                .as_chunks()
                .0
                .iter()
                .enumerate()
                .map(|(index, &[value, from])| {
                    (detours.get(&(from, entry)).map_or((from, index), |&label| (label, 0)), value)
                })
                .collect();
            let choices = choices.into_iter().flat_map(|((from, _), value)| [value, from]);
            edit.replace(phi.at, Op::Phi, &head.iter().copied().chain(choices).collect::<Vec<_>>());
        }
    }
    detours
}

fn add_hub(edit: &mut Edit, function: &Function, entries: &[u32], arrivals: &Detours) {
    let (end, hub, uint) = (function.end, edit.new_id(), edit.integer_type(32));
    for &label in arrivals.values() {
        edit.insert(end, Op::Label, &[label]);
        edit.insert(end, Op::Branch, &[hub]);
    }
    edit.insert(end, Op::Label, &[hub]);
    let merge = |edit: &mut Edit, kind, value_for: &dyn Fn(Jump<u32>) -> Option<u32>| {
        // With an undefined value here, the code generator has given two `OpPhi`s one register.
        let zero = edit.constant(Op::ConstantNull, kind, &[]);
        let choices =
            arrivals.iter().flat_map(|(&jump, &label)| [value_for(jump).unwrap_or(zero), label]);
        edit.compute(end, Op::Phi, kind, &choices.collect::<Vec<_>>())
    };
    let number = |(&entry, number)| (entry, edit.constant(Op::Constant, uint, &[number]));
    let numbers: HashMap<_, _> = entries.iter().zip(0..).map(number).collect();
    let wanted = merge(edit, uint, &|(_, to)| numbers.get(&to).copied());
    for &entry in entries {
        for phi in function.phis.get(&entry).into_iter().flatten() {
            let &[kind, id, ref choices @ ..] = phi.operands else { continue };
            let value_for = |jump| {
                choices
                    .as_chunks()
                    .0
                    .iter()
                    .find_map(|&[value, from]| ((from, entry) == jump).then_some(value))
            };
            let merged = merge(edit, kind, &value_for);
            edit.replace(phi.at, Op::Phi, &[kind, id, merged, hub]);
        }
    }
    // The optimizer would send each jump straight to its entry again.
    let zero = hiding::hidden_zero(edit, end);
    let wanted = edit.compute(end, Op::BitwiseOr, uint, &[wanted, zero]);
    let cases = entries.iter().zip(0..).skip(1).flat_map(|(&entry, number)| [number, entry]);
    edit.insert(
        end,
        Op::Switch,
        &[wanted, entries[0]].into_iter().chain(cases).collect::<Vec<_>>(),
    );
}
