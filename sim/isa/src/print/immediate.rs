//! Constants: signed integers in decimal, and floats in decimal where that is short and exact.

use std::fmt::{self, Display, Formatter};

use crate::{Immediate, Type};

impl Display for Immediate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Immediate { ty, bits } = *self;
        let single = |text: &str| text.parse::<f32>().ok().map(f64::from);
        let text = match ty {
            Type::W => Some((bits as i16).to_string()),
            Type::D => Some((bits as i32).to_string()),
            Type::Q => Some((bits as i64).to_string()),
            Type::HF => float(self, half::f16::from_bits(bits as u16).into(), 10, single),
            Type::F => float(self, f32::from_bits(bits as u32).into(), 23, single),
            Type::DF => float(self, f64::from_bits(bits), 52, |text| text.parse().ok()),
            _ => None,
        };
        match text {
            Some(text) => write!(f, "{text}:{ty}"),
            None => write!(f, "{bits:#X}:{ty}"),
        }
    }
}

fn float(
    immediate: &Immediate,
    value: f64,
    mantissa_bits: u32,
    parse: impl Fn(&str) -> Option<f64>,
) -> Option<String> {
    if value.is_nan() {
        let sign = if immediate.bits >> (immediate.ty.bits() - 1) != 0 { "-" } else { "" };
        let quiet = 1 << (mantissa_bits - 1);
        let kind = if immediate.bits & quiet != 0 { 'q' } else { 's' };
        return Some(format!("{sign}{kind}nan({:#X})", immediate.bits & (quiet - 1)));
    }
    if value.is_infinite() {
        return Some(value.to_string());
    }
    let exact = |text: &String| parse(text) == Some(value);
    general(value).filter(exact).or_else(|| scientific(&format!("{value:.6e}")).filter(exact))
}

/// C's `%g`, with a fraction on whole numbers.
fn general(value: f64) -> Option<String> {
    let rounded: f64 = format!("{value:.5e}").parse().ok()?;
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) {
        Some(format!("{rounded:?}"))
    } else {
        scientific(&format!("{rounded:e}"))
    }
}

/// Gives the exponent C's sign and two digits.
fn scientific(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once('e')?;
    Some(format!("{mantissa}e{:+03}", exponent.parse::<i32>().ok()?))
}
