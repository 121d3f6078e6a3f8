//! The records that a kernel's `printf` calls leave in its buffer.
//!
//! The buffer starts with a `u32` that counts the bytes in use, itself included: set it to [`HEADER_SIZE`]
//! before a launch. Each call adds its record's size to it, and writes the record if that fits.

use std::borrow::Cow;

use crate::error::{At, Result};
use crate::span::{Span, join};

/// Bytes before the first record.
pub const HEADER_SIZE: u32 = 4;
/// The size that compiled code assumes the buffer to have. A smaller buffer would be overrun.
pub const BUFFER_SIZE: usize = 4 << 20;

/// Written in place of a record that did not fit.
const OVERFLOW: u32 = u32::MAX;
/// The high word of a format that follows in the buffer; the low word is its length.
const INLINE_FORMAT: u32 = 1 << 31;
const MAX_VECTOR_LENGTH: u32 = 16;

/// How records refer to strings.
#[derive(Debug, Clone, Copy)]
pub enum Strings<'a> {
    /// By index into [`Kernel::printf_strings`](crate::Kernel::printf_strings), if that is not empty.
    Indexed(&'a [(u32, Cow<'a, [u8]>)]),
    /// By address, in segments that are given as their address and contents:
    /// [`Program::strings`](crate::Program::strings) and, for `%s`, the constants.
    Addressed(&'a [(u64, &'a [u8])]),
}

/// One call of `printf`.
#[derive(Debug, Clone, PartialEq)]
pub struct Record<'a> {
    /// The format, with no escapes left in it but `%`.
    pub format: &'a [u8],
    /// The arguments. A faulty call may have more or fewer than its format has conversions.
    pub values: Vec<Value<'a>>,
}

/// An argument of `printf`.
#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    /// A number.
    Scalar(Scalar),
    /// A vector of numbers.
    Vector(Vec<Scalar>),
    /// A string literal.
    String(&'a [u8]),
    /// A pointer that is not a string for `%s`.
    Pointer(u64),
}

/// A number in a [`Value`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar {
    /// An integer, whose sign only the format knows.
    Int {
        /// The value's bits, zero-extended.
        bits: u64,
        /// The value's size in bytes.
        size: u8,
    },
    /// A `float` or `double`.
    Float(f64),
}

/// The records in a buffer. Iteration ends after an error.
#[derive(Debug, Clone)]
pub struct Records<'a> {
    rest: Span<'a>,
    strings: Strings<'a>,
    overflowed: bool,
}

/// Decodes a buffer. With only the start of one, this gives the records that lie wholly within it.
pub fn records<'a>(buffer: &'a [u8], strings: Strings<'a>) -> Records<'a> {
    let used = Span::new(buffer).word(0).unwrap_or(0) as usize;
    let bytes = buffer.get(HEADER_SIZE as usize..used.min(buffer.len())).unwrap_or_default();
    Records {
        rest: Span { bytes, offset: HEADER_SIZE as usize },
        strings,
        overflowed: used > buffer.len(),
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rest.word(0).filter(|&word| word != OVERFLOW)?;
        let record = self.record();
        if record.is_err() {
            self.rest.bytes = &[];
        }
        // What overflowed may have been cut anywhere.
        Some(record).filter(|record| record.is_ok() || !self.overflowed)
    }
}

impl<'a> Records<'a> {
    /// Whether the kernel printed more than the buffer holds.
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    fn record(&mut self) -> Result<Record<'a>> {
        let format = self.format()?;
        let mut conversions = conversions(format);
        let mut values = Vec::new();
        loop {
            let conversion = conversions.next();
            // An index cannot be told from a type code, so surplus arguments are found only among addresses.
            let expected = conversion.is_some()
                || (matches!(self.strings, Strings::Addressed(_))
                    && self.clone().format().is_err());
            match self.rest.word(0) {
                Some(1..=14) if expected => values.push(self.value(conversion == Some(b's'))?),
                None if conversion.is_some() && self.overflowed => {
                    return Err(self.rest.at("printf record").malformed("is cut short"));
                }
                _ => return Ok(Record { format, values }),
            }
        }
    }

    fn format(&mut self) -> Result<&'a [u8]> {
        let at = self.rest.at("printf record");
        let reference = self.reference()?;
        if (reference >> 32) as u32 == INLINE_FORMAT {
            let length = reference & u64::from(u32::MAX);
            return Ok(self.rest.take("printf format", length.next_multiple_of(4))?.c_bytes());
        }
        self.string(reference).ok_or_else(|| {
            at.malformed(format!("{reference:#x} is not one of the program's strings"))
        })
    }

    fn reference(&mut self) -> Result<u64> {
        match self.strings {
            Strings::Indexed(_) => {
                self.rest.words("printf string index").map(|[index]| index.into())
            }
            Strings::Addressed(_) => self.address(),
        }
    }

    fn address(&mut self) -> Result<u64> {
        self.rest.words("printf address").map(|[low, high]| join(low, high))
    }

    fn string(&self, reference: u64) -> Option<&'a [u8]> {
        match self.strings {
            Strings::Indexed(strings) => strings
                .iter()
                .find(|string| u64::from(string.0) == reference)
                .map(|string| &*string.1),
            Strings::Addressed(segments) => segments.iter().find_map(|&(address, bytes)| {
                let rest = bytes.get(usize::try_from(reference.checked_sub(address)?).ok()?..)?;
                (!rest.is_empty()).then(|| Span::new(rest).c_bytes())
            }),
        }
    }

    /// Reads a value after its type code, IGC's `SHADER_PRINTF_TYPE`.
    fn value(&mut self, wants_string: bool) -> Result<Value<'a>> {
        let [code] = self.rest.words("printf argument")?;
        let (size, is_float) = match code {
            5 => {
                return self
                    .reference()
                    .map(|reference| self.string_or_pointer(reference, wants_string));
            }
            7 => {
                let wants_string = wants_string && matches!(self.strings, Strings::Addressed(_));
                return self.address().map(|address| self.string_or_pointer(address, wants_string));
            }
            1 | 9 => (1, false),
            2 | 10 => (2, false),
            3 | 11 => (4, false),
            6 | 12 => (8, false),
            4 | 13 => (4, true),
            _ => (8, true),
        };
        let is_vector = code >= 9;
        let length = if is_vector { self.rest.words::<1>("printf vector")?[0] } else { 1 };
        At("printf vector length", self.rest.offset - 4).at_most(length, MAX_VECTOR_LENGTH)?;
        // Small elements are packed, but have four bytes each reserved.
        let data = self.rest.take("printf argument", length * size.max(4))?;
        let scalars = data
            .bytes
            .chunks(size as usize)
            .take(length as usize)
            .map(|bytes| scalar(bytes, is_float));
        Ok(if is_vector {
            Value::Vector(scalars.collect())
        } else {
            Value::Scalar(scalar(&data.bytes[..size as usize], is_float))
        })
    }

    fn string_or_pointer(&self, reference: u64, wants_string: bool) -> Value<'a> {
        self.string(reference)
            .filter(|_| wants_string)
            .map_or(Value::Pointer(reference), Value::String)
    }
}

fn scalar(bytes: &[u8], is_float: bool) -> Scalar {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match (is_float, bytes.len()) {
        (true, 4) => Scalar::Float(f32::from_bits(bits as u32).into()),
        (true, _) => Scalar::Float(f64::from_bits(bits)),
        (false, size) => Scalar::Int { bits, size: size as u8 },
    }
}

/// The letters of the conversions in a format that take an argument.
fn conversions(format: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = format.iter().copied();
    let all = std::iter::from_fn(move || {
        bytes.find(|&byte| byte == b'%')?;
        bytes.find(|byte| b"%diouxXaAeEfFgGcsp".contains(byte))
    });
    all.filter(|&letter| letter != b'%')
}
