//! Replaces the instructions of device-side enqueue with calls of the library.

use spirv::Op;

use super::blocks::Numbers;
use super::captures::Literals;
use super::frames::Frames;
use super::{Lowering, STORAGE_GENERIC, Value};
use crate::module::Instruction;

pub(super) fn needs_frame(opcode: Op) -> bool {
    (Op::EnqueueMarker as u32..=Op::GetDefaultQueue as u32).contains(&(opcode as u32))
        || matches!(opcode, Op::GetKernelLocalSizeForSubgroupCount | Op::GetKernelMaxNumSubgroups)
}

/// The operands with which an instruction names a block.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) function: u32,
    pub(super) literal: u32,
    pub(super) literal_size: u32,
}

pub(super) fn block_of(instruction: Instruction<'_>) -> Option<Block> {
    let position = match instruction.opcode {
        Op::EnqueueKernel => 8,
        Op::GetKernelNDrangeSubGroupCount
        | Op::GetKernelNDrangeMaxSubGroupSize
        | Op::GetKernelLocalSizeForSubgroupCount => 3,
        Op::GetKernelWorkGroupSize
        | Op::GetKernelPreferredWorkGroupSizeMultiple
        | Op::GetKernelMaxNumSubgroups => 2,
        _ => return None,
    };
    let &[function, literal, literal_size] = instruction.operands.get(position..)?.first_chunk()?;
    Some(Block { function, literal, literal_size })
}

/// The place of one instruction, before which its replacement is written.
struct Site<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    literals: &'l Literals,
    at: usize,
}

impl Lowering<'_> {
    pub(super) fn call_library(
        &mut self,
        frames: &Frames,
        literals: &Literals,
        numbers: &Numbers,
    ) -> Option<()> {
        let mut frame = None;
        for instruction in self.module.instructions() {
            let Instruction { at, opcode, operands } = instruction;
            let mut site = Site { lowering: self, literals, at };
            match (opcode, operands) {
                (Op::Function, [_, id, ..]) => frame = frames.get(id).copied(),
                (Op::BuildNDRange, _) => site.build_range(operands)?,
                _ if needs_frame(opcode) => match block_of(instruction) {
                    Some(block) => {
                        let number = site.lowering.uint(*numbers.get(&block.function)?);
                        site.block_function(opcode, operands, frame?, number)?
                    }
                    None => site.event_function(opcode, operands, frame?)?,
                },
                _ => {}
            }
        }
        Some(())
    }
}

impl Site<'_, '_> {
    fn block_function(
        &mut self,
        opcode: Op,
        operands: &[u32],
        frame: Value,
        block: Value,
    ) -> Option<()> {
        let result = match (opcode, operands.get(2..)?) {
            (Op::EnqueueKernel, operands) => self.enqueue_kernel(operands, frame, block)?,
            (Op::GetKernelWorkGroupSize, _) => self.call("work_group_size", 32, &[frame, block]),
            (
                Op::GetKernelPreferredWorkGroupSizeMultiple | Op::GetKernelNDrangeMaxSubGroupSize,
                _,
            ) => self.call("sub_group_size", 32, &[frame, block]),
            (Op::GetKernelMaxNumSubgroups, _) => self.call("max_sub_groups", 32, &[frame, block]),
            (Op::GetKernelNDrangeSubGroupCount, &[range, ..]) => {
                let arguments = [vec![frame, block], self.range(range)?].concat();
                self.call("sub_group_count", 32, &arguments)
            }
            (Op::GetKernelLocalSizeForSubgroupCount, &[count, ..]) => {
                let count = self.integer(count, 32)?;
                self.call("size_for_sub_groups", 32, &[frame, block, count])
            }
            _ => return None,
        };
        self.define(operands, Op::CopyObject, &[result.id])
    }

    fn enqueue_kernel(&mut self, operands: &[u32], frame: Value, block: Value) -> Option<Value> {
        let (&[queue, _flags, range, count, list, event, _, literal, size, alignment], locals) =
            operands.split_first_chunk()?;
        let mut words =
            locals.iter().map(|&size| self.local_size(size)).collect::<Option<Vec<_>>>()?;
        let mut total = self.lowering.ulong(0);
        for &size in &words {
            total = self.call("add_local", 64, &[total, size]);
        }
        for &image in self.literals.get(&literal).iter().flat_map(|literal| literal.images.values())
        {
            let number = self.lowering.image_number(self.at, image);
            words.push(self.resized(number, 64));
        }
        let mut arguments = self.command(frame, [queue, count, list, event])?;
        arguments.extend([
            self.bytes(literal)?,
            self.integer(size, 32)?,
            self.integer(alignment, 32)?,
        ]);
        arguments.extend([self.lowering.uint(words.len() as u32), total, block]);
        arguments.extend(self.range(range)?);
        let position = self.call("enqueue_kernel", 32, &arguments);
        for (word, index) in words.into_iter().zip(0..) {
            let index = self.lowering.uint(index);
            self.perform("set_argument", &[frame, position, index, word]);
        }
        Some(self.call("result", 32, &[position]))
    }

    fn event_function(&mut self, opcode: Op, operands: &[u32], frame: Value) -> Option<()> {
        let (name, arguments) = match (opcode, operands) {
            (Op::EnqueueMarker, &[_, _, queue, count, list, event]) => {
                let arguments = self.command(frame, [queue, count, list, event])?;
                let position = self.call("enqueue_marker", 32, &arguments);
                let result = self.call("result", 32, &[position]);
                return self.define(operands, Op::CopyObject, &[result.id]);
            }
            (Op::CreateUserEvent | Op::GetDefaultQueue, _) => {
                let name = if opcode == Op::GetDefaultQueue {
                    "default_queue"
                } else {
                    "create_user_event"
                };
                let number = self.call(name, 64, &[frame]);
                return self.define(operands, Op::ConvertUToPtr, &[number.id]);
            }
            (Op::IsValidEvent, &[_, _, event]) => {
                let (event, zero) = (self.number(event), self.lowering.uint(0));
                let is_valid = self.call("is_valid_event", 32, &[frame, event]);
                return self.define(operands, Op::INotEqual, &[is_valid.id, zero.id]);
            }
            (Op::RetainEvent, &[event]) => ("retain_event", vec![frame, self.number(event)]),
            (Op::ReleaseEvent, &[event]) => ("release_event", vec![frame, self.number(event)]),
            (Op::SetUserEventStatus, &[event, status]) => (
                "set_user_event_status",
                vec![frame, self.number(event), self.integer(status, 32)?],
            ),
            // There is only one kind of profiling information.
            (Op::CaptureEventProfilingInfo, &[event, _, place]) => {
                ("capture_profile", vec![frame, self.number(event), self.number(place)])
            }
            _ => return None,
        };
        self.perform(name, &arguments);
        self.lowering.edit.remove(self.at);
        Some(())
    }

    /// The arguments that kernels and markers share.
    fn command(
        &mut self,
        frame: Value,
        [queue, count, list, event]: [u32; 4],
    ) -> Option<Vec<Value>> {
        Some(vec![
            frame,
            self.number(queue),
            self.integer(count, 32)?,
            self.bytes(list)?,
            self.bytes(event)?,
        ])
    }

    /// An `ndrange_t` is its number of dimensions, and three each of offsets, global sizes and local sizes.
    fn build_range(&mut self, operands: &[u32]) -> Option<()> {
        let &[kind, _, global, local, offset] = operands else { return None };
        let (Op::TypeStruct, &[_, array, _, _]) = self.lowering.module.declaration(kind)? else {
            return None;
        };
        let dimensions = self.length(self.lowering.value(global)?.kind)?;
        let (count, ulong) =
            (self.lowering.uint(dimensions.unwrap_or(1)), self.lowering.integer(64));
        let [empty, zeros] =
            [kind, array].map(|kind| self.lowering.edit.constant(Op::ConstantNull, kind, &[]));
        let mut range = self.compute(Op::CompositeInsert, kind, &[count.id, empty, 0]);
        for (given, member) in [offset, global, local].into_iter().zip(1..) {
            let mut sizes = zeros;
            for axis in 0..dimensions.unwrap_or(1) {
                let size = match dimensions {
                    Some(_) => self.compute(Op::CompositeExtract, ulong, &[given, axis]),
                    None => self.integer(given, 64)?,
                };
                sizes = self.compute(Op::CompositeInsert, array, &[size.id, sizes, axis]).id;
            }
            range = self.compute(Op::CompositeInsert, kind, &[sizes, range.id, member]);
        }
        self.define(operands, Op::CopyObject, &[range.id])
    }

    /// The length of an array of up to three sizes, or none for a single size.
    fn length(&self, kind: u32) -> Option<Option<u32>> {
        let (Op::TypeArray, &[_, length]) = self.lowering.module.declaration(kind)? else {
            return Some(None);
        };
        let length = self.lowering.module.constant_value(length)?;
        (1..=3).contains(&length).then_some(Some(length))
    }

    /// The ten numbers of a range.
    fn range(&mut self, range: u32) -> Option<Vec<Value>> {
        let range = self.loaded(range)?.id;
        let (uint, ulong) = (self.lowering.integer(32), self.lowering.integer(64));
        let mut numbers = vec![self.compute(Op::CompositeExtract, uint, &[range, 0])];
        for member in 1..=3 {
            numbers.extend(
                (0..3)
                    .map(|axis| self.compute(Op::CompositeExtract, ulong, &[range, member, axis])),
            );
        }
        Some(numbers)
    }

    fn local_size(&mut self, size: u32) -> Option<Value> {
        let size = self.loaded(size)?;
        Some(self.resized(size, 64))
    }

    /// Front ends pass pointers where the specification has values.
    fn loaded(&mut self, id: u32) -> Option<Value> {
        let value = self.lowering.value(id)?;
        let pointer = self.lowering.module.pointer(value.kind);
        Some(pointer.map_or(value, |(_, pointee)| self.compute(Op::Load, pointee, &[id])))
    }

    fn integer(&mut self, id: u32, bits: u32) -> Option<Value> {
        Some(self.resized(self.lowering.value(id)?, bits))
    }

    fn resized(&mut self, value: Value, bits: u32) -> Value {
        let kind = self.lowering.integer(bits);
        if value.kind == kind { value } else { self.compute(Op::UConvert, kind, &[value.id]) }
    }

    /// The number in a queue, an event or a pointer.
    fn number(&mut self, id: u32) -> Value {
        let ulong = self.lowering.integer(64);
        self.compute(Op::ConvertPtrToU, ulong, &[id])
    }

    /// Any pointer, as a generic one to bytes.
    fn bytes(&mut self, id: u32) -> Option<Value> {
        let mut value = self.lowering.value(id)?;
        let ((storage, pointee), byte) =
            (self.lowering.module.pointer(value.kind)?, self.lowering.integer(8));
        if storage != STORAGE_GENERIC {
            let kind = self.lowering.edit.basic_type(Op::TypePointer, &[STORAGE_GENERIC, pointee]);
            value = self.compute(Op::PtrCastToGeneric, kind, &[id]);
        }
        let kind = self.lowering.edit.basic_type(Op::TypePointer, &[STORAGE_GENERIC, byte]);
        Some(if value.kind == kind { value } else { self.compute(Op::Bitcast, kind, &[value.id]) })
    }

    /// Calls a function that returns an integer of so many bits.
    fn call(&mut self, name: &'static str, bits: u32, arguments: &[Value]) -> Value {
        let result = self.lowering.integer(bits);
        self.call_for(name, result, arguments)
    }

    /// Calls a function that returns nothing.
    fn perform(&mut self, name: &'static str, arguments: &[Value]) {
        let void = self.lowering.edit.basic_type(Op::TypeVoid, &[]);
        self.call_for(name, void, arguments);
    }

    fn call_for(&mut self, name: &'static str, result: u32, arguments: &[Value]) -> Value {
        let (kinds, ids): (Vec<_>, Vec<_>) =
            arguments.iter().map(|value| (value.kind, value.id)).unzip();
        let function = self.lowering.edit.import(name, &[&[result], &kinds[..]].concat());
        self.compute(Op::FunctionCall, result, &[&[function], &ids[..]].concat())
    }

    fn compute(&mut self, opcode: Op, kind: u32, operands: &[u32]) -> Value {
        self.lowering.compute(self.at, opcode, kind, operands)
    }

    /// Replaces the instruction, whose operands are `old`, with another that has the same result.
    fn define(&mut self, old: &[u32], opcode: Op, operands: &[u32]) -> Option<()> {
        self.lowering.edit.replace(self.at, opcode, &[old.get(..2)?, operands].concat());
        Some(())
    }
}
