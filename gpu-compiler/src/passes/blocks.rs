//! The blocks of each function, and the jumps between them.

use std::collections::{HashMap, HashSet};

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};
use spirv::Op;

use crate::flow::Jump;
use crate::module::{Edit, Instruction, Module};

#[derive(Default)]
pub(super) struct Function<'a> {
    pub(super) result_type: u32,
    first_block: Option<u32>,
    /// Each block's label and its last instruction, if that jumps.
    pub(super) branches: Vec<(u32, Instruction<'a>)>,
    pub(super) jumps: Vec<Jump<u32>>,
    pub(super) phis: HashMap<u32, Vec<Instruction<'a>>>,
    /// New blocks go before the instruction at this position.
    pub(super) end: usize,
}

pub(super) fn functions(module: &Module) -> Vec<Function<'_>> {
    let (mut all, mut function, mut block) = (Vec::new(), Function::default(), 0);
    for instruction @ Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands) {
            (Op::Function, &[result_type, ..]) => function.result_type = result_type,
            (Op::Label, &[label]) => {
                block = label;
                function.first_block.get_or_insert(label);
            }
            (Op::Phi, _) => function.phis.entry(block).or_default().push(instruction),
            (Op::Branch | Op::BranchConditional | Op::Switch, _) => {
                function.branches.push((block, instruction));
                function.jumps.extend(
                    targets(module, instruction).map(|position| (block, operands[position])),
                );
            }
            (Op::FunctionEnd, _) => all.push(Function { end: at, ..std::mem::take(&mut function) }),
            _ => {}
        }
    }
    all
}

/// Which of a branch's operands are labels.
pub(super) fn targets(module: &Module, branch: Instruction) -> impl Iterator<Item = usize> + use<> {
    let count = branch.operands.len();
    match branch.opcode {
        Op::Branch => (0..count.min(1)).step_by(1),
        Op::BranchConditional => (1..count.min(3)).step_by(1),
        _ => {
            let is_long =
                branch.operands.first().is_some_and(|&value| module.integers(value, 64).is_some());
            (1..count).step_by(if is_long { 3 } else { 2 })
        }
    }
}

/// Removes the jumps of blocks that nothing reaches.
pub(super) fn cut_off_dead_blocks(module: &Module, edit: &mut Edit) {
    for function in functions(module) {
        let Some(first) = function.first_block else { continue };
        let graph = DiGraphMap::<u32, ()>::from_edges(&function.jumps);
        let live: HashSet<_> = Dfs::new(&graph, first).iter(&graph).collect();
        for (_, branch) in function.branches.iter().filter(|(block, _)| !live.contains(block)) {
            edit.replace(branch.at, Op::Unreachable, &[]);
        }
        for phi in function.phis.values().flatten() {
            let Some((head, choices)) = phi.operands.split_at_checked(2) else { continue };
            let kept = choices.as_chunks().0.iter().filter(|[_, from]| live.contains(from));
            let operands: Vec<_> = head.iter().chain(kept.flatten()).copied().collect();
            if operands.len() < phi.operands.len() {
                edit.replace(phi.at, if operands == head { Op::Undef } else { Op::Phi }, &operands);
            }
        }
    }
}
