//! Makes queues and device events plain pointers, which hold the numbers that the library gives them.

use std::collections::BTreeMap;

use super::STORAGE_GLOBAL;
use crate::compiler::spirv::edit::Edit;
use crate::compiler::spirv::{Instruction, Module, op, text_of};
use crate::device_queue::QUEUE_PREFIX;

pub(super) fn as_pointers(module: &Module) -> Module {
    let mut edit = Edit::new(module);
    let is_uint = |instruction: &Instruction| {
        instruction.opcode == op::TYPE_INT && matches!(instruction.operands, [_, 32, 0])
    };
    let uint = module.instructions().find(is_uint);
    let pointee = uint.as_ref().map_or_else(|| edit.new_id(), |uint| uint.operands[0]);
    let (mut is_declared, mut queue) = (false, None);
    let mut parameters = BTreeMap::new();
    for Instruction { at, opcode, operands } in module.instructions() {
        match (opcode, operands) {
            (op::TYPE_QUEUE | op::TYPE_DEVICE_EVENT, &[id]) => {
                if !std::mem::replace(&mut is_declared, true)
                    && uint.as_ref().is_none_or(|uint| uint.at > at)
                {
                    edit.insert(at, op::TYPE_INT, &[pointee, 32, 0]);
                    uint.iter().for_each(|uint| edit.remove(uint.at));
                }
                edit.replace(at, op::TYPE_POINTER, &[id, STORAGE_GLOBAL, pointee]);
                queue = queue.or((opcode == op::TYPE_QUEUE).then_some(id));
            }
            (op::FUNCTION_PARAMETER, &[kind, id]) => {
                let prefix = if Some(kind) == queue { QUEUE_PREFIX } else { "" };
                parameters.insert(id, (prefix, format!("parameter{id}")));
            }
            _ => {}
        }
    }

    // Only names tell the runtime of queues and frames, and a binary has them only if all are there.
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::NAME, [id, name @ ..]) = (opcode, operands)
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
