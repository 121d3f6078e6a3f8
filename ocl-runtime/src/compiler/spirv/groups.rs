//! Sub-group functions of doubles. Where those are emulated, the code generator exchanges them
//! between work-items by 64-bit moves, which the GPU lacks.

use super::edit::Edit;
use super::types::Types;
use super::{Instruction, Module, op};

/// In the order of `groups.cl`: `OpGroupNonUniformFAdd`, `FMul`, `FMin` and `FMax`.
const ARITHMETIC: [u16; 4] = [350, 352, 355, 358];
const ALL_EQUAL: u16 = 336;

/// Whether an instruction only picks another work-item's value: a broadcast or a shuffle.
fn only_moves(opcode: u16) -> bool {
    matches!(opcode, 263 | 337 | 338 | 345..=348 | 5571..=5574)
}

/// Has broadcasts and shuffles move the bits, as integers.
pub(super) fn move_doubles_as_bits(module: &Module, types: &Types, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        let &[kind, id, ref rest @ ..] = operands else { continue };
        if !only_moves(opcode) || types.doubles_in(id) == 0 {
            continue;
        }
        let longs = edit.longs_type(types.doubles_in(id));
        let as_bits = |&value: &u32| match types.doubles_in(value) {
            0 => value,
            _ => edit.compute(at, op::BITCAST, longs, &[value]),
        };
        let rest: Vec<_> = rest.iter().map(as_bits).collect();
        let moved = edit.compute(at, opcode, longs, &rest);
        edit.replace(at, op::BITCAST, &[kind, id, moved]);
    }
}

impl Module {
    /// This module with calls of `groups.cl` for what computes too, or `None` if it has no such thing.
    pub(in crate::compiler) fn with_group_library(&self) -> Option<Self> {
        let is_wanted = |opcode| opcode == ALL_EQUAL || ARITHMETIC.contains(&opcode);
        let mut wanted = self.instructions().filter(|each| is_wanted(each.opcode)).peekable();
        wanted.peek()?;
        let (types, mut edit) = (Types::of(self), Edit::new(self));
        let (double, uint) = (types.double?, edit.basic_type(op::TYPE_INT, &[32, 0]));
        for Instruction { at, opcode, operands } in wanted {
            let arithmetic = ARITHMETIC.iter().position(|known| *known == opcode);
            match (arithmetic, operands) {
                (None, &[kind, id, _, value]) if types.doubles_in(value) == 1 => {
                    let function = edit.import("all_equal", &[kind, double]);
                    edit.replace(at, op::FUNCTION_CALL, &[kind, id, function, value]);
                }
                (Some(arithmetic), &[kind, id, _, operation, value, ref cluster @ ..])
                    if kind == double =>
                {
                    let function = edit.import("combine", &[double, double, uint, uint, uint]);
                    let [arithmetic, operation] = [arithmetic as u32, operation]
                        .map(|number| edit.constant(op::CONSTANT, uint, &[number]));
                    // Without a cluster, any number does.
                    let cluster = cluster.first().copied().unwrap_or(operation);
                    let call = [kind, id, function, value, arithmetic, operation, cluster];
                    edit.replace(at, op::FUNCTION_CALL, &call);
                }
                _ => {}
            }
        }
        edit.finish()
    }
}
