//! The types of a module's values.

use std::collections::HashMap;

use spirv::Op;

use super::{Instruction, Module};

/// The longest vector that a kernel may have.
const MAX_LENGTH: u32 = 16;

/// Where each type and each value is defined. It is made when it is first needed.
#[derive(Debug, Clone, Default)]
pub(super) struct Index {
    types: HashMap<u32, usize>,
    values: HashMap<u32, usize>,
}

/// A scalar, or a vector of them.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The type of an element.
    pub(crate) element: u32,
    pub(crate) length: u32,
}

impl Module {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for Instruction { at, opcode, operands } in self.instructions() {
                match *operands {
                    _ if opcode == Op::TypeForwardPointer => {}
                    [id, ..] if opcode.is_type() => _ = index.types.insert(id, at),
                    // Once a type is declared, only an instruction with a result starts with it.
                    [kind, id, ..] if index.types.contains_key(&kind) => {
                        _ = index.values.entry(id).or_insert(at)
                    }
                    _ => {}
                }
            }
            index
        })
    }

    /// A type's opcode, and its operands after the id.
    pub(crate) fn declaration(&self, kind: u32) -> Option<(Op, &[u32])> {
        let instruction = self.instruction_at(*self.index().types.get(&kind)?)?;
        Some((instruction.opcode, &instruction.operands[1..]))
    }

    /// The instruction whose result is `value`. Its operands start with the type and the id.
    pub(crate) fn definition(&self, value: u32) -> Option<Instruction<'_>> {
        self.instruction_at(*self.index().values.get(&value)?)
    }

    pub(crate) fn type_of(&self, value: u32) -> Option<u32> {
        Some(self.definition(value)?.operands[0])
    }

    /// The value of a constant that fits 32 bits.
    pub(crate) fn constant_value(&self, id: u32) -> Option<u32> {
        match self.definition(id).map(|constant| (constant.opcode, constant.operands))? {
            (Op::Constant, &[_, _, value] | &[_, _, value, 0]) => Some(value),
            _ => None,
        }
    }

    /// The storage class and the pointee of a pointer type.
    pub(crate) fn pointer(&self, kind: u32) -> Option<(u32, u32)> {
        let (Op::TypePointer, &[storage, pointee]) = self.declaration(kind)? else { return None };
        Some((storage, pointee))
    }

    pub(crate) fn shape_of(&self, value: u32) -> Option<Shape> {
        let kind = self.type_of(value)?;
        match self.declaration(kind)? {
            (Op::TypeInt | Op::TypeFloat, _) => Some(Shape { element: kind, length: 1 }),
            (Op::TypeVector, &[element, length @ 2..=MAX_LENGTH]) => {
                Some(Shape { element, length })
            }
            _ => None,
        }
    }

    pub(crate) fn integer_bits(&self, kind: u32) -> Option<u32> {
        let (Op::TypeInt, &[bits, ..]) = self.declaration(kind)? else { return None };
        Some(bits)
    }

    pub(crate) fn float_bits(&self, kind: u32) -> Option<u32> {
        let (Op::TypeFloat, &[bits, ..]) = self.declaration(kind)? else { return None };
        Some(bits)
    }

    /// The shape of `value`, if its elements are integers of this width.
    pub(crate) fn integers(&self, value: u32, bits: u32) -> Option<Shape> {
        self.shape_of(value).filter(|shape| self.integer_bits(shape.element) == Some(bits))
    }

    /// The shape of `value`, if its elements are floats of this width.
    pub(crate) fn floats(&self, value: u32, bits: u32) -> Option<Shape> {
        self.shape_of(value).filter(|shape| self.float_bits(shape.element) == Some(bits))
    }
}
