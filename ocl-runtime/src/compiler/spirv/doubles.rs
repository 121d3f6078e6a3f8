//! Keeps the code for emulated doubles small, in old releases of the compiler.
//!
//! Those inline each emulated operation until a module has 125,000 instructions of them, and only
//! beyond that make calls. Just short of it, a lone `sin` takes 20 seconds and half a megabyte. So a
//! module with more than a little arithmetic gets a kernel that takes it over the limit. The limit
//! is a setting, but one that a released compiler ignores.

use std::collections::HashMap;

use super::edit::Edit;
use super::types::Types;
use super::{Instruction, Module, functions, op, text_of, words_of};

/// The kernel that is only there to be counted.
pub(crate) const BALLAST_KERNEL: &str = "__ferrule_ballast";
const BALLAST_DIVISIONS: usize = 160;
/// In additions: about as many as are inlined in the time that the ballast takes.
const MOST_TO_INLINE: u32 = 16;

const MODEL_KERNEL: u32 = 6;
const STORAGE_GLOBAL: u32 = 5;
const ACCESS_VOLATILE: u32 = 1;

/// What becomes a subroutine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::compiler) enum Shrinking {
    FunctionsAndArithmetic,
    Arithmetic,
}

impl Shrinking {
    /// The best first.
    pub(in crate::compiler) const ALL: [Self; 2] = [Self::FunctionsAndArithmetic, Self::Arithmetic];
}

impl Types {
    fn cost(&self, instruction: Instruction) -> u32 {
        match (instruction.opcode, instruction.operands) {
            (op::F_ADD | op::F_SUB | op::F_MUL, &[_, id, ..]) => self.doubles_in(id),
            (op::F_DIV, &[_, id, ..]) => 5 * self.doubles_in(id),
            (op::DOT, &[_, _, first, _]) => 2 * self.doubles_in(first),
            (op::CONVERT_F_TO_U..=op::F_CONVERT, &[_, id, from]) => {
                self.doubles_in(id).max(self.doubles_in(from))
            }
            (op::EXT_INST, &[_, _, _, function, first, ..]) => {
                functions::cost(function) * self.doubles_in(first)
            }
            _ => 0,
        }
    }
}

impl Module {
    pub(in crate::compiler) fn has_doubles(&self) -> bool {
        self.find(op::TYPE_FLOAT).any(|operands| operands.get(1) == Some(&64))
    }

    /// The `modules` of one program with calls of their emulation, or `None` if there is little of it.
    pub(in crate::compiler) fn shrunk(modules: &[Self], way: Shrinking) -> Option<Vec<Self>> {
        // The SPIR-V inside a device binary has been here before.
        let is_ballast =
            |operands: &[u32]| operands.get(2..).map(text_of).as_deref() == Some(BALLAST_KERNEL);
        if modules.iter().any(|module| module.find(op::ENTRY_POINT).any(is_ballast)) {
            return None;
        }
        let mut has_ballast = false;
        let mut shrink = |module: &Self| {
            let types = Types::of(module);
            let costs = module.instructions().map(|instruction| types.cost(instruction));
            let double =
                types.double.filter(|_| costs.fold(0, u32::saturating_add) > MOST_TO_INLINE)?;
            let mut edit = Edit::new(module);
            if way == Shrinking::FunctionsAndArithmetic {
                share_long_functions(module, &types, &mut edit);
            }
            if !std::mem::replace(&mut has_ballast, true) {
                add_ballast(module.0.len(), double, &mut edit);
            }
            edit.finish()
        };
        let shrunk =
            modules.iter().map(|module| shrink(module).unwrap_or_else(|| module.clone())).collect();
        has_ballast.then_some(shrunk)
    }
}

fn add_ballast(end: usize, double: u32, edit: &mut Edit) {
    let void = edit.basic_type(op::TYPE_VOID, &[]);
    let pointer = edit.basic_type(op::TYPE_POINTER, &[STORAGE_GLOBAL, double]);
    let (kernel, parameters) = edit.begin_function(end, void, 0, &[pointer]);
    edit.name(kernel, BALLAST_KERNEL);
    edit.add_entry_point(&[&[MODEL_KERNEL, kernel], &words_of(BALLAST_KERNEL)[..]].concat());
    let load =
        |edit: &mut Edit| edit.compute(end, op::LOAD, double, &[parameters[0], ACCESS_VOLATILE]);
    let dividend = load(edit);
    for _ in 0..BALLAST_DIVISIONS {
        let divisor = load(edit);
        let quotient = edit.compute(end, op::F_DIV, double, &[dividend, divisor]);
        edit.insert(end, op::STORE, &[parameters[0], quotient, ACCESS_VOLATILE]);
    }
    edit.insert(end, op::RETURN, &[]);
    edit.insert(end, op::FUNCTION_END, &[]);
}

/// The compiler copies a built-in function for each element of each call. This leaves one copy.
fn share_long_functions(module: &Module, types: &Types, edit: &mut Edit) {
    let (end, mut shared) = (module.0.len(), HashMap::new());
    for Instruction { at, opcode, operands } in module.instructions() {
        let (op::EXT_INST, &[kind, id, set, number, ref values @ ..]) = (opcode, operands) else {
            continue;
        };
        let length = types.doubles_in(id);
        let element_of = |value: &u32| types.shape_of(*value).filter(|shape| shape.1 == length);
        let elements: Option<Vec<_>> =
            values.iter().map(|value| Some(element_of(value)?.0)).collect();
        let (Some(double), Some(elements), true) =
            (types.double, elements, length > 0 && functions::is_long_and_elementwise(number))
        else {
            continue;
        };
        let function = *shared.entry((set, number, elements.clone())).or_insert_with(|| {
            let (function, parameters) =
                edit.begin_function(end, double, super::FUNCTION_DONT_INLINE, &elements);
            let result =
                edit.compute(end, opcode, double, &[&[set, number], &parameters[..]].concat());
            edit.insert(end, op::RETURN_VALUE, &[result]);
            edit.insert(end, op::FUNCTION_END, &[]);
            function
        });
        if kind == double {
            edit.replace(at, op::FUNCTION_CALL, &[&[kind, id, function], values].concat());
            continue;
        }
        let mut result = edit.constant(op::CONSTANT_NULL, kind, &[]);
        for position in 0..length {
            let mut call = vec![function];
            for (&value, &element) in values.iter().zip(&elements) {
                call.push(edit.compute(at, op::COMPOSITE_EXTRACT, element, &[value, position]));
            }
            let element = edit.compute(at, op::FUNCTION_CALL, double, &call);
            result = edit.compute(at, op::COMPOSITE_INSERT, kind, &[element, result, position]);
        }
        edit.replace(at, op::COPY_OBJECT, &[kind, id, result]);
    }
}
