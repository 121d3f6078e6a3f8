//! Fields of an instruction word, declared as the manuals draw them.

use crate::DecodeError;

/// A run of at most 32 bits.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    low: u32,
    pub(crate) width: u32,
}

/// Bits `high` down to `low`. In a constant, a bad range does not compile.
pub(crate) const fn bits(high: u32, low: u32) -> Field {
    assert!(low <= high && high < 128 && high - low < 32);
    Field { low, width: high - low + 1 }
}

pub(crate) const fn bit(index: u32) -> Field {
    bits(index, index)
}

impl Field {
    fn mask(self) -> u128 {
        ((1 << self.width) - 1) << self.low
    }
}

/// The bits of one instruction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Word(pub(crate) u128);

impl Word {
    pub(crate) fn get(self, field: Field) -> u32 {
        ((self.0 & field.mask()) >> field.low) as u32
    }

    /// A field of at most eight bits.
    pub(crate) fn byte(self, field: Field) -> u8 {
        debug_assert!(field.width <= 8);
        self.get(field) as u8
    }

    pub(crate) fn is_set(self, field: Field) -> bool {
        self.get(field) != 0
    }

    pub(crate) fn signed(self, field: Field) -> i32 {
        let unused = 32 - field.width;
        ((self.get(field) << unused) as i32) >> unused
    }

    /// A value that is spread over several fields, its lowest part first.
    pub(crate) fn gather(self, fields: &[Field]) -> u32 {
        fields.iter().rev().fold(0, |high, &field| high << field.width | self.get(field))
    }

    /// Stores the low bits of `value`.
    pub(crate) fn set(&mut self, field: Field, value: u32) {
        self.0 = self.0 & !field.mask() | u128::from(value) << field.low & field.mask();
    }

    /// What a field means, or an error that calls it `name` if it has no meaning.
    pub(crate) fn lookup<T>(
        self,
        field: Field,
        name: &'static str,
        meaning: impl FnOnce(u32) -> Option<T>,
    ) -> Result<T, DecodeError> {
        let value = self.get(field);
        meaning(value).ok_or(DecodeError::Reserved { field: name, value })
    }
}
