//! The work-item functions, such as `get_global_id`. In SPIR-V they load built-in variables.

use std::collections::HashMap;

use spirv::{BuiltIn, Decoration, Op};

use crate::module::{Edit, Instruction, Module};

fn variables(module: &Module) -> HashMap<u32, BuiltIn> {
    let variables = module.decorated(Decoration::BuiltIn);
    variables.filter_map(|(id, which)| Some((id, BuiltIn::from_u32(*which.first()?)?))).collect()
}

/// Past the third dimension, a size is 1 and a position 0.
pub(super) fn check_dimensions(module: &Module, edit: &mut Edit) {
    let variables = variables(module);
    let value_beyond = |vector| {
        let load = module.definition(vector).filter(|load| load.opcode == Op::Load)?;
        module.integers(vector, 64)?;
        let is_size = matches!(
            variables.get(load.operands.get(2)?)?,
            BuiltIn::NumWorkgroups
                | BuiltIn::WorkgroupSize
                | BuiltIn::GlobalSize
                | BuiltIn::EnqueuedWorkgroupSize
        );
        Some([is_size.into(), 0])
    };
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (Op::CompositeExtract, &[kind, id, vector, 3..=u32::MAX]) = (opcode, operands)
            && let Some(beyond) = value_beyond(vector)
        {
            let beyond = edit.constant(Op::Constant, kind, &beyond);
            edit.replace(at, Op::CopyObject, &[kind, id, beyond]);
        } else if let (Op::VectorExtractDynamic, &[kind, id, vector, index]) = (opcode, operands)
            && let (Some(beyond), Some(uint)) = (value_beyond(vector), module.integers(index, 32))
        {
            let beyond = edit.constant(Op::Constant, kind, &beyond);
            let (limit, boolean) =
                (edit.constant(Op::Constant, uint.element, &[3]), edit.booleans_type(1));
            let is_valid = edit.compute(at, Op::ULessThan, boolean, &[index, limit]);
            let value = edit.compute(at, opcode, kind, &[vector, index]);
            edit.replace(at, Op::Select, &[kind, id, is_valid, value, beyond]);
        }
    }
}

/// Takes the global offset and size from the table of [`Variant::WideRange`](crate::Variant).
pub(super) fn widen_range(module: &Module, edit: &mut Edit) {
    call_library(module, edit, |built_in| match built_in {
        BuiltIn::GlobalInvocationId => Some("global_id"),
        BuiltIn::GlobalLinearId => Some("global_linear_id"),
        BuiltIn::GlobalOffset => Some("global_offset"),
        BuiltIn::GlobalSize => Some("global_size"),
        _ => None,
    });
}

/// Derives the size of the work-group, and what follows from it, from the group's place in the range.
pub(super) fn compute_local_size(module: &Module, edit: &mut Edit) {
    call_library(module, edit, |built_in| match built_in {
        BuiltIn::WorkgroupSize => Some("local_size"),
        BuiltIn::LocalInvocationIndex => Some("local_linear_id"),
        BuiltIn::NumSubgroups => Some("sub_groups_in_group"),
        BuiltIn::SubgroupId => Some("own_sub_group"),
        BuiltIn::SubgroupSize => Some("items_in_sub_group"),
        _ => None,
    });
}

/// Replaces loads of a variable, whole or by element, with calls of the function of `work_items.cl`
/// that `name_of` gives for it.
fn call_library(module: &Module, edit: &mut Edit, name_of: fn(BuiltIn) -> Option<&'static str>) {
    // For each pointer into such a variable: the function, its type, and the element's index.
    let mut pointers: HashMap<_, _> = variables(module)
        .into_iter()
        .filter_map(|(id, built_in)| {
            let (_, whole) = module.pointer(module.type_of(id)?)?;
            Some((id, (name_of(built_in)?, whole, None)))
        })
        .collect();
    for Instruction { at, opcode, operands } in module.instructions() {
        let &[kind, id, from, ref rest @ ..] = operands else { continue };
        let Some(&(name, whole, index)) = pointers.get(&from) else { continue };
        match (opcode, rest) {
            (Op::PtrCastToGeneric, _) => _ = pointers.insert(id, (name, whole, index)),
            (Op::AccessChain | Op::InBoundsAccessChain, &[index])
            | (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, &[_, index]) => {
                _ = pointers.insert(id, (name, whole, Some(index)))
            }
            (Op::Load, _) => {
                let function = edit.import(name, &[whole]);
                let value = edit.compute(at, Op::FunctionCall, whole, &[function]);
                match index {
                    Some(index) => {
                        edit.replace(at, Op::VectorExtractDynamic, &[kind, id, value, index])
                    }
                    None => edit.replace(at, Op::CopyObject, &[kind, id, value]),
                }
            }
            _ => {}
        }
    }
}
