//! Finds the images that blocks capture.
//!
//! Code reaches an image only as a kernel's parameter, never through memory. So a block's kernel takes
//! them as parameters, and its parent tells the runtime which they are. It can, because the runtime
//! numbers a parent's images in the bits of their channel order from [`IMAGE_NUMBER_SHIFT`] up.

use std::collections::{BTreeMap, HashMap};

use spirv::Op;

use super::{Lowering, Value, built_ins, malformed};
use crate::Error;
use crate::contract::IMAGE_NUMBER_SHIFT;
use crate::module::Instruction;

const CAPTURED_SAMPLER: &str =
    "an enqueued block cannot capture a sampler; declare it at program scope";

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
    pub(super) fn literals_with_images(&self) -> Result<Literals, Error> {
        // The variable that an id points to, that a variable points to, and that an id is a member of.
        let (mut targets, mut held, mut members) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut images, mut literals) = (HashMap::<_, BTreeMap<_, _>>::new(), Literals::new());
        for instruction in self.module.instructions() {
            match (instruction.opcode, instruction.operands) {
                (Op::Variable, &[kind, id, ..]) => _ = targets.insert(id, Value { kind, id }),
                (Op::Bitcast | Op::PtrCastToGeneric, &[_, id, from]) => {
                    targets.extend(targets.get(&from).map(|&variable| (id, variable)))
                }
                (Op::Load, &[_, id, from, ..]) => {
                    targets.extend(held.get(&from).map(|&variable| (id, variable)))
                }
                (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, &[_, id, base, _, index]) => {
                    members.extend(targets.get(&base).map(|variable| (id, (variable.id, index))))
                }
                (Op::Store, &[place, value, ..]) => {
                    held.extend(targets.get(&value).map(|&variable| (place, variable)));
                    let image =
                        self.value(value).filter(|value| self.is_a(Op::TypeImage, value.kind));
                    if let Some((image, &(variable, index))) = image.zip(members.get(&place)) {
                        images.entry(variable).or_default().insert(index, image);
                    }
                }
                _ => {}
            }
            let Some(block) = built_ins::block_of(instruction) else { continue };
            let Some(variable) = targets.get(&block.literal) else { continue };
            let images = images.get(&variable.id).cloned().unwrap_or_default();
            if self.count_members(Op::TypeSampler, variable.kind) > 0 {
                return Err(Error::Unsupported(CAPTURED_SAMPLER.into()));
            } else if self.count_members(Op::TypeImage, variable.kind) != images.len() {
                return Err(malformed());
            } else if !images.is_empty() {
                literals.insert(block.literal, Literal { kind: variable.kind, images });
            }
        }
        Ok(literals)
    }

    /// Keeps the images' numbers from the program's own queries.
    pub(super) fn hide_image_numbers(&mut self) {
        for Instruction { at, opcode, operands } in self.module.instructions() {
            if let (Op::ImageQueryOrder, &[kind, id, image]) = (opcode, operands) {
                let both = self.edit.compute(at, opcode, kind, &[image]);
                let mask = self.uint((1 << IMAGE_NUMBER_SHIFT) - 1);
                self.edit.replace(at, Op::BitwiseAnd, &[kind, id, both, mask.id]);
            }
        }
    }

    pub(super) fn image_number(&mut self, at: usize, image: Value) -> Value {
        let shift = self.uint(IMAGE_NUMBER_SHIFT);
        let both = self.edit.compute(at, Op::ImageQueryOrder, shift.kind, &[image.id]);
        self.compute(at, Op::ShiftRightLogical, shift.kind, &[both, shift.id])
    }

    fn is_a(&self, opcode: Op, kind: u32) -> bool {
        self.module.declaration(kind).is_some_and(|declared| declared.0 == opcode)
    }

    /// How many members of one sort the structure has that the type `pointer` points to.
    fn count_members(&self, opcode: Op, pointer: u32) -> usize {
        match self.module.pointer(pointer).and_then(|(_, pointee)| self.module.declaration(pointee))
        {
            Some((Op::TypeStruct, members)) => {
                members.iter().filter(|&&kind| self.is_a(opcode, kind)).count()
            }
            _ => 0,
        }
    }
}
