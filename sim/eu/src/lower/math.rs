//! The extended math unit's float functions.
//!
//! Hardware's bits are not documented, only its error bounds. These series are within about one
//! unit in the last place, and being IR they are the same in the interpreter and in compiled code.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E};

use sim_ir::{Comparison, FloatOp, Rounding, Stop, UnaryOp, Value};
use sim_isa::MathFunction;

use super::builder::Builder;
use super::statement::Statement;

/// Adding this to a small float rounds it to a whole number, which the low bits then hold.
const WHOLE_NUMBER_BIAS: f32 = 12_582_912.0;
/// Beyond this, a float is too coarse for an angle.
const LARGEST_ANGLE: f32 = 4_194_304.0;

impl Statement<'_> {
    pub(super) fn math(&mut self, function: MathFunction, x: Value) -> Result<Value, Stop> {
        let one = self.b.word(1f32.to_bits());
        Ok(match function {
            MathFunction::Inv => divide(self.b, one, x),
            MathFunction::Fdiv => self.float(1).map(|y| divide(self.b, x, y))?,
            MathFunction::Sqrt => self.b.rounded(FloatOp::SquareRoot, &[x], Rounding::Nearest),
            MathFunction::Rsqrt => {
                let root = self.b.rounded(FloatOp::SquareRoot, &[x], Rounding::Nearest);
                divide(self.b, one, root)
            }
            MathFunction::Exp => exp2(self.b, x),
            MathFunction::Log => log2(self.b, x),
            MathFunction::Sin => sine(self.b, x, 0),
            MathFunction::Cos => sine(self.b, x, 1),
            MathFunction::Pow => {
                let (power, base) = (self.float(1)?, self.b.unary(UnaryOp::Absolute, x));
                let logarithm = log2(self.b, base);
                let exponent = self.b.float_multiply(logarithm, power);
                exp2(self.b, exponent)
            }
            _ => return Err(self.unsupported("the instruction")),
        })
    }
}

fn divide(b: &mut Builder, x: Value, y: Value) -> Value {
    b.rounded(FloatOp::Divide, &[x, y], Rounding::Nearest)
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// The sum of `coefficient(n) * x^n` for `n` below `terms`.
fn series(b: &mut Builder, x: Value, terms: i32, coefficient: impl Fn(i32) -> f64) -> Value {
    let last = b.word((coefficient(terms - 1) as f32).to_bits());
    (0..terms - 1).rev().fold(last, |sum, n| b.multiply_add(sum, x, coefficient(n) as f32))
}

fn exp2(b: &mut Builder, x: Value) -> Value {
    let bounded = b.float_clamp(x, -160.0, 160.0);
    let biased = b.float_add(bounded, WHOLE_NUMBER_BIAS);
    let whole = b.float_add(biased, -WHOLE_NUMBER_BIAS);
    let fraction = b.float_subtract(bounded, whole);
    let mut result = series(b, fraction, 8, |n| LN_2.powi(n) / factorial(n));
    // Two factors reach the denormals and infinity, which one power of two cannot.
    let exponent = b.subtract(biased, WHOLE_NUMBER_BIAS);
    let first = b.shift_right_signed(exponent, 1);
    for part in [first, b.subtract(exponent, first)] {
        let biased = b.add(part, 127);
        let factor = b.shift_left(biased, 23);
        result = b.float_multiply(result, factor);
    }
    let is_nan = b.is_nan(x);
    b.select(is_nan, x, result)
}

fn log2(b: &mut Builder, x: Value) -> Value {
    let is_normal = b.compare(Comparison::FloatLess, x, f32::MIN_POSITIVE);
    let is_normal = b.not(is_normal);
    let scaled = b.float_multiply(x, 16_777_216.0);
    let (bits, zero) = (b.select(is_normal, x, scaled), b.word(0));
    let correction = b.select(is_normal, zero, -24);

    // x = m * 2^exponent, with m between the roots of 1/2 and 2.
    let offset = b.subtract(bits, std::f32::consts::FRAC_1_SQRT_2);
    let (exponent, exponent_bits) = (b.shift_right_signed(offset, 23), b.and(offset, !0x7f_ffff));
    let (exponent, m) = (b.add(exponent, correction), b.subtract(bits, exponent_bits));
    let exponent = b.rounded(FloatOp::FromSigned, &[exponent], Rounding::Nearest);

    // With f = m - 1 and s = f / (2 + f), ln m = 2 atanh s = f - s (f - s^2 (2/3 + 2/5 s^2 + ...)).
    let (f, sum) = (b.float_add(m, -1.0), b.float_add(m, 1.0));
    let s = divide(b, f, sum);
    let square = b.float_multiply(s, s);
    let tail = series(b, square, 4, |n| -2.0 / f64::from(2 * n + 3));
    let inner = b.multiply_add(square, tail, f);
    let (small, high) = (b.float_multiply(s, inner), LOG2_E as f32);
    let small = b.float_multiply(small, -high);
    let small = b.multiply_add(f, (LOG2_E - f64::from(high)) as f32, small);
    let fraction = b.multiply_add(f, high, small);
    let result = b.float_add(fraction, exponent);

    let (finite, positive) = (
        b.compare(Comparison::FloatLess, x, f32::INFINITY),
        b.compare(Comparison::FloatLess, zero, x),
    );
    let (is_zero, negative_infinity) =
        (b.compare(Comparison::FloatEqual, x, zero), b.word(f32::NEG_INFINITY.to_bits()));
    let (result, undefined) =
        (b.select(finite, result, x), b.select(is_zero, negative_infinity, f32::NAN));
    b.select(positive, result, undefined)
}

/// The sine of `x` plus this many quarter turns.
fn sine(b: &mut Builder, x: Value, quarter_turns: i64) -> Value {
    let mut reduced = b.float_clamp(x, -LARGEST_ANGLE, LARGEST_ANGLE);
    let biased = b.multiply_add(reduced, (1.0 / FRAC_PI_2) as f32, WHOLE_NUMBER_BIAS);
    let quarters = b.float_add(biased, -WHOLE_NUMBER_BIAS);
    let mut rest = -FRAC_PI_2;
    for _ in 0..3 {
        reduced = b.multiply_add(quarters, rest as f32, reduced);
        rest -= f64::from(rest as f32);
    }
    let square = b.float_multiply(reduced, reduced);
    let sine = series(b, square, 5, |n| (-1f64).powi(n) / factorial(2 * n + 1));
    let sine = b.float_multiply(sine, reduced);
    let cosine = series(b, square, 6, |n| (-1f64).powi(n) / factorial(2 * n));

    let quadrant = b.add(biased, quarter_turns);
    let (odd, sign) = (b.and(quadrant, 1), b.shift_left(quadrant, 30));
    let (odd, sign) = (b.is_nonzero(odd), b.and(sign, 0x8000_0000));
    let magnitude = b.select(odd, cosine, sine);
    let (result, size) = (b.xor(magnitude, sign), b.unary(UnaryOp::Absolute, x));
    let finite = b.compare(Comparison::FloatLess, size, f32::INFINITY);
    b.select(finite, result, f32::NAN)
}
