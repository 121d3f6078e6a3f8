//! Specialization constants.

use std::collections::{BTreeMap, HashMap};

use spirv::{Decoration, Op};

use super::{Instruction, Module};

impl Module {
    /// Each specialization constant: its id, its size in bytes and its instruction.
    fn specialization_constants(&self) -> impl Iterator<Item = (u32, usize, Instruction<'_>)> {
        let ids: HashMap<_, _> = self.decorated(Decoration::SpecId).collect();
        self.instructions().filter_map(move |instruction| {
            let (Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant, [kind, name, ..]) =
                (instruction.opcode, instruction.operands)
            else {
                return None;
            };
            let size = match self.declaration(*kind)? {
                (Op::TypeBool, _) => 1,
                (Op::TypeInt | Op::TypeFloat, [bits, ..]) => *bits as usize / 8,
                _ => return None,
            };
            Some((*ids.get(name)?.first()?, size, instruction))
        })
    }

    /// The size in bytes of the specialization constant `id`.
    pub fn constant_size(&self, id: u32) -> Option<usize> {
        self.specialization_constants().find(|constant| constant.0 == id).map(|constant| constant.1)
    }

    /// This module with other default values for its specialization constants.
    pub fn specialized(&self, values: &BTreeMap<u32, u64>) -> Self {
        let mut words = self.words.clone();
        for (id, _, Instruction { at, opcode, operands }) in self.specialization_constants() {
            let Some(&value) = values.get(&id) else { continue };
            if opcode == Op::SpecConstant {
                let literal = words[at + 3..=at + operands.len()].iter_mut();
                literal.zip([value, value >> 32]).for_each(|(word, half)| *word = half as u32);
            } else {
                let opcode = if value == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                words[at] = words[at] & !0xffff | opcode as u32;
            }
        }
        Self::of(words)
    }
}
