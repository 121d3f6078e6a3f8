//! Correctly rounded arithmetic in all four directions.
//!
//! The host rounds to nearest. For another direction, the sign of what that rounding lost says
//! whether the neighbour is the answer.

use half::f16;
use sim_ir::{FloatOp, Kind, Rounding};

/// One lane's result. `kind` is that of the operands.
#[inline(always)]
pub(super) fn apply(op: FloatOp, kind: Kind, operands: [u64; 3], rounding: Rounding) -> u32 {
    let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
    let nearest = rounding == Rounding::Nearest;
    let result = match op {
        FloatOp::Add if nearest => a + b,
        FloatOp::Multiply if nearest => a * b,
        FloatOp::MultiplyAdd if nearest => a.mul_add(b, c),
        FloatOp::Add => sum(a.into(), b.into(), rounding),
        FloatOp::Multiply => narrow(f64::from(a) * f64::from(b), 0.0, rounding),
        FloatOp::MultiplyAdd => sum(f64::from(a) * f64::from(b), c.into(), rounding),
        FloatOp::Divide => a / b,
        FloatOp::SquareRoot => a.sqrt(),
        FloatOp::RoundToIntegral => match rounding {
            Rounding::Nearest => a.round_ties_even(),
            Rounding::Up => a.ceil(),
            Rounding::Down => a.floor(),
            Rounding::Zero => a.trunc(),
        },
        FloatOp::FromSigned => from_integer(kind.signed(operands[0]), rounding),
        FloatOp::FromUnsigned => from_integer(operands[0] as i64, rounding),
        FloatOp::ToHalf => return to_half(a, rounding).into(),
    };
    result.to_bits()
}

/// How a float's bits must change, given the exact value less the nearest float.
fn correction(is_negative: bool, lost: f64, rounding: Rounding) -> i32 {
    let away_from_zero = match rounding {
        Rounding::Nearest => return 0,
        Rounding::Up => !is_negative,
        Rounding::Down => is_negative,
        Rounding::Zero => false,
    };
    let lost = if is_negative { -lost } else { lost };
    i32::from(away_from_zero && lost > 0.0) - i32::from(!away_from_zero && lost < 0.0)
}

/// Rounds `high + low`, where `low` is far below `high`'s last bit.
fn narrow(high: f64, low: f64, rounding: Rounding) -> f32 {
    let nearest = high as f32;
    let lost = high - f64::from(nearest) + low;
    f32::from_bits(nearest.to_bits().wrapping_add_signed(correction(
        nearest.is_sign_negative(),
        lost,
        rounding,
    )))
}

fn sum(a: f64, b: f64, rounding: Rounding) -> f32 {
    let high = a + b;
    if high == 0.0 && rounding == Rounding::Down {
        return -(-a - b) as f32;
    }
    let b_part = high - a;
    narrow(high, (a - (high - b_part)) + (b - b_part), rounding)
}

fn from_integer(value: i64, rounding: Rounding) -> f32 {
    match rounding {
        Rounding::Nearest => value as f32,
        _ => narrow(value as f64, (i128::from(value) - value as f64 as i128) as f64, rounding),
    }
}

fn to_half(value: f32, rounding: Rounding) -> u16 {
    let nearest = f16::from_f32(value);
    let lost = f64::from(value) - f64::from(nearest.to_f32());
    nearest
        .to_bits()
        .wrapping_add_signed(correction(nearest.is_sign_negative(), lost, rounding) as i16)
}
