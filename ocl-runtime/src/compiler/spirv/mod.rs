//! The little that the driver itself reads and changes in SPIR-V.

mod doubles;
mod edit;
mod enqueue;
mod functions;
mod groups;
mod half_turns;
mod repair;
mod types;

use std::collections::{BTreeMap, HashMap, HashSet};

pub(crate) use doubles::BALLAST_KERNEL;
pub(super) use doubles::Shrinking;
pub(super) use enqueue::Unsupported;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

mod op {
    pub(super) const NAME: u16 = 5;
    pub(super) const STRING: u16 = 7;
    pub(super) const LINE: u16 = 8;
    pub(super) const EXT_INST: u16 = 12;
    pub(super) const MEMORY_MODEL: u16 = 14;
    pub(super) const ENTRY_POINT: u16 = 15;
    pub(super) const EXECUTION_MODE: u16 = 16;
    pub(super) const CAPABILITY: u16 = 17;
    pub(super) const TYPE_VOID: u16 = 19;
    pub(super) const TYPE_BOOL: u16 = 20;
    pub(super) const TYPE_INT: u16 = 21;
    pub(super) const TYPE_FLOAT: u16 = 22;
    pub(super) const TYPE_VECTOR: u16 = 23;
    pub(super) const TYPE_IMAGE: u16 = 25;
    pub(super) const TYPE_SAMPLER: u16 = 26;
    pub(super) const TYPE_ARRAY: u16 = 28;
    pub(super) const TYPE_STRUCT: u16 = 30;
    pub(super) const TYPE_POINTER: u16 = 32;
    pub(super) const TYPE_FUNCTION: u16 = 33;
    pub(super) const TYPE_DEVICE_EVENT: u16 = 35;
    pub(super) const TYPE_QUEUE: u16 = 37;
    pub(super) const TYPE_PIPE: u16 = 38;
    pub(super) const TYPE_FORWARD_POINTER: u16 = 39;
    pub(super) const CONSTANT: u16 = 43;
    pub(super) const CONSTANT_COMPOSITE: u16 = 44;
    pub(super) const CONSTANT_NULL: u16 = 46;
    pub(super) const SPEC_CONSTANT_TRUE: u16 = 48;
    pub(super) const SPEC_CONSTANT_FALSE: u16 = 49;
    pub(super) const SPEC_CONSTANT: u16 = 50;
    pub(super) const FUNCTION: u16 = 54;
    pub(super) const FUNCTION_PARAMETER: u16 = 55;
    pub(super) const FUNCTION_END: u16 = 56;
    pub(super) const FUNCTION_CALL: u16 = 57;
    pub(super) const VARIABLE: u16 = 59;
    pub(super) const LOAD: u16 = 61;
    pub(super) const STORE: u16 = 62;
    pub(super) const COPY_MEMORY_SIZED: u16 = 64;
    pub(super) const PTR_ACCESS_CHAIN: u16 = 67;
    pub(super) const IN_BOUNDS_PTR_ACCESS_CHAIN: u16 = 70;
    pub(super) const DECORATE: u16 = 71;
    pub(super) const GROUP_MEMBER_DECORATE: u16 = 75;
    pub(super) const VECTOR_EXTRACT_DYNAMIC: u16 = 77;
    pub(super) const VECTOR_INSERT_DYNAMIC: u16 = 78;
    pub(super) const COMPOSITE_EXTRACT: u16 = 81;
    pub(super) const COMPOSITE_INSERT: u16 = 82;
    pub(super) const COPY_OBJECT: u16 = 83;
    pub(super) const IMAGE_QUERY_ORDER: u16 = 102;
    pub(super) const CONVERT_F_TO_U: u16 = 109;
    pub(super) const U_CONVERT: u16 = 113;
    pub(super) const F_CONVERT: u16 = 115;
    pub(super) const CONVERT_PTR_TO_U: u16 = 117;
    pub(super) const CONVERT_U_TO_PTR: u16 = 120;
    pub(super) const PTR_CAST_TO_GENERIC: u16 = 121;
    pub(super) const BITCAST: u16 = 124;
    pub(super) const F_NEGATE: u16 = 127;
    pub(super) const I_ADD: u16 = 128;
    pub(super) const F_ADD: u16 = 129;
    pub(super) const F_SUB: u16 = 131;
    pub(super) const F_MUL: u16 = 133;
    pub(super) const F_DIV: u16 = 136;
    pub(super) const DOT: u16 = 148;
    pub(super) const IS_NAN: u16 = 156;
    pub(super) const IS_INF: u16 = 157;
    pub(super) const LOGICAL_OR: u16 = 166;
    pub(super) const SELECT: u16 = 169;
    pub(super) const I_EQUAL: u16 = 170;
    pub(super) const I_NOT_EQUAL: u16 = 171;
    pub(super) const U_LESS_THAN: u16 = 176;
    pub(super) const F_ORD_EQUAL: u16 = 180;
    pub(super) const F_ORD_NOT_EQUAL: u16 = 182;
    pub(super) const SHIFT_RIGHT_LOGICAL: u16 = 194;
    pub(super) const BITWISE_OR: u16 = 197;
    pub(super) const BITWISE_XOR: u16 = 198;
    pub(super) const BITWISE_AND: u16 = 199;
    pub(super) const LABEL: u16 = 248;
    pub(super) const RETURN: u16 = 253;
    pub(super) const RETURN_VALUE: u16 = 254;
    pub(super) const MODULE_PROCESSED: u16 = 330;
    pub(super) const CONSTANT_FUNCTION_POINTER: u16 = 5600;
}

const DECORATION_SPEC_ID: u32 = 1;
const DECORATION_LINKAGE: u32 = 41;
const FUNCTION_DONT_INLINE: u32 = 2;
const LINKAGE_EXPORT: u32 = 0;
const ADDRESSING_PHYSICAL_64: u32 = 2;

/// A module whose instructions are known to tile it exactly.
#[derive(Debug, Clone)]
pub(crate) struct Module(Vec<u32>);

#[derive(Clone, Copy)]
struct Instruction<'a> {
    at: usize,
    opcode: u16,
    operands: &'a [u32],
}

/// The string that `words` start with.
fn text_of(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

fn words_of(text: &str) -> Vec<u32> {
    let padded = [text.as_bytes(), &[0; 4]].concat();
    padded.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

impl Module {
    /// Accepts either byte order. `None` if this is no 64-bit SPIR-V module.
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let (words, []) = bytes.as_chunks() else { return None };
        let read = if u32::from_le_bytes(*words.first()?) == MAGIC {
            u32::from_le_bytes
        } else {
            u32::from_be_bytes
        };
        let module = Self(words.iter().copied().map(read).collect());
        let last = module.instructions().last()?;
        let is_whole = last.at + 1 + last.operands.len() == module.0.len();
        let is_64_bit = module
            .find(op::MEMORY_MODEL)
            .any(|model| model.first() == Some(&ADDRESSING_PHYSICAL_64));
        (module.0[0] == MAGIC && is_whole && is_64_bit).then_some(module)
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        let mut next = HEADER_WORDS;
        std::iter::from_fn(move || {
            let (at, first) = (next, *self.0.get(next)?);
            next += (first >> 16) as usize;
            Some(Instruction { at, opcode: first as u16, operands: self.0.get(at + 1..next)? })
        })
    }

    fn find(&self, opcode: u16) -> impl Iterator<Item = &[u32]> {
        self.instructions()
            .filter(move |instruction| instruction.opcode == opcode)
            .map(|instruction| instruction.operands)
    }

    /// Each id that has a name for the linker, with that name, and whether this module defines it.
    fn linkages(&self) -> impl Iterator<Item = (u32, String, bool)> {
        self.find(op::DECORATE).filter_map(|operands| match operands {
            [id, DECORATION_LINKAGE, name @ .., kind] => {
                Some((*id, text_of(name), *kind == LINKAGE_EXPORT))
            }
            _ => None,
        })
    }

    /// The names that this module defines for others.
    fn exports(&self) -> HashSet<String> {
        self.linkages().filter_map(|(_, name, is_export)| is_export.then_some(name)).collect()
    }

    /// A name that two of the modules define.
    pub(super) fn defined_twice(modules: &[Self]) -> Option<String> {
        let mut seen = HashSet::new();
        modules.iter().flat_map(Self::exports).find(|name| !seen.insert(name.clone()))
    }

    /// Each specialization constant: its id, its size in bytes and its instruction's position.
    fn specialization_constants(&self) -> Vec<(u32, usize, usize)> {
        let (mut ids, mut sizes, mut constants) = (HashMap::new(), HashMap::new(), Vec::new());
        for Instruction { at, opcode, operands } in self.instructions() {
            match (opcode, operands) {
                (op::DECORATE, &[target, DECORATION_SPEC_ID, id]) => _ = ids.insert(target, id),
                (op::TYPE_BOOL, &[name]) => _ = sizes.insert(name, 1),
                (op::TYPE_INT | op::TYPE_FLOAT, &[name, bits, ..]) => {
                    _ = sizes.insert(name, bits as usize / 8)
                }
                (op::SPEC_CONSTANT_TRUE..=op::SPEC_CONSTANT, [kind, name, ..]) => {
                    constants.extend(
                        ids.get(name).zip(sizes.get(kind)).map(|(&id, &size)| (id, size, at)),
                    );
                }
                _ => {}
            }
        }
        constants
    }

    /// The size in bytes of the specialization constant `id`.
    pub(crate) fn constant_size(&self, id: u32) -> Option<usize> {
        self.specialization_constants()
            .into_iter()
            .find(|constant| constant.0 == id)
            .map(|constant| constant.1)
    }

    /// This module with other default values, since `ocloc` has no option that sets them.
    pub(crate) fn specialized(&self, values: &BTreeMap<u32, u64>) -> Self {
        let mut words = self.0.clone();
        for (id, _, at) in self.specialization_constants() {
            let Some(&value) = values.get(&id) else { continue };
            let (length, opcode) = (words[at] >> 16, words[at] as u16);
            if opcode == op::SPEC_CONSTANT {
                let literal = &mut words[at + 3..at + length as usize];
                literal
                    .iter_mut()
                    .zip([value as u32, (value >> 32) as u32])
                    .for_each(|(word, half)| *word = half);
            } else {
                let opcode =
                    if value == 0 { op::SPEC_CONSTANT_FALSE } else { op::SPEC_CONSTANT_TRUE };
                words[at] = length << 16 | u32::from(opcode);
            }
        }
        Self(words)
    }
}
