//! Structures that are passed by value, or are packed.

use std::collections::{HashMap, HashSet};

use spirv::{
    Decoration, FunctionControl, FunctionParameterAttribute, MemoryAccess, Op, StorageClass,
};

use crate::module::{Edit, Instruction, Module};

const PRIVATE: u32 = StorageClass::Function as u32;

/// Has a function that is not inlined make its own copy: the parameter gets a new id, and a variable
/// takes over the old one.
pub(super) fn copy_in_callees(module: &Module, edit: &mut Edit) {
    let by_value: HashSet<_> = module
        .decorated(Decoration::FuncParamAttr)
        .filter_map(|(id, kind)| (kind == [FunctionParameterAttribute::ByVal as u32]).then_some(id))
        .collect();
    let (mut is_called, mut pending, mut renamed) = (false, Vec::new(), HashMap::new());
    for Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands) {
            (Op::Function, &[_, _, control, _]) => {
                is_called = control & FunctionControl::DONT_INLINE.bits() != 0
            }
            (Op::FunctionParameter, &[kind, id]) if is_called && by_value.contains(&id) => {
                if let Some((PRIVATE, pointee)) = module.pointer(kind) {
                    pending.push((at, kind, pointee, id));
                }
            }
            // A declaration has no body to put a copy in.
            (Op::FunctionEnd, _) => pending.clear(),
            (Op::FunctionParameter | Op::Label | Op::Variable | Op::Line, _) => {}
            _ => {
                for &(_, kind, _, id) in &pending {
                    edit.insert(at, Op::Variable, &[kind, id, PRIVATE]);
                }
                for (declared_at, kind, pointee, id) in pending.drain(..) {
                    let parameter = edit.new_id();
                    edit.replace(declared_at, Op::FunctionParameter, &[kind, parameter]);
                    let value = edit.compute(at, Op::Load, pointee, &[parameter]);
                    edit.insert(at, Op::Store, &[id, value]);
                    renamed.insert(id, parameter);
                }
            }
        }
    }
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (Op::Name | Op::Decorate, [target, rest @ ..]) = (opcode, operands)
            && let Some(&parameter) = renamed.get(target)
        {
            edit.replace(at, opcode, &[&[parameter], rest].concat());
        }
    }
}

/// Loads a vector of 64-bit elements from a packed structure one element at a time.
pub(super) fn split_misaligned_loads(module: &Module, edit: &mut Edit) {
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (Op::Load, &[kind, id, place, access, alignment @ ..8]) = (opcode, operands)
            && access & MemoryAccess::ALIGNED.bits() != 0
            && let Some(shape) = module.integers(id, 64).or(module.floats(id, 64))
            && let (2.., Some((storage, _))) =
                (shape.length, module.type_of(place).and_then(|it| module.pointer(it)))
        {
            let (pointer, uint) = (
                edit.basic_type(Op::TypePointer, &[storage, shape.element]),
                edit.integer_type(32),
            );
            let first = edit.compute(at, Op::Bitcast, pointer, &[place]);
            let vector = edit.by_element(at, shape, |edit, position| {
                let index = edit.constant(Op::Constant, uint, &[position]);
                let element = edit.compute(at, Op::PtrAccessChain, pointer, &[first, index]);
                edit.compute(at, Op::Load, shape.element, &[element, access, alignment])
            });
            edit.replace(at, Op::CopyObject, &[kind, id, vector]);
        }
    }
}
