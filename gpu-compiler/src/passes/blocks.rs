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

/// Removes the blocks that nothing reaches.
pub(super) fn remove_dead_blocks(module: &Module, edit: &mut Edit) {
    let mut live = HashSet::new();
    for function in functions(module) {
        let graph = DiGraphMap::<u32, ()>::from_edges(&function.jumps);
        live.extend(
            function.first_block.into_iter().flat_map(|first| Dfs::new(&graph, first).iter(&graph)),
        );
    }
    let (mut is_dead, mut removed) = (false, HashSet::<u32>::new());
    for Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands) {
            (Op::Label, [label]) => is_dead = !live.contains(label),
            (Op::FunctionEnd, _) => is_dead = false,
            _ => {}
        }
        if is_dead {
            edit.remove(at);
            let is_result = |id: &&u32| module.definition(**id).is_some_and(|it| it.at == at);
            removed.extend(if opcode == Op::Label {
                operands.first()
            } else {
                operands.get(1).filter(is_result)
            });
        } else if let (Op::Phi, Some((head, choices))) = (opcode, operands.split_at_checked(2)) {
            let kept = choices.as_chunks().0.iter().filter(|[_, from]| live.contains(from));
            let rest: Vec<_> = head.iter().chain(kept.flatten()).copied().collect();
            if rest.len() < operands.len() {
                edit.replace(at, opcode, &rest);
            }
        }
    }
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (Op::Name | Op::Decorate, [target, ..]) = (opcode, operands)
            && removed.contains(target)
        {
            edit.remove(at);
        }
    }
}
