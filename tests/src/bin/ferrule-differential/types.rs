//! OpenCL C's scalar and vector types.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    Signed,
    Unsigned,
    Float,
}

/// A vector, or a scalar if it has one lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Type {
    pub(crate) class: Class,
    /// The size of a lane.
    pub(crate) bits: u32,
    pub(crate) lanes: usize,
}

const SCALARS: [(&str, Class, u32); 11] = [
    ("char", Class::Signed, 8),
    ("uchar", Class::Unsigned, 8),
    ("short", Class::Signed, 16),
    ("ushort", Class::Unsigned, 16),
    ("int", Class::Signed, 32),
    ("uint", Class::Unsigned, 32),
    ("long", Class::Signed, 64),
    ("ulong", Class::Unsigned, 64),
    ("half", Class::Float, 16),
    ("float", Class::Float, 32),
    ("double", Class::Float, 64),
];

impl Type {
    pub(crate) const INT: Self = Self { class: Class::Signed, bits: 32, lanes: 1 };
    pub(crate) const UINT: Self = Self::INT.with_class(Class::Unsigned);
    pub(crate) const FLOAT: Self = Self::INT.with_class(Class::Float);

    pub(crate) fn scalars() -> impl Iterator<Item = Self> {
        SCALARS.into_iter().map(|(_, class, bits)| Self { class, bits, lanes: 1 })
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        Self::scalars()
            .flat_map(|scalar| [1, 2, 3, 4, 8, 16].map(|lanes| scalar.with_lanes(lanes)))
            .find(|ty| ty.to_string() == name)
    }

    pub(crate) const fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub(crate) const fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub(crate) const fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub(crate) fn scalar(self) -> Self {
        self.with_lanes(1)
    }

    pub(crate) fn signed(self) -> Self {
        self.with_class(Class::Signed)
    }

    pub(crate) fn unsigned(self) -> Self {
        self.with_class(Class::Unsigned)
    }

    pub(crate) fn is_scalar(self) -> bool {
        self.lanes == 1
    }

    pub(crate) fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub(crate) fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    /// The bits of a lane that hold an integer's magnitude.
    pub(crate) fn magnitude_bits(self) -> u32 {
        self.bits - u32::from(self.is_signed())
    }

    /// The bits of a float's lane below its exponent.
    pub(crate) fn fraction_bits(self) -> u32 {
        match self.bits {
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }

    pub(crate) fn lane_size(self) -> usize {
        self.bits as usize / 8
    }

    /// `sizeof`: a vector of three takes the room of four.
    pub(crate) fn size(self) -> usize {
        self.lanes.next_power_of_two() * self.lane_size()
    }

    /// What ends the names of the type and of its `vload`: the lanes, or nothing for a scalar.
    pub(crate) fn suffix(self) -> String {
        if self.is_scalar() { String::new() } else { self.lanes.to_string() }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (name, ..) = SCALARS
            .into_iter()
            .find(|&(_, class, bits)| (class, bits) == (self.class, self.bits))
            .expect("OpenCL C has the type");
        write!(formatter, "{name}{}", self.suffix())
    }
}
