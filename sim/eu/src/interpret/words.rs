//! The commonest operations, in a form that the host's vector unit runs. Each is a copy of its
//! general definition with the operation and the kind as constants.

use sim_ir::abi::Slots;
use sim_ir::{BinaryOp, Comparison, FloatOp, Inst, Kind, Op, Rounding, Value};

use super::float;

const CHUNK: usize = 8;

/// Lanes past the result's last are computed too, and never read.
#[inline(always)]
fn map<const N: usize>(
    slots: &mut Slots,
    result: Value,
    operands: [Value; N],
    lane: impl Fn([u64; N]) -> u32,
) {
    for chunk in 0..usize::from(result.lanes).div_ceil(CHUNK) {
        let inputs = operands
            .map(|value| slots.words[usize::from(value.slot)].as_chunks::<CHUNK>().0[chunk]);
        let output = &mut slots.words[usize::from(result.slot)].as_chunks_mut::<CHUNK>().0[chunk];
        *output = std::array::from_fn(|index| lane(inputs.map(|input| input[index].into())));
    }
}

/// Evaluates `$body` with `$op` as a constant, or returns false if it is none of the variants.
macro_rules! specialize {
    ($op:ident: $enum:ident { $($variant:ident)* } => $body:expr) => {
        match $op {
            $($enum::$variant => {
                let $op = $enum::$variant;
                $body
            })*
            _ => return false,
        }
    };
}

/// Runs the operation if it is one of them.
#[inline(always)]
pub(super) fn run(&Inst { result, ref op }: &Inst, slots: &mut Slots) -> bool {
    match *op {
        _ if result.kind == Kind::Long => return false,
        Op::Constant(bits) => map(slots, result, [], |[]| bits as u32),
        Op::Splat(value) => {
            let bits = slots.words[usize::from(value.slot)][0];
            map(slots, result, [], |[]| bits);
        }
        Op::Select(condition, yes, no) => {
            map(slots, result, [condition, yes, no], |[c, yes, no]| {
                (if c != 0 { yes } else { no }) as u32
            })
        }
        Op::Binary(op, a, b) if a.kind == Kind::Word => specialize!(
            op: BinaryOp { Add Subtract Multiply And Or Xor ShiftLeft ShiftRight ShiftRightSigned } =>
            map(slots, result, [a, b], |[a, b]| op.apply(Kind::Word, a, b) as u32)
        ),
        Op::Compare(test, a, b) if a.kind == Kind::Word => specialize!(
            test: Comparison { Equal NotEqual Less LessOrEqual LessSigned LessOrEqualSigned FloatLess } =>
            map(slots, result, [a, b], |[a, b]| test.apply(Kind::Word, a, b).into())
        ),
        Op::Float { op, operands, rounding }
            if result.lanes > 1 && slots.words[usize::from(rounding.slot)][0] == 0 =>
        {
            specialize!(
                op: FloatOp { Add Multiply MultiplyAdd } =>
                map(slots, result, operands, |operands| float::apply(op, Kind::Word, operands, Rounding::Nearest))
            )
        }
        _ => return false,
    }
    true
}
