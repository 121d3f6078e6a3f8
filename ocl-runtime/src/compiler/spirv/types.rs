//! The numeric types of a module's values.

use std::collections::HashMap;

use super::{Instruction, Module, op};

#[derive(Default)]
pub(super) struct Types {
    pub(super) double: Option<u32>,
    /// For each numeric type, that of its elements and how many it has.
    shapes: HashMap<u32, (u32, u32)>,
    of_value: HashMap<u32, u32>,
    float_widths: HashMap<u32, u32>,
}

impl Types {
    pub(super) fn of(module: &Module) -> Self {
        let mut types = Self::default();
        for Instruction { opcode, operands, .. } in module.instructions() {
            match (opcode, operands) {
                (op::TYPE_INT | op::TYPE_FLOAT, &[id, bits, ..]) => {
                    types.shapes.insert(id, (id, 1));
                    types.float_widths.extend((opcode == op::TYPE_FLOAT).then_some((id, bits)));
                    if (opcode, bits) == (op::TYPE_FLOAT, 64) {
                        types.double = Some(id);
                    }
                }
                (op::TYPE_VECTOR, &[id, element, length @ ..=16]) => {
                    _ = types.shapes.insert(id, (element, length))
                }
                (_, &[kind, id, ..]) if types.shapes.contains_key(&kind) => {
                    _ = types.of_value.entry(id).or_insert(kind)
                }
                _ => {}
            }
        }
        types
    }

    pub(super) fn shape_of(&self, value: u32) -> Option<(u32, u32)> {
        self.shapes.get(self.of_value.get(&value)?).copied()
    }

    pub(super) fn float_bits(&self, kind: u32) -> Option<u32> {
        self.float_widths.get(&kind).copied()
    }

    /// How many doubles `value` is.
    pub(super) fn doubles_in(&self, value: u32) -> u32 {
        let shape = self.shape_of(value).filter(|(element, _)| Some(*element) == self.double);
        shape.map_or(0, |(_, length)| length)
    }
}
