//! Rewrites what Intel's code generator would get wrong into what it gets right.

use std::collections::{HashMap, HashSet};

use super::edit::Edit;
use super::functions::{CEIL, COPYSIGN, EXTREMES, FRACT, PRINTF};
use super::types::Types;
use super::{FUNCTION_DONT_INLINE, Instruction, Module, op};

const DECORATION_BUILT_IN: u32 = 11;
const DECORATION_PARAMETER: u32 = 38;
const DECORATION_ROUNDING: u32 = 39;
const ROUND_TOWARD_ZERO: u32 = 1;
/// From `NumWorkgroups` to `GlobalOffset`. Those that are vectors have 64-bit elements.
const WORK_ITEM_BUILT_INS: std::ops::RangeInclusive<u32> = 24..=33;
/// `NumWorkgroups`, `WorkgroupSize`, `GlobalSize` and `EnqueuedWorkgroupSize`.
const BUILT_IN_SIZES: [u32; 4] = [24, 25, 31, 32];
const PARAMETER_BY_VALUE: u32 = 2;
const STORAGE_FUNCTION: u32 = 7;
/// Operands of `printf` before its values: result type, result, set, number and format.
const FIRST_PRINTED: usize = 5;
const HALF_ONE: u32 = 0x3c00;

impl Module {
    /// The repaired module, or `None` if this one needs no repair, like most.
    pub(in crate::compiler) fn repaired(&self) -> Option<Self> {
        let mut edit = Edit::new(self);
        print_doubles_as_bits(self, &mut edit);
        copy_structures_passed_by_value(self, &mut edit);
        check_dimensions_of_work_item_functions(self, &mut edit);
        index_doubles_by_selection(self, &mut edit);
        let types = Types::of(self);
        negate_doubles_by_their_sign_bits(self, &types, &mut edit);
        keep_signs_in_ceilings_of_doubles(self, &types, &mut edit);
        pass_over_nans_in_extremes_of_doubles(self, &types, &mut edit);
        convert_doubles_to_halves_through_floats(self, &types, &mut edit);
        super::groups::move_doubles_as_bits(self, &types, &mut edit);
        super::half_turns::make_edges_exact(self, &types, &mut edit);
        keep_half_fractions_below_one(self, &types, &mut edit);
        edit.finish()
    }
}

/// Where fp64 is emulated, `printf`'s doubles are narrowed to floats. So they are passed as their
/// bits, and the formatter reads a 64-bit integer for `%f` as a double.
fn print_doubles_as_bits(module: &Module, edit: &mut Edit) {
    // The number of elements of each double type, and of each value that may need all its bits.
    let (mut types, mut values) = (HashMap::new(), HashMap::new());
    for Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands) {
            (op::TYPE_FLOAT, &[id, 64, ..]) => _ = types.insert(id, 1),
            (op::TYPE_VECTOR, &[id, element, length]) if types.contains_key(&element) => {
                _ = types.insert(id, length)
            }
            // A double that was converted is a float or a half, which the call promoted.
            (op::F_CONVERT, _) => {}
            (op::EXT_INST, [_, _, _, PRINTF, _, printed @ ..])
                if printed.iter().any(|value| values.contains_key(value)) =>
            {
                let mut call = operands.to_vec();
                for value in &mut call[FIRST_PRINTED..] {
                    let Some(&length) = values.get(value) else { continue };
                    let kind = edit.longs_type(length);
                    *value = edit.compute(at, op::BITCAST, kind, &[*value]);
                }
                edit.replace(at, opcode, &call);
            }
            (_, [kind, id, ..]) => values.extend(types.get(kind).map(|&length| (*id, length))),
            _ => {}
        }
    }
}

/// A function that is not inlined is given its caller's structure, and changes that. So it makes its
/// own copy: the parameter gets a new id, and a variable takes over the old one.
fn copy_structures_passed_by_value(module: &Module, edit: &mut Edit) {
    let (mut by_value, mut pointees, mut renamed) =
        (HashSet::new(), HashMap::new(), HashMap::new());
    let (mut is_called, mut pending) = (false, Vec::new());
    for Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands) {
            (op::DECORATE, &[id, DECORATION_PARAMETER, PARAMETER_BY_VALUE]) => {
                _ = by_value.insert(id)
            }
            (op::TYPE_POINTER, &[id, STORAGE_FUNCTION, pointee]) => {
                _ = pointees.insert(id, pointee)
            }
            (op::FUNCTION, &[_, _, control, _]) => is_called = control & FUNCTION_DONT_INLINE != 0,
            (op::FUNCTION_PARAMETER, &[kind, id]) if is_called && by_value.contains(&id) => {
                pending.extend(pointees.get(&kind).map(|&pointee| (at, kind, pointee, id)));
            }
            // A declaration has no body to put a copy in.
            (op::FUNCTION_END, _) => pending.clear(),
            (op::FUNCTION_PARAMETER | op::LABEL | op::VARIABLE | op::LINE, _) => {}
            _ => {
                for &(_, kind, _, id) in &pending {
                    edit.insert(at, op::VARIABLE, &[kind, id, STORAGE_FUNCTION]);
                }
                for (declared_at, kind, pointee, id) in pending.drain(..) {
                    let parameter = edit.new_id();
                    edit.replace(declared_at, op::FUNCTION_PARAMETER, &[kind, parameter]);
                    let value = edit.compute(at, op::LOAD, pointee, &[parameter]);
                    edit.insert(at, op::STORE, &[id, value]);
                    renamed.insert(id, parameter);
                }
            }
        }
    }
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::NAME | op::DECORATE, [target, rest @ ..]) = (opcode, operands)
            && let Some(&parameter) = renamed.get(target)
        {
            edit.replace(at, opcode, &[&[parameter], rest].concat());
        }
    }
}

/// Past the third dimension, the work-item functions must give 1 for a size and 0 for a position,
/// but they read whatever follows.
fn check_dimensions_of_work_item_functions(module: &Module, edit: &mut Edit) {
    // What each built-in variable, and each load of one, has past its end.
    let mut beyond = HashMap::new();
    let (mut uint, mut run_time_uints) = (None, HashSet::new());
    for Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands, uint) {
            (op::DECORATE, &[variable, DECORATION_BUILT_IN, built_in], _)
                if WORK_ITEM_BUILT_INS.contains(&built_in) =>
            {
                beyond.insert(variable, BUILT_IN_SIZES.contains(&built_in));
            }
            (op::LOAD, &[_, id, variable, ..], _) if beyond.contains_key(&variable) => {
                beyond.insert(id, beyond[&variable]);
            }
            (op::TYPE_INT, &[id, 32, _], _) => uint = Some(id),
            (op::COMPOSITE_EXTRACT, &[kind, id, vector, 3..=u32::MAX], _)
                if beyond.contains_key(&vector) =>
            {
                let default = edit.constant(op::CONSTANT, kind, &[beyond[&vector].into(), 0]);
                edit.replace(at, op::COPY_OBJECT, &[kind, id, default]);
            }
            (op::VECTOR_EXTRACT_DYNAMIC, &[kind, id, vector, index], Some(uint))
                if beyond.contains_key(&vector) && run_time_uints.contains(&index) =>
            {
                let limit = edit.constant(op::CONSTANT, uint, &[3]);
                let default = edit.constant(op::CONSTANT, kind, &[beyond[&vector].into(), 0]);
                let boolean = edit.basic_type(op::TYPE_BOOL, &[]);
                let is_valid = edit.compute(at, op::U_LESS_THAN, boolean, &[index, limit]);
                let value = edit.compute(at, opcode, kind, &[vector, index]);
                edit.replace(at, op::SELECT, &[kind, id, is_valid, value, default]);
            }
            (_, &[kind, id, ..], Some(uint)) if kind == uint && opcode != op::CONSTANT => {
                _ = run_time_uints.insert(id)
            }
            _ => {}
        }
    }
}

/// Where fp64 is emulated, a run-time index into a vector of doubles gives 64-bit moves, which the
/// GPU lacks. So the index is compared with each position.
fn index_doubles_by_selection(module: &Module, edit: &mut Edit) {
    let (mut double, mut lengths, mut widths) = (None, HashMap::new(), HashMap::new());
    let mut types = HashMap::new();
    for Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands) {
            (op::TYPE_FLOAT, &[id, 64, ..]) => double = Some(id),
            (op::TYPE_INT, &[id, bits, ..]) => _ = widths.insert(id, bits),
            (op::TYPE_VECTOR, &[id, element, length @ ..=16]) if Some(element) == double => {
                _ = lengths.insert(id, length)
            }
            (_, &[kind, id, ..]) if lengths.contains_key(&kind) || widths.contains_key(&kind) => {
                _ = types.entry(id).or_insert(kind)
            }
            _ => {}
        }
        let (kind, id, vector, new, index) = match (opcode, operands) {
            (op::VECTOR_EXTRACT_DYNAMIC, &[kind, id, vector, index]) => {
                (kind, id, vector, None, index)
            }
            (op::VECTOR_INSERT_DYNAMIC, &[kind, id, vector, new, index]) => {
                (kind, id, vector, Some(new), index)
            }
            _ => continue,
        };
        let length = types.get(&vector).and_then(|kind| lengths.get(kind));
        let integer = types.get(&index).and_then(|kind| widths.get_key_value(kind));
        let (Some(double), Some(&length), Some((&integer, &bits))) = (double, length, integer)
        else {
            continue;
        };
        let boolean = edit.basic_type(op::TYPE_BOOL, &[]);
        let mut result =
            if new.is_some() { vector } else { edit.constant(op::CONSTANT_NULL, double, &[]) };
        for position in 0..length {
            let words = if bits == 64 { &[position, 0][..] } else { &[position] };
            let constant = edit.constant(op::CONSTANT, integer, words);
            let is_here = edit.compute(at, op::I_EQUAL, boolean, &[index, constant]);
            let old = edit.compute(at, op::COMPOSITE_EXTRACT, double, &[vector, position]);
            let choices = new.map_or([is_here, old, result], |new| [is_here, new, old]);
            let chosen = edit.compute(at, op::SELECT, double, &choices);
            result = match new {
                Some(_) => {
                    edit.compute(at, op::COMPOSITE_INSERT, kind, &[chosen, result, position])
                }
                None => chosen,
            };
        }
        edit.replace(at, op::COPY_OBJECT, &[kind, id, result]);
    }
}

/// Where fp64 is emulated, a vector of doubles is negated by subtraction from 0, which loses -0.
fn negate_doubles_by_their_sign_bits(module: &Module, types: &Types, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::F_NEGATE, &[kind, id, value]) = (opcode, operands)
            && let length @ 2.. = types.doubles_in(id)
        {
            let (long, longs) = (edit.longs_type(1), edit.longs_type(length));
            let signs = edit.repeated(long, length, &[0, 1 << 31]);
            let bits = edit.compute(at, op::BITCAST, longs, &[value]);
            let negated = edit.compute(at, op::BITWISE_XOR, longs, &[bits, signs]);
            edit.replace(at, op::BITCAST, &[kind, id, negated]);
        }
    }
}

/// Where fp64 is emulated, `ceil` gives +0 between -1 and 0.
fn keep_signs_in_ceilings_of_doubles(module: &Module, types: &Types, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::EXT_INST, &[kind, id, set, CEIL, value]) = (opcode, operands)
            && types.doubles_in(id) > 0
        {
            let ceiling = edit.compute(at, opcode, kind, &operands[2..]);
            edit.replace(at, opcode, &[kind, id, set, COPYSIGN, ceiling, value]);
        }
    }
}

/// Where fp64 is emulated, `fmax` and its like give their first operand if that is a NaN. So the
/// second takes its place.
fn pass_over_nans_in_extremes_of_doubles(module: &Module, types: &Types, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::EXT_INST, &[kind, id, _, function, first, second, ..]) = (opcode, operands)
            && EXTREMES.contains(&function)
            && let length @ 1.. = types.doubles_in(id)
        {
            let boolean = edit.booleans_type(length);
            let is_nan = edit.compute(at, op::IS_NAN, boolean, &[first]);
            let number = edit.compute(at, op::SELECT, kind, &[is_nan, second, first]);
            edit.replace(at, opcode, &[&operands[..4], &[number], &operands[5..]].concat());
        }
    }
}

/// Where fp64 is emulated, newer releases convert a double to a half with an `add` of doubles. So it
/// becomes a float first, which is made odd if it is inexact: then the second rounding is still right.
fn convert_doubles_to_halves_through_floats(module: &Module, types: &Types, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::F_CONVERT, &[kind, id, value]) = (opcode, operands)
            && let Some((double, length)) = types.shape_of(value)
            && types.float_bits(double) == Some(64)
            && types.shape_of(id).and_then(|(half, _)| types.float_bits(half)) == Some(16)
        {
            let float = edit.basic_type(op::TYPE_FLOAT, &[32]);
            let uint = edit.basic_type(op::TYPE_INT, &[32, 0]);
            let [doubles, floats, uints] = [double, float, uint].map(|of| edit.several(of, length));
            let (boolean, one) = (edit.booleans_type(length), edit.repeated(uint, length, &[1]));
            let truncated = edit.compute(at, opcode, floats, &[value]);
            edit.decorate(&[truncated, DECORATION_ROUNDING, ROUND_TOWARD_ZERO]);
            let kept = edit.compute(at, opcode, doubles, &[truncated]);
            let is_inexact = edit.compute(at, op::F_ORD_NOT_EQUAL, boolean, &[kept, value]);
            let bits = edit.compute(at, op::BITCAST, uints, &[truncated]);
            let odd = edit.compute(at, op::BITWISE_OR, uints, &[bits, one]);
            let bits = edit.compute(at, op::SELECT, uints, &[is_inexact, odd, bits]);
            let rounded = edit.compute(at, op::BITCAST, floats, &[bits]);
            edit.replace(at, opcode, &[kind, id, rounded]);
        }
    }
}

/// `fract` of a tiny negative half gives 1, where it must give the half before that.
fn keep_half_fractions_below_one(module: &Module, types: &Types, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::EXT_INST, &[kind, id, _, FRACT, _, _]) = (opcode, operands)
            && let Some((half, length)) = types.shape_of(id)
            && types.float_bits(half) == Some(16)
        {
            let [one, below_one] =
                [HALF_ONE, HALF_ONE - 1].map(|bits| edit.repeated(half, length, &[bits]));
            let boolean = edit.booleans_type(length);
            let fraction = edit.compute(at, opcode, kind, &operands[2..]);
            let is_one = edit.compute(at, op::F_ORD_EQUAL, boolean, &[fraction, one]);
            edit.replace(at, op::SELECT, &[kind, id, is_one, below_one, fraction]);
        }
    }
}
