//! The numbers in inputs and constants: the bits of one lane, mostly near an edge.

use fastrand::Rng;
use half::f16;

use crate::types::Type;

pub(crate) fn random(rng: &mut Rng, ty: Type) -> u64 {
    let bits = if ty.is_float() { random_float(rng, ty) } else { random_integer(rng, ty.bits) };
    bits & u64::MAX >> (64 - ty.bits)
}

fn random_integer(rng: &mut Rng, bits: u32) -> u64 {
    let nudge = rng.i64(-1..=1) as u64;
    let magnitude = match rng.u8(..8) {
        0 => nudge,
        1 => rng.u64(..70),
        2 => (1u64 << (bits - 1)).wrapping_add(nudge),
        3 => (1u64 << rng.u32(..bits)).wrapping_add(nudge),
        // Two bits far apart make a tie when the number is rounded to a float.
        4 => (1u64 << rng.u32(..bits) | 1 << rng.u32(..bits)).wrapping_add(nudge),
        5 => rng.u64(..) >> rng.u32(64 - bits..64),
        _ => rng.u64(..),
    };
    if rng.u8(..4) == 0 { magnitude.wrapping_neg() } else { magnitude }
}

fn random_float(rng: &mut Rng, ty: Type) -> u64 {
    let from = |value| from_f64(value, ty);
    let magnitude = match rng.u8(..10) {
        0 => from([0.0, 0.0, 0.5, 1.0, f64::INFINITY, f64::NAN][rng.usize(..6)]),
        1 => from(f64::from(rng.u16(..600)) / 2.0),
        // The limits of the integer types, and their neighbours.
        2 => from(2f64.powi([0, 7, 8, 15, 16, 31, 32, 63, 64][rng.usize(..9)])) + rng.u64(..3) - 1,
        3 => from(random_integer(rng, 64) as f64),
        // Denormals, of this type and of narrower ones.
        4 => random_integer(rng, 64) & ((2 << ty.fraction_bits()) - 1),
        5 => from(rng.f64() * 2f64.powi([-14, -22, -126, -146, 16, 128][rng.usize(..6)])),
        6 => random_integer(rng, ty.bits),
        7 => from(rng.f64() * 2f64.powi(rng.i32(0..66))),
        _ => from(rng.f64() * 2f64.powi(rng.i32(-4..10))),
    };
    let bits = magnitude ^ u64::from(rng.bool()) << (ty.bits - 1);
    // OpenCL does not say what a signalling NaN does.
    if is_nan(bits, ty) { from(f64::NAN) } else { bits }
}

pub(crate) fn from_f64(value: f64, ty: Type) -> u64 {
    match ty.bits {
        16 => f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn to_f64(bits: u64, ty: Type) -> f64 {
    match ty.bits {
        16 => f16::from_bits(bits as u16).into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub(crate) fn is_nan(bits: u64, ty: Type) -> bool {
    ty.is_float() && to_f64(bits, ty).is_nan()
}

/// OpenCL C for one lane, of exactly the lane's type.
pub(crate) fn literal(bits: u64, ty: Type) -> String {
    let ty = ty.scalar();
    if ty.is_float() {
        return float_literal(bits, ty);
    }
    let unused = 64 - ty.bits;
    let signed = (bits << unused) as i64 >> unused;
    match (ty.is_signed(), ty.bits) {
        (true, 32) if signed == i64::from(i32::MIN) => "INT_MIN".into(),
        (true, 64) if signed == i64::MIN => "LONG_MIN".into(),
        (true, 32) => enclose_negative(signed.to_string()),
        (true, 64) => enclose_negative(format!("{signed}L")),
        (true, _) => format!("({ty}){signed}"),
        (false, 32) => format!("{}u", bits as u32),
        (false, 64) => format!("{bits}UL"),
        (false, _) => format!("({ty}){}", bits << unused >> unused),
    }
}

fn float_literal(bits: u64, ty: Type) -> String {
    let value = to_f64(bits, ty);
    match ty.bits {
        // `NAN` cannot initialise a table in clang.
        _ if value.is_nan() => format!("({ty})(0.0f / 0.0f)"),
        _ if value.is_infinite() => format!("({ty}){}INFINITY", if value < 0.0 { "-" } else { "" }),
        16 => format!("({ty}){:?}f", value as f32),
        32 => enclose_negative(format!("{:?}f", value as f32)),
        _ => enclose_negative(format!("{value:?}")),
    }
}

fn enclose_negative(number: String) -> String {
    if number.starts_with('-') { format!("({number})") } else { number }
}

/// A constant with the same bits in each lane.
pub(crate) fn splat(bits: u64, ty: Type) -> String {
    let lane = literal(bits, ty);
    if ty.is_scalar() { lane } else { format!("(({ty})({lane}))") }
}
