//! The functions of angles in half turns, such as `sinpi`. The specification fixes their results at
//! the edges, where the compiler's lose the sign of a zero or are off by one bit.

use super::edit::Edit;
use super::functions::{ASINPI, ATAN2PI, ATANPI, COPYSIGN, RINT, SINPI};
use super::types::Types;
use super::{Instruction, Module, op};

pub(super) fn make_edges_exact(module: &Module, types: &Types, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        let (op::EXT_INST, &[kind, id, set, function, first, ref rest @ ..]) = (opcode, operands)
        else {
            continue;
        };
        let is_wanted = matches!((function, rest), (ASINPI | ATANPI | SINPI, []) | (ATAN2PI, [_]));
        let (true, Some((element, length))) = (is_wanted, types.shape_of(id)) else { continue };
        let Some([four, quarter]) = types.float_bits(element).and_then(four_and_quarter) else {
            continue;
        };
        let boolean = edit.booleans_type(length);
        let zero = edit.constant(op::CONSTANT_NULL, kind, &[]);
        let mut result = edit.compute(at, opcode, kind, &operands[2..]);
        if let &[second] = rest {
            // With a zero or an infinity, the angle is a whole number of quarters.
            let [four, quarter] =
                [four, quarter].map(|words| edit.repeated(element, length, words));
            let [first_is_edge, second_is_edge] = [first, second].map(|value| {
                let is_zero = edit.compute(at, op::F_ORD_EQUAL, boolean, &[value, zero]);
                let is_infinite = edit.compute(at, op::IS_INF, boolean, &[value]);
                edit.compute(at, op::LOGICAL_OR, boolean, &[is_zero, is_infinite])
            });
            let is_edge =
                edit.compute(at, op::LOGICAL_OR, boolean, &[first_is_edge, second_is_edge]);
            let quarters = edit.compute(at, op::F_MUL, kind, &[result, four]);
            let quarters = edit.compute(at, opcode, kind, &[set, RINT, quarters]);
            let exact = edit.compute(at, op::F_MUL, kind, &[quarters, quarter]);
            result = edit.compute(at, op::SELECT, kind, &[is_edge, exact, result]);
        }
        // The inverse functions always have their first operand's sign, and the sine's zeros do.
        let mut sign = first;
        if function == SINPI {
            let is_zero = edit.compute(at, op::F_ORD_EQUAL, boolean, &[result, zero]);
            sign = edit.compute(at, op::SELECT, kind, &[is_zero, first, result]);
        }
        edit.replace(at, opcode, &[kind, id, set, COPYSIGN, result, sign]);
    }
}

/// The words of these two numbers, in a float of this width.
fn four_and_quarter(bits: u32) -> Option<[&'static [u32]; 2]> {
    match bits {
        16 => Some([&[0x4400], &[0x3400]]),
        32 => Some([&[0x4080_0000], &[0x3e80_0000]]),
        64 => Some([&[0, 0x4010_0000], &[0, 0x3fd0_0000]]),
        _ => None,
    }
}
