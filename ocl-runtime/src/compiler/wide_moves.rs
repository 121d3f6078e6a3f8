//! Takes 64-bit moves out of code for Gen12LP, which has no such type. The compiler leaves one now
//! and then where it copies an address for all lanes, and two 32-bit lanes do the same.

use gpu_binfmt::{Family, Program};

/// A field of a 16-byte instruction: its lowest bit and its width.
type Field = (u32, u32);

const OPCODE: Field = (0, 7);
const EXEC_SIZE: Field = (16, 3);
const DESTINATION_TYPE: Field = (36, 4);
const SOURCE_TYPE: Field = (40, 4);
const DESTINATION_STRIDE: Field = (48, 2);
const SOURCE_STRIDE: Field = (64, 2);
const SOURCE_WIDTH: Field = (81, 3);
const SOURCE_VERTICAL_STRIDE: Field = (84, 4);
/// In the fourth byte: the instruction has 8 bytes, and then none of the 64-bit types.
const COMPACTED: u8 = 1 << 5;
const MOV: u8 = 0x61;
/// `uq` and `q`.
const WIDE_TYPES: [u8; 2] = [3, 7];
const UD: u8 = 2;

/// A plain copy of one element between general registers, whichever lanes are enabled.
const PLAIN_COPY: [(Field, u8); 11] = [
    (OPCODE, MOV),
    (EXEC_SIZE, 0),
    // The first channel, and no predicate.
    ((19, 3), 0),
    ((24, 4), 0),
    // `NoMask`; no accumulator write, saturation or indirect destination.
    ((31, 1), 1),
    ((33, 3), 0),
    // No source modifier or immediate.
    ((44, 3), 0),
    // General registers, and a direct source.
    ((50, 1), 1),
    ((66, 1), 1),
    ((80, 1), 0),
    // No condition.
    ((92, 4), 0),
];

/// `mov (2) …<1>:ud …<1;1,0>:ud`. The registers' offsets are in bytes, and stay.
const TWO_DWORDS: [(Field, u8); 7] = [
    (EXEC_SIZE, 1),
    (DESTINATION_TYPE, UD),
    (SOURCE_TYPE, UD),
    (DESTINATION_STRIDE, 1),
    (SOURCE_VERTICAL_STRIDE, 1),
    (SOURCE_WIDTH, 0),
    (SOURCE_STRIDE, 0),
];

/// Changes a binary in place. A binary that does not parse is refused when it is loaded.
pub(super) fn narrow(binary: &mut [u8]) {
    let Ok(program) = Program::parse(binary) else { return };
    if program.target.family() != Some(Family::Gen12Lp) {
        return;
    }
    let mut changes = Vec::new();
    for code in program.code() {
        let mut rest = code.bytes;
        while let Some(bytes) = rest.first_chunk::<16>() {
            let is_compacted = bytes[3] & COMPACTED != 0;
            if !is_compacted && let Some(new) = narrowed(u128::from_le_bytes(*bytes)) {
                changes.push((rest.as_ptr().addr() - binary.as_ptr().addr(), new));
            }
            rest = &rest[if is_compacted { 8 } else { 16 }..];
        }
    }
    for (offset, new) in changes {
        binary[offset..][..16].copy_from_slice(&new.to_le_bytes());
    }
}

fn narrowed(instruction: u128) -> Option<u128> {
    let mask = |width: u32| (1 << width) - 1;
    let get = |(low, width): Field| (instruction >> low & mask(width)) as u8;
    let set = |bits: u128, &((low, width), value): &(Field, u8)| {
        bits & !(mask(width) << low) | u128::from(value) << low
    };
    let is_wide_copy = PLAIN_COPY.iter().all(|&(field, value)| get(field) == value)
        && [DESTINATION_TYPE, SOURCE_TYPE].iter().all(|&field| WIDE_TYPES.contains(&get(field)));
    is_wide_copy.then(|| TWO_DWORDS.iter().fold(instruction, set))
}
