//! LLVM's types, and the operands that have them.

use std::fmt::{self, Display};

use sim_ir::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Element {
    Int(u8),
    Half,
    Float,
    Double,
    Pointer,
}

pub(crate) const BOOL: Element = Element::Int(1);
pub(crate) const I32: Element = Element::Int(32);
pub(crate) const I64: Element = Element::Int(64);

impl Element {
    pub(crate) fn of_size(bytes: usize) -> Element {
        Element::Int(8 * bytes as u8)
    }

    pub(crate) fn bits(self) -> usize {
        match self {
            Element::Int(bits) => bits.into(),
            Element::Half => 16,
            Element::Float => 32,
            Element::Double | Element::Pointer => 64,
        }
    }

    pub(crate) fn times(self, lanes: usize) -> Type {
        Type { element: self, lanes }
    }
}

/// The LLVM type of a value of the IR.
pub(crate) fn type_of(value: Value) -> Type {
    Element::Int(value.kind.bits() as u8).times(value.lanes.into())
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Half => f.write_str("half"),
            Element::Float => f.write_str("float"),
            Element::Double => f.write_str("double"),
            Element::Pointer => f.write_str("ptr"),
        }
    }
}

/// A vector, or with one lane a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub(crate) element: Element,
    pub(crate) lanes: usize,
}

impl Type {
    pub(crate) fn constant(self, bits: u64) -> Val {
        Val { ty: self, name: Name::Constant(bits & (u64::MAX >> (64 - self.element.bits()))) }
    }

    pub(crate) fn poison(self) -> Val {
        Val { ty: self, name: Name::Poison }
    }

    /// The type as it appears in the name of an overloaded intrinsic.
    pub(super) fn suffix(self) -> String {
        let lanes = if self.lanes == 1 { String::new() } else { format!("v{}", self.lanes) };
        match self.element {
            Element::Int(bits) => format!("{lanes}i{bits}"),
            Element::Pointer => format!("{lanes}p0"),
            float => format!("{lanes}f{}", float.bits()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => self.element.fmt(f),
            lanes => write!(f, "<{lanes} x {}>", self.element),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Register(u32),
    /// An integer in every lane.
    Constant(u64),
    Poison,
}

/// A typed operand. It prints with its type, or with `{:#}` without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Val {
    pub(crate) ty: Type,
    pub(super) name: Name,
}

impl Val {
    pub(crate) fn known(self) -> Option<u64> {
        if let Name::Constant(bits) = self.name { Some(bits) } else { None }
    }

    /// A constant of the same type.
    pub(crate) fn like(self, bits: u64) -> Val {
        self.ty.constant(bits)
    }
}

pub(crate) fn word(bits: u32) -> Val {
    I32.times(1).constant(bits.into())
}

impl Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match self.name {
            Name::Register(number) => write!(f, "%v{number}"),
            Name::Constant(0) => f.write_str("zeroinitializer"),
            Name::Constant(bits) if self.ty.lanes == 1 => write!(f, "{bits}"),
            Name::Constant(bits) => write!(f, "splat ({} {bits})", self.ty.element),
            Name::Poison => f.write_str("poison"),
        }
    }
}
