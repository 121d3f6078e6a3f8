//! OpenCL C's `printf` conversions: those of C99, and vectors.

use std::slice;

use gpu_binfmt::printf::{Scalar, Value};

/// A field wider or more precise than this is cut to it, so that a format cannot exhaust memory.
const MAX_FIELD: usize = 4096;

/// Appends `format` to `out`, with its conversions replaced.
pub(super) fn write(out: &mut Vec<u8>, mut format: &[u8], arguments: &mut slice::Iter<Value>) {
    while let Some(percent) = memchr::memchr(b'%', format) {
        out.extend_from_slice(&format[..percent]);
        let mut rest = &format[percent + 1..];
        match Conversion::parse(&mut rest) {
            Some(Conversion { letter: b'%', .. }) => out.push(b'%'),
            Some(conversion) => {
                arguments.next().into_iter().for_each(|value| conversion.write(out, value))
            }
            None => out.extend_from_slice(&format[percent..format.len() - rest.len()]),
        }
        format = rest;
    }
    out.extend_from_slice(format);
}

#[derive(Default)]
struct Conversion {
    left: bool,
    zeros: bool,
    alternate: bool,
    /// What stands before a number that is not negative.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
    /// The width in bits that the length modifier gives.
    length: Option<u32>,
    letter: u8,
}

fn take(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes()).map(|rest| *text = rest).is_some()
}

fn take_number(text: &mut &[u8]) -> usize {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(MAX_FIELD))
}

impl Conversion {
    fn parse(text: &mut &[u8]) -> Option<Self> {
        let mut this = Self::default();
        loop {
            match text.first()? {
                b'-' => this.left = true,
                b'0' => this.zeros = true,
                b'#' => this.alternate = true,
                b'+' => this.plus = "+",
                b' ' => this.plus = this.plus.max(" "),
                _ => break,
            }
            *text = &text[1..];
        }
        this.width = take_number(text);
        this.precision = take(text, ".").then(|| take_number(text));
        if take(text, "v") {
            // The record itself says how many elements there are.
            take_number(text);
        }
        let lengths = [
            ("hh", 8),
            ("hl", 32),
            ("h", 16),
            ("ll", 64),
            ("l", 64),
            ("z", 64),
            ("t", 64),
            ("j", 64),
        ];
        this.length =
            lengths.into_iter().find(|(modifier, _)| take(text, modifier)).map(|(_, bits)| bits);
        this.letter = *text.split_off_first()?;
        b"diouxXfFeEgGaAcsp%".contains(&this.letter).then_some(this)
    }

    fn write(&self, out: &mut Vec<u8>, value: &Value) {
        match *value {
            Value::String(text) => self.pad(
                out,
                "",
                &text[..text.len().min(self.precision.unwrap_or(usize::MAX))],
                false,
            ),
            _ if self.letter == b's' => self.pad(out, "", b"(null)", false),
            Value::Pointer(address) => self.write_integer(out, address as i64),
            Value::Scalar(number) => self.write_number(out, number),
            Value::Vector(ref numbers) => {
                for (index, &number) in numbers.iter().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    self.write_number(out, number);
                }
            }
        }
    }

    /// A number of the wrong kind is converted: C leaves that case undefined.
    fn write_number(&self, out: &mut Vec<u8>, number: Scalar) {
        match (number, b"fega".contains(&self.letter.to_ascii_lowercase())) {
            (Scalar::Float(value), true) => self.write_float(out, value),
            (Scalar::Float(value), false) => self.write_integer(out, value as i64),
            // The compiler driver has doubles passed as their bits.
            (Scalar::Int { bits, size: 8 }, true) => self.write_float(out, f64::from_bits(bits)),
            (Scalar::Int { bits, size }, true) => {
                self.write_float(out, signed(bits, 8 * u32::from(size)) as f64)
            }
            (Scalar::Int { bits, size }, false) => {
                self.write_integer(out, signed(bits, 8 * u32::from(size)))
            }
        }
    }

    fn write_integer(&self, out: &mut Vec<u8>, value: i64) {
        let width = self.length.unwrap_or(32);
        let (signed, unsigned) =
            (signed(value as u64, width), value as u64 & u64::MAX >> (64 - width));
        let prefix = |text| if self.alternate && unsigned != 0 { text } else { "" };
        let (prefix, mut digits) = match self.letter {
            b'c' => return self.pad(out, "", &[value as u8], false),
            b'p' => ("0x", format!("{value:x}")),
            b'd' | b'i' => {
                (if signed < 0 { "-" } else { self.plus }, signed.unsigned_abs().to_string())
            }
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (prefix("0x"), format!("{unsigned:x}")),
            b'X' => (prefix("0X"), format!("{unsigned:X}")),
            _ => ("", unsigned.to_string()),
        };
        if let Some(precision) = self.precision {
            digits = format!("{:0>precision$}", digits.trim_start_matches('0'));
        }
        if self.letter == b'o' && self.alternate && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(out, prefix, digits.as_bytes(), self.zeros && self.precision.is_none());
    }

    fn write_float(&self, out: &mut Vec<u8>, value: f64) {
        // The sign of a NaN means nothing, and differs between processors.
        let mut prefix =
            String::from(if value.is_sign_negative() && !value.is_nan() { "-" } else { self.plus });
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let letter = self.letter.to_ascii_lowercase();
        let (mut digits, exponent) = match letter {
            _ if value.is_nan() => ("nan".into(), String::new()),
            _ if value.is_infinite() => ("inf".into(), String::new()),
            b'f' => (format!("{magnitude:.precision$}"), String::new()),
            b'e' => scientific(magnitude, precision),
            b'g' => general(magnitude, precision.max(1), self.alternate),
            _ => hexadecimal(magnitude, self.precision),
        };
        if value.is_finite() {
            prefix.extend((letter == b'a').then_some("0x"));
            digits.extend((self.alternate && !digits.contains('.')).then_some('.'));
        }
        digits += &exponent;
        if self.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(out, &prefix, digits.as_bytes(), self.zeros && value.is_finite());
    }

    fn pad(&self, out: &mut Vec<u8>, prefix: &str, body: &[u8], zeros: bool) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let fill = |byte, wanted: bool| std::iter::repeat_n(byte, if wanted { room } else { 0 });
        out.extend(
            fill(b' ', !self.left && !zeros)
                .chain(prefix.bytes())
                .chain(fill(b'0', !self.left && zeros)),
        );
        out.extend(body.iter().copied().chain(fill(b' ', self.left)));
    }
}

fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// The rounded digits `d.ddd` and their power of ten.
fn decimal(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn scientific(value: f64, precision: usize) -> (String, String) {
    let (digits, exponent) = decimal(value, precision);
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let power = decimal(value, significant - 1).1;
    let (digits, exponent) = if (-4..significant as i32).contains(&power) {
        (format!("{value:.*}", (significant as i32 - 1 - power) as usize), String::new())
    } else {
        scientific(value, significant - 1)
    };
    (if keep_zeros { digits } else { without_trailing_zeros(&digits) }, exponent)
}

fn without_trailing_zeros(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
        .into()
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let kept = precision.unwrap_or(FRACTION_DIGITS).min(FRACTION_DIGITS);
    // Scaling by a power of two is exact, so this rounds once, to even.
    let significand = (fraction | u64::from(biased > 0) << 52) as f64;
    let rounded =
        (significand / (1u64 << (4 * (FRACTION_DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}", width = kept + 1);
    if kept > 0 {
        digits.insert(1, '.');
    }
    let digits = match precision {
        Some(precision) => digits + &"0".repeat(precision - kept),
        None => without_trailing_zeros(&digits),
    };
    (digits, format!("p{exponent:+}"))
}
