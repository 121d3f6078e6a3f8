//! Lowers pipes, which Intel's code generator has dropped, to calls of `pipes.cl`.

use spirv::{AccessQualifier, Capability, Op, StorageClass};

use super::handles;
use crate::contract::{READ_PIPE_PREFIX, WRITE_PIPE_PREFIX};
use crate::module::{Edit, Instruction, Module};

pub(super) fn lower(module: &Module) -> Option<Module> {
    let prefix = |opcode, operands: &[u32]| match (opcode, operands) {
        (Op::TypePipe, &[access]) if access == AccessQualifier::WriteOnly as u32 => {
            Some(WRITE_PIPE_PREFIX)
        }
        (Op::TypePipe, _) => Some(READ_PIPE_PREFIX),
        (Op::TypeReserveId, _) => Some(""),
        _ => None,
    };
    module.instructions().find(|each| prefix(each.opcode, &[]).is_some())?;
    let module = handles::as_pointers(module, prefix);
    let mut edit = Edit::new(&module);
    for instruction in module.instructions() {
        call_library(&module, &mut edit, instruction);
    }
    Some(edit.finish().unwrap_or(module))
}

/// The library's functions have the operands of the instructions. A pipe is a pointer to global memory
/// and a packet a generic one, both to `uint`.
fn call_library(module: &Module, edit: &mut Edit, instruction: Instruction) -> Option<()> {
    let Instruction { at, opcode, operands } = instruction;
    let name = match opcode {
        Op::ReadPipe => "read_pipe",
        Op::WritePipe => "write_pipe",
        Op::ReservedReadPipe => "read_reserved",
        Op::ReservedWritePipe => "write_reserved",
        Op::ReserveReadPipePackets => "reserve_to_read",
        Op::ReserveWritePipePackets => "reserve_to_write",
        Op::GroupReserveReadPipePackets => "group_reserve_to_read",
        Op::GroupReserveWritePipePackets => "group_reserve_to_write",
        Op::IsValidReserveId => "is_valid_reservation",
        Op::GetNumPipePackets => "packets_in_pipe",
        Op::GetMaxPipePackets => "pipe_capacity",
        // A pipe's contents count only once the kernel has ended.
        Op::CommitReadPipe
        | Op::CommitWritePipe
        | Op::GroupCommitReadPipe
        | Op::GroupCommitWritePipe => {
            edit.remove(at);
            return Some(());
        }
        _ => return None,
    };
    let &[kind, id, ref values @ ..] = operands else { return None };
    let packet_position = match opcode {
        Op::ReadPipe | Op::WritePipe => Some(1),
        Op::ReservedReadPipe | Op::ReservedWritePipe => Some(3),
        _ => None,
    };
    let uint = edit.integer_type(32);
    let (mut signature, mut arguments) = (vec![kind], Vec::new());
    for (position, &value) in values.iter().enumerate() {
        let own = module.type_of(value)?;
        let (wanted, conversion) = if Some(position) == packet_position {
            edit.require(Capability::GenericPointer);
            (edit.basic_type(Op::TypePointer, &[StorageClass::Generic as u32, uint]), Op::Bitcast)
        } else if module.pointer(own).is_some() {
            let global = StorageClass::CrossWorkgroup as u32;
            (edit.basic_type(Op::TypePointer, &[global, uint]), Op::Bitcast)
        } else {
            (uint, Op::UConvert)
        };
        signature.push(wanted);
        arguments.push(if own == wanted {
            value
        } else {
            edit.compute(at, conversion, wanted, &[value])
        });
    }
    let function = edit.import(name, &signature);
    edit.replace(at, Op::FunctionCall, &[&[kind, id, function], &arguments[..]].concat());
    Some(())
}
