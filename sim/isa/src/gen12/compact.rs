//! Expansion of an 8-byte instruction into its 16-byte form.

use super::fields::{self, BREAKPOINT, IMMEDIATE, OPCODE, SCOREBOARD};
use super::operands::immediate_type;
use crate::Type;
use crate::bits::{Field, Word, bit, bits};

const COMPACT_BREAKPOINT: Field = bit(7);
const DESTINATION: Field = bits(23, 16);
const SOURCES: [Field; 3] = [bits(47, 40), bits(63, 56), bits(55, 48)];
const COMPACT_IMMEDIATE: Field = bits(63, 52);

/// The common values of a group of fields.
pub(super) struct Table {
    /// Where the compacted instruction selects an entry.
    pub(super) index: Field,
    /// Where an entry's bits go in the full instruction, from its lowest bit.
    pub(super) fields: &'static [Field],
    pub(super) entries: &'static [u64],
}

/// One family's tables.
pub(super) struct Compaction {
    pub(super) basic: [Table; 5],
    pub(super) ternary: [Table; 3],
}

impl Compaction {
    pub(super) fn expand_basic(&self, compact: Word) -> Word {
        let mut full = expand(compact, &self.basic, 2);
        let sources = [fields::SOURCE0, fields::SOURCE1];
        if let Some(source) = sources.iter().find(|source| full.is_set(source.is_immediate)) {
            let value = match immediate_type(full.get(source.ty)) {
                Some(Type::F) => compact.get(COMPACT_IMMEDIATE) << 20,
                Some(Type::HF) => compact.get(COMPACT_IMMEDIATE) << 4,
                Some(Type::W | Type::D) => compact.signed(COMPACT_IMMEDIATE) as u32,
                _ => compact.get(COMPACT_IMMEDIATE),
            };
            full.set(IMMEDIATE, value);
        }
        full
    }

    pub(super) fn expand_ternary(&self, compact: Word) -> Word {
        expand(compact, &self.ternary, 3)
    }
}

fn expand(compact: Word, tables: &[Table], source_count: usize) -> Word {
    let mut full = Word::default();
    full.set(OPCODE, compact.get(OPCODE));
    full.set(SCOREBOARD, compact.get(SCOREBOARD));
    full.set(BREAKPOINT, compact.get(COMPACT_BREAKPOINT));
    full.set(fields::DESTINATION.number, compact.get(DESTINATION));
    for (register, number) in fields::SOURCE_REGISTERS.iter().zip(SOURCES).take(source_count) {
        full.set(register.number, compact.get(number));
    }
    for table in tables {
        let mut entry = table.entries[compact.get(table.index) as usize];
        for &field in table.fields {
            full.set(field, entry as u32);
            entry >>= field.width;
        }
    }
    full
}
