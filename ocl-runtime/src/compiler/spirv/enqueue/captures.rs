//! Finds the images that blocks capture.
//!
//! Code reaches an image only as a kernel's parameter, never through memory. So a block's kernel takes
//! them as parameters, and its parent tells the runtime which they are. It can, because the runtime
//! numbers a parent's images in the bits of their channel order from [`IMAGE_NUMBER_SHIFT`] up.

use std::collections::{BTreeMap, HashMap};

use super::{Lowering, Unsupported, Value, built_ins};
use crate::compiler::spirv::{Instruction, op};
use crate::device_queue::IMAGE_NUMBER_SHIFT;

/// A block's literal: the structure that holds what it captures.
#[derive(Clone)]
pub(super) struct Literal {
    /// The type of its variable.
    pub(super) kind: u32,
    /// Its images, by the id of their member's index.
    pub(super) images: BTreeMap<u32, Value>,
}

/// The literals that hold images, by the ids with which the built-ins point to them.
pub(super) type Literals = HashMap<u32, Literal>;

impl Lowering<'_> {
    pub(super) fn literals_with_images(&self) -> Result<Literals, Unsupported> {
        // The variable that an id points to, that a variable points to, and that an id is a member of.
        let (mut targets, mut held, mut members) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut images, mut literals) = (HashMap::<_, BTreeMap<_, _>>::new(), Literals::new());
        for instruction in self.module.instructions() {
            match (instruction.opcode, instruction.operands) {
                (op::VARIABLE, &[kind, id, ..]) => _ = targets.insert(id, Value { kind, id }),
                (op::BITCAST | op::PTR_CAST_TO_GENERIC, &[_, id, from]) => {
                    targets.extend(targets.get(&from).map(|&variable| (id, variable)))
                }
                (op::LOAD, &[_, id, from, ..]) => {
                    targets.extend(held.get(&from).map(|&variable| (id, variable)))
                }
                (
                    op::PTR_ACCESS_CHAIN | op::IN_BOUNDS_PTR_ACCESS_CHAIN,
                    &[_, id, base, _, index],
                ) => members.extend(targets.get(&base).map(|variable| (id, (variable.id, index)))),
                (op::STORE, &[place, value, ..]) => {
                    held.extend(targets.get(&value).map(|&variable| (place, variable)));
                    let image =
                        self.value(value).filter(|value| self.is_a(op::TYPE_IMAGE, value.kind));
                    if let Some((image, &(variable, index))) = image.zip(members.get(&place)) {
                        images.entry(variable).or_default().insert(index, image);
                    }
                }
                _ => {}
            }
            let Some(block) = built_ins::block_of(instruction) else { continue };
            let Some(variable) = targets.get(&block.literal) else { continue };
            let images = images.get(&variable.id).cloned().unwrap_or_default();
            if self.count_members(op::TYPE_SAMPLER, variable.kind) > 0 {
                return Err(Unsupported::CapturedSampler);
            } else if self.count_members(op::TYPE_IMAGE, variable.kind) != images.len() {
                return Err(Unsupported::Malformed);
            } else if !images.is_empty() {
                literals.insert(block.literal, Literal { kind: variable.kind, images });
            }
        }
        Ok(literals)
    }

    /// Keeps the images' numbers from the program's own queries.
    pub(super) fn hide_image_numbers(&mut self) {
        for Instruction { at, opcode, operands } in self.module.instructions() {
            if let (op::IMAGE_QUERY_ORDER, &[kind, id, image]) = (opcode, operands) {
                let both = self.edit.compute(at, opcode, kind, &[image]);
                let mask = self.uint((1 << IMAGE_NUMBER_SHIFT) - 1);
                self.edit.replace(at, op::BITWISE_AND, &[kind, id, both, mask.id]);
            }
        }
    }

    pub(super) fn image_number(&mut self, at: usize, image: Value) -> Value {
        let shift = self.uint(IMAGE_NUMBER_SHIFT);
        let both = self.edit.compute(at, op::IMAGE_QUERY_ORDER, shift.kind, &[image.id]);
        self.compute(at, op::SHIFT_RIGHT_LOGICAL, shift.kind, &[both, shift.id])
    }

    fn is_a(&self, opcode: u16, kind: u32) -> bool {
        self.types.get(&kind).is_some_and(|declared| declared.0 == opcode)
    }

    /// How many members of one sort the structure has that the type `pointer` points to.
    fn count_members(&self, opcode: u16, pointer: u32) -> usize {
        match self.pointer(pointer).and_then(|(_, pointee)| self.types.get(&pointee)) {
            Some((op::TYPE_STRUCT, members)) => {
                members.iter().filter(|&&kind| self.is_a(opcode, kind)).count()
            }
            _ => 0,
        }
    }
}
