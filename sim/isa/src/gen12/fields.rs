//! Where the fields lie in a 16-byte instruction.

use crate::bits::{Field, bit, bits};

pub(super) const OPCODE: Field = bits(6, 0);
pub(super) const SCOREBOARD: Field = bits(15, 8);
pub(super) const EXEC_SIZE: Field = bits(18, 16);
pub(super) const CHANNEL_OFFSET: Field = bits(21, 19);
pub(super) const FLAG_SUBREGISTER: Field = bit(22);
pub(super) const FLAG_REGISTER: Field = bit(23);
pub(super) const PREDICATE: Field = bits(27, 24);
pub(super) const PREDICATE_INVERTED: Field = bit(28);
pub(super) const BREAKPOINT: Field = bit(30);
pub(super) const NO_MASK: Field = bit(31);
pub(super) const ATOMIC: Field = bit(32);
pub(super) const ACCUMULATOR_WRITE: Field = bit(33);
pub(super) const SATURATE: Field = bit(34);
/// The condition, or the function of `math`, `sync` and `send`.
pub(super) const FUNCTION: Field = bits(95, 92);
pub(super) const IMMEDIATE: Field = bits(127, 96);
pub(super) const IMMEDIATE_HIGH: Field = bits(95, 64);

/// The sixteen bits that name a register, directly or through `a0`.
pub(super) struct RegisterFields {
    pub(super) is_general: Field,
    pub(super) offset: Field,
    pub(super) macro_accumulator: Field,
    pub(super) number: Field,
    pub(super) address_offset: Field,
    pub(super) address: Field,
    /// Precedes the others; the horizontal stride where there is one.
    pub(super) stride: Field,
}

const fn register_at(low: u32) -> RegisterFields {
    RegisterFields {
        stride: bits(low + 1, low),
        is_general: bit(low + 2),
        offset: bits(low + 7, low + 3),
        macro_accumulator: bits(low + 6, low + 3),
        number: bits(low + 15, low + 8),
        address_offset: bits(low + 11, low + 2),
        address: bits(low + 15, low + 12),
    }
}

pub(super) const DESTINATION: RegisterFields = register_at(48);
pub(super) const DESTINATION_INDIRECT: Field = bit(35);
pub(super) const DESTINATION_TYPE: Field = bits(39, 36);
pub(super) const SOURCE_REGISTERS: [RegisterFields; 3] =
    [register_at(64), register_at(96), register_at(112)];

/// A source of an instruction with one or two.
pub(super) struct SourceFields {
    pub(super) register: RegisterFields,
    pub(super) is_immediate: Field,
    pub(super) is_indirect: Field,
    pub(super) ty: Field,
    pub(super) width: Field,
    pub(super) vertical: Field,
    pub(super) absolute: Field,
    pub(super) negate: Field,
}

pub(super) const SOURCE0: SourceFields = SourceFields {
    register: register_at(64),
    is_immediate: bit(46),
    is_indirect: bit(80),
    ty: bits(43, 40),
    width: bits(83, 81),
    vertical: bits(87, 84),
    absolute: bit(44),
    negate: bit(45),
};

pub(super) const SOURCE1: SourceFields = SourceFields {
    register: register_at(96),
    is_immediate: bit(47),
    is_indirect: bit(112),
    ty: bits(91, 88),
    width: bits(115, 113),
    vertical: bits(119, 116),
    absolute: bit(120),
    negate: bit(121),
};
