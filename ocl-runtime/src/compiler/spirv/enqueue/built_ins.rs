//! Replaces the instructions of device-side enqueue with calls of the library.

use super::blocks::Numbers;
use super::captures::Literals;
use super::frames::Frames;
use super::{Lowering, STORAGE_GENERIC, Value};
use crate::compiler::spirv::{Instruction, op};

const ENQUEUE_MARKER: u16 = 291;
const ENQUEUE_KERNEL: u16 = 292;
const SUB_GROUP_COUNT: u16 = 293;
const MAX_SUB_GROUP_SIZE: u16 = 294;
const WORK_GROUP_SIZE: u16 = 295;
const PREFERRED_MULTIPLE: u16 = 296;
const RETAIN_EVENT: u16 = 297;
const RELEASE_EVENT: u16 = 298;
const CREATE_USER_EVENT: u16 = 299;
const IS_VALID_EVENT: u16 = 300;
const SET_USER_EVENT_STATUS: u16 = 301;
const CAPTURE_PROFILE: u16 = 302;
const DEFAULT_QUEUE: u16 = 303;
const BUILD_RANGE: u16 = 304;
const SIZE_FOR_SUB_GROUPS: u16 = 325;
const MAX_SUB_GROUPS: u16 = 326;

pub(super) fn needs_frame(opcode: u16) -> bool {
    matches!(opcode, ENQUEUE_MARKER..=DEFAULT_QUEUE | SIZE_FOR_SUB_GROUPS | MAX_SUB_GROUPS)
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
        ENQUEUE_KERNEL => 8,
        SUB_GROUP_COUNT | MAX_SUB_GROUP_SIZE | SIZE_FOR_SUB_GROUPS => 3,
        WORK_GROUP_SIZE | PREFERRED_MULTIPLE | MAX_SUB_GROUPS => 2,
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
                (op::FUNCTION, [_, id, ..]) => frame = frames.get(id).copied(),
                (BUILD_RANGE, _) => site.build_range(operands)?,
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
        opcode: u16,
        operands: &[u32],
        frame: Value,
        block: Value,
    ) -> Option<()> {
        let result = match (opcode, operands.get(2..)?) {
            (ENQUEUE_KERNEL, operands) => self.enqueue_kernel(operands, frame, block)?,
            (WORK_GROUP_SIZE, _) => self.call("work_group_size", 32, &[frame, block]),
            (PREFERRED_MULTIPLE | MAX_SUB_GROUP_SIZE, _) => {
                self.call("sub_group_size", 32, &[frame, block])
            }
            (MAX_SUB_GROUPS, _) => self.call("max_sub_groups", 32, &[frame, block]),
            (SUB_GROUP_COUNT, &[range, ..]) => {
                let arguments = [vec![frame, block], self.range(range)?].concat();
                self.call("sub_group_count", 32, &arguments)
            }
            (SIZE_FOR_SUB_GROUPS, &[count, ..]) => {
                let count = self.integer(count, 32)?;
                self.call("size_for_sub_groups", 32, &[frame, block, count])
            }
            _ => return None,
        };
        self.define(operands, op::COPY_OBJECT, &[result.id])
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

    fn event_function(&mut self, opcode: u16, operands: &[u32], frame: Value) -> Option<()> {
        let (name, arguments) = match (opcode, operands) {
            (ENQUEUE_MARKER, &[_, _, queue, count, list, event]) => {
                let arguments = self.command(frame, [queue, count, list, event])?;
                let position = self.call("enqueue_marker", 32, &arguments);
                let result = self.call("result", 32, &[position]);
                return self.define(operands, op::COPY_OBJECT, &[result.id]);
            }
            (CREATE_USER_EVENT | DEFAULT_QUEUE, _) => {
                let name =
                    if opcode == DEFAULT_QUEUE { "default_queue" } else { "create_user_event" };
                let number = self.call(name, 64, &[frame]);
                return self.define(operands, op::CONVERT_U_TO_PTR, &[number.id]);
            }
            (IS_VALID_EVENT, &[_, _, event]) => {
                let (event, zero) = (self.number(event), self.lowering.uint(0));
                let is_valid = self.call("is_valid_event", 32, &[frame, event]);
                return self.define(operands, op::I_NOT_EQUAL, &[is_valid.id, zero.id]);
            }
            (RETAIN_EVENT, &[event]) => ("retain_event", vec![frame, self.number(event)]),
            (RELEASE_EVENT, &[event]) => ("release_event", vec![frame, self.number(event)]),
            (SET_USER_EVENT_STATUS, &[event, status]) => (
                "set_user_event_status",
                vec![frame, self.number(event), self.integer(status, 32)?],
            ),
            // There is only one kind of profiling information.
            (CAPTURE_PROFILE, &[event, _, place]) => {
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
        let &(op::TYPE_STRUCT, &[_, array, _, _]) = self.lowering.types.get(&kind)? else {
            return None;
        };
        let dimensions = self.length(self.lowering.value(global)?.kind)?;
        let (count, ulong) =
            (self.lowering.uint(dimensions.unwrap_or(1)), self.lowering.integer(64));
        let [empty, zeros] =
            [kind, array].map(|kind| self.lowering.edit.constant(op::CONSTANT_NULL, kind, &[]));
        let mut range = self.compute(op::COMPOSITE_INSERT, kind, &[count.id, empty, 0]);
        // Release 22.43 loses other members when one is inserted two levels down.
        for (given, member) in [offset, global, local].into_iter().zip(1..) {
            let mut sizes = zeros;
            for axis in 0..dimensions.unwrap_or(1) {
                let size = match dimensions {
                    Some(_) => self.compute(op::COMPOSITE_EXTRACT, ulong, &[given, axis]),
                    None => self.integer(given, 64)?,
                };
                sizes = self.compute(op::COMPOSITE_INSERT, array, &[size.id, sizes, axis]).id;
            }
            range = self.compute(op::COMPOSITE_INSERT, kind, &[sizes, range.id, member]);
        }
        self.define(operands, op::COPY_OBJECT, &[range.id])
    }

    /// The length of an array of up to three sizes, or none for a single size.
    fn length(&self, kind: u32) -> Option<Option<u32>> {
        let &(op::TYPE_ARRAY, &[_, length]) = self.lowering.types.get(&kind)? else {
            return Some(None);
        };
        let is_length = |constant: &&[u32]| constant.get(1) == Some(&length);
        let length = *self.lowering.module.find(op::CONSTANT).find(is_length)?.get(2)?;
        (1..=3).contains(&length).then_some(Some(length))
    }

    /// The ten numbers of a range.
    fn range(&mut self, range: u32) -> Option<Vec<Value>> {
        let range = self.loaded(range)?.id;
        let (uint, ulong) = (self.lowering.integer(32), self.lowering.integer(64));
        let mut numbers = vec![self.compute(op::COMPOSITE_EXTRACT, uint, &[range, 0])];
        for member in 1..=3 {
            numbers
                .extend((0..3).map(|axis| {
                    self.compute(op::COMPOSITE_EXTRACT, ulong, &[range, member, axis])
                }));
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
        let pointer = self.lowering.pointer(value.kind);
        Some(pointer.map_or(value, |(_, pointee)| self.compute(op::LOAD, pointee, &[id])))
    }

    fn integer(&mut self, id: u32, bits: u32) -> Option<Value> {
        Some(self.resized(self.lowering.value(id)?, bits))
    }

    fn resized(&mut self, value: Value, bits: u32) -> Value {
        let kind = self.lowering.integer(bits);
        if value.kind == kind { value } else { self.compute(op::U_CONVERT, kind, &[value.id]) }
    }

    /// The number in a queue, an event or a pointer.
    fn number(&mut self, id: u32) -> Value {
        let ulong = self.lowering.integer(64);
        self.compute(op::CONVERT_PTR_TO_U, ulong, &[id])
    }

    /// Any pointer, as a generic one to bytes.
    fn bytes(&mut self, id: u32) -> Option<Value> {
        let mut value = self.lowering.value(id)?;
        let ((storage, pointee), byte) =
            (self.lowering.pointer(value.kind)?, self.lowering.integer(8));
        if storage != STORAGE_GENERIC {
            let kind = self.lowering.edit.basic_type(op::TYPE_POINTER, &[STORAGE_GENERIC, pointee]);
            value = self.compute(op::PTR_CAST_TO_GENERIC, kind, &[id]);
        }
        let kind = self.lowering.edit.basic_type(op::TYPE_POINTER, &[STORAGE_GENERIC, byte]);
        Some(if value.kind == kind { value } else { self.compute(op::BITCAST, kind, &[value.id]) })
    }

    /// Calls a function that returns an integer of so many bits.
    fn call(&mut self, name: &'static str, bits: u32, arguments: &[Value]) -> Value {
        let result = self.lowering.integer(bits);
        self.call_for(name, result, arguments)
    }

    /// Calls a function that returns nothing.
    fn perform(&mut self, name: &'static str, arguments: &[Value]) {
        let void = self.lowering.edit.basic_type(op::TYPE_VOID, &[]);
        self.call_for(name, void, arguments);
    }

    fn call_for(&mut self, name: &'static str, result: u32, arguments: &[Value]) -> Value {
        let (kinds, ids): (Vec<_>, Vec<_>) =
            arguments.iter().map(|value| (value.kind, value.id)).unzip();
        let function = self.lowering.edit.import(name, &[&[result], &kinds[..]].concat());
        self.compute(op::FUNCTION_CALL, result, &[&[function], &ids[..]].concat())
    }

    fn compute(&mut self, opcode: u16, kind: u32, operands: &[u32]) -> Value {
        self.lowering.compute(self.at, opcode, kind, operands)
    }

    /// Replaces the instruction, whose operands are `old`, with another that has the same result.
    fn define(&mut self, old: &[u32], opcode: u16, operands: &[u32]) -> Option<()> {
        self.lowering.edit.replace(self.at, opcode, &[old.get(..2)?, operands].concat());
        Some(())
    }
}
