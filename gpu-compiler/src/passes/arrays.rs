//! Keeps private arrays out of registers, by making the accesses to them volatile.

use spirv::{MemoryAccess, Op, StorageClass};

use crate::module::{Edit, Instruction, Module, Shape};

pub(super) fn keep_doubles_in_memory(module: &Module, edit: &mut Edit) {
    keep_in_memory(module, edit, |value| module.floats(value, 64));
}

pub(super) fn keep_all_in_memory(module: &Module, edit: &mut Edit) {
    keep_in_memory(module, edit, |value| module.shape_of(value));
}

fn keep_in_memory(module: &Module, edit: &mut Edit, wanted: impl Fn(u32) -> Option<Shape>) {
    let may_be_in_private_array = |place| {
        let source = module.definition(place)?;
        let (storage, _) = module.pointer(source.operands[0])?;
        let may_be_private =
            [StorageClass::Function, StorageClass::Generic].map(|it| it as u32).contains(&storage);
        Some(may_be_private && source.opcode != Op::Variable)
    };
    for Instruction { at, opcode, operands } in module.instructions() {
        let (value, place, access) = match (opcode, operands) {
            (Op::Load, &[_, value, place, ..]) => (value, place, 3),
            (Op::Store, &[place, value, ..]) => (value, place, 2),
            _ => continue,
        };
        if wanted(value).is_some() && may_be_in_private_array(place) == Some(true) {
            let mut operands = operands.to_vec();
            operands.resize(operands.len().max(access + 1), 0);
            operands[access] |= MemoryAccess::VOLATILE.bits();
            edit.replace(at, opcode, &operands);
        }
    }
}
