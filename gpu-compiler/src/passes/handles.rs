//! Makes opaque types, such as queues and pipes, plain pointers to global memory.

use std::collections::{BTreeMap, HashMap};

use spirv::{Op, StorageClass};

use crate::module::{Edit, Instruction, Module, text_of};

/// `prefix` is asked about each type, by its opcode and its operands after the id. For one that is to
/// change, it gives what the names of such parameters then start with.
pub(super) fn as_pointers(
    module: &Module,
    prefix: impl Fn(Op, &[u32]) -> Option<&'static str>,
) -> Module {
    let mut edit = Edit::new(module);
    let is_uint = |instruction: &Instruction| {
        instruction.opcode == Op::TypeInt && matches!(instruction.operands, [_, 32, 0])
    };
    let uint = module.instructions().find(is_uint);
    let pointee = uint.as_ref().map_or_else(|| edit.new_id(), |uint| uint.operands[0]);
    let (mut prefixes, mut parameters) = (HashMap::new(), BTreeMap::new());
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (true, [id, rest @ ..]) = (opcode.is_type(), operands)
            && let Some(prefix) = prefix(opcode, rest)
        {
            if prefixes.is_empty() && uint.as_ref().is_none_or(|uint| uint.at > at) {
                edit.insert(at, Op::TypeInt, &[pointee, 32, 0]);
                uint.iter().for_each(|uint| edit.remove(uint.at));
            }
            edit.replace(at, Op::TypePointer, &[*id, StorageClass::CrossWorkgroup as u32, pointee]);
            prefixes.insert(*id, prefix);
        } else if let (Op::FunctionParameter, &[kind, id]) = (opcode, operands) {
            let prefix = prefixes.get(&kind).copied().unwrap_or_default();
            parameters.insert(id, (prefix, format!("parameter{id}")));
        }
    }

    // Only names tell the runtime what a parameter was, and a binary has them only if all are there.
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (Op::Name, [id, name @ ..]) = (opcode, operands)
            && let Some((_, known)) = parameters.get_mut(id)
        {
            *known = Some(text_of(name)).filter(|name| !name.is_empty()).unwrap_or(known.clone());
            edit.remove(at);
        }
    }
    for (id, (prefix, name)) in parameters {
        edit.name(id, &format!("{prefix}{name}"));
    }
    edit.finish().unwrap_or_else(|| module.clone())
}
