//! Integer operations.

use spirv::{Op, OpenclStd100Op as Function};

use crate::module::{BuiltInCall, Edit, Instruction, Module};

/// Has `integers.cl` compute them, one element at a time.
pub(super) fn saturate_longs(module: &Module, edit: &mut Edit) {
    for BuiltInCall { at, kind, id, function, arguments, .. } in module.built_in_calls() {
        let name = match (function, arguments.len()) {
            (Function::s_sub_sat, 2) => "sub_sat",
            (Function::s_mad_sat, 3) => "mad_sat",
            _ => continue,
        };
        let Some(shape) = module.integers(id, 64) else { continue };
        let scalar = edit.import(name, &vec![shape.element; 1 + arguments.len()]);
        let result = edit.by_element(at, shape, |edit, position| {
            let elements = arguments.iter().map(|&value| edit.element(at, shape, value, position));
            let call: Vec<_> = [scalar].into_iter().chain(elements).collect();
            edit.compute(at, Op::FunctionCall, shape.element, &call)
        });
        edit.replace(at, Op::CopyObject, &[kind, id, result]);
    }
}

/// Whether an instruction can be, or become, the half of a rotation that moves bits down.
fn shifts_down(opcode: Op) -> bool {
    matches!(opcode, Op::ShiftRightLogical | Op::ShiftRightArithmetic | Op::UDiv | Op::SDiv)
}

pub(crate) fn may_rotate(module: &Module) -> bool {
    module.instructions().any(|instruction| shifts_down(instruction.opcode))
        || module.built_in_calls().any(|call| call.function == Function::rotate)
}

/// Hides from the optimizer where the operands of `rotate` come from, and that two shifts make a rotation.
pub(super) fn hide_rotations(module: &Module, edit: &mut Edit) {
    for BuiltInCall { at, kind, id, set, function, arguments } in module.built_in_calls() {
        if let (Function::rotate, &[value, amount]) = (function, arguments)
            && let Some(zero) = hidden_zero(module, edit, at, id)
        {
            let [value, amount] = [value, amount]
                .map(|operand| edit.compute(at, Op::BitwiseXor, kind, &[operand, zero]));
            edit.replace(at, Op::ExtInst, &[kind, id, set, function as u32, value, amount]);
        }
    }
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (true, &[kind, id, value, amount]) = (shifts_down(opcode), operands)
            && let Some(zero) = hidden_zero(module, edit, at, id)
        {
            let value = edit.compute(at, Op::BitwiseXor, kind, &[value, zero]);
            edit.replace(at, opcode, &[kind, id, value, amount]);
        }
    }
}

/// A zero of the type of `like`, which the optimizer does not know to be one.
fn hidden_zero(module: &Module, edit: &mut Edit, at: usize, like: u32) -> Option<u32> {
    let (shape, uint) = (module.shape_of(like)?, edit.integer_type(32));
    let function = edit.import("hidden_zero", &[uint]);
    let mut zero = edit.compute(at, Op::FunctionCall, uint, &[function]);
    if shape.element != uint {
        zero = edit.compute(at, Op::SConvert, shape.element, &[zero]);
    }
    Some(edit.by_element(at, shape, |_, _| zero))
}
