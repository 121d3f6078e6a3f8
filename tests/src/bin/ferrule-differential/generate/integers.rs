//! Integer operators and built-in functions. No signed operation overflows, and nothing divides by zero.

use super::{Generator, narrowed};
use crate::numbers::{self, splat};
use crate::types::{Class, Type};

/// The type in which C computes an operator of two scalars.
fn promoted(a: Type, b: Type) -> Type {
    let widened = [a, b].map(|ty| if ty.bits < 32 { Type::INT } else { ty });
    widened.into_iter().max_by_key(|ty| (ty.bits, !ty.is_signed())).expect("there are two")
}

impl Generator<'_> {
    pub(super) fn integer_operator(&mut self, ty: Type) -> Option<String> {
        if ty.is_float() {
            return None;
        }
        if self.one_in(3) {
            let patterns = ["<A> & <B>", "<A> | <B>", "<A> ^ <B>", "~<A>", "<A> & ~<B>"];
            return Some(narrowed(ty, &self.fill_any(&patterns, ty)));
        }
        if ty.is_signed() && self.one_in(2) {
            // These cannot overflow, and the compiler may count on that.
            let product = format!("(<A> >> {0}) * (<B> >> {0})", ty.bits / 2);
            let patterns =
                ["(<A> >> 1) + (<B> >> 1)", "(<A> >> 1) - (<B> >> 1)", "-(<A> | (<T>)1)", &product];
            return Some(narrowed(ty, &self.fill_any(&patterns, ty)));
        }
        let mut pattern =
            self.pick(&["<A> + <B>", "<A> - <B>", "<A> * <B>", "-<A>", "<A> * <B> + <C>"]);
        if ty.is_scalar() && ty.bits == 16 && pattern.contains('*') {
            // Two ushorts are multiplied as ints, which can overflow.
            pattern = "(uint)<A> * <B> - <C>";
        }
        let wrapped = narrowed(ty, &self.fill(pattern, ty.unsigned()));
        Some(if ty.is_signed() && ty.bits >= 32 || !ty.is_scalar() {
            format!("as_{ty}{wrapped}")
        } else {
            wrapped
        })
    }

    /// An operator of two scalars of any integer types, with C's promotions.
    pub(super) fn promoting_operator(&mut self, ty: Type) -> Option<String> {
        if ty.is_float() || !ty.is_scalar() {
            return None;
        }
        let (left, right) = (self.any_integer(), self.any_integer());
        let common = promoted(left, right);
        let operator = self.pick(&["+", "-", "-", "*", "*", "&", "|", "^", "<", ">=", "=="]);
        let needed_bits = match operator {
            "+" | "-" => left.bits.max(right.bits) + 1,
            "*" => left.magnitude_bits() + right.magnitude_bits() + 2,
            _ => 0,
        };
        let may_overflow = common.is_signed() && needed_bits > common.bits;
        let cast = if may_overflow { format!("({})", common.unsigned()) } else { String::new() };
        Some(format!("({ty})({cast}{} {operator} {})", self.value(left), self.value(right)))
    }

    pub(super) fn division(&mut self, ty: Type) -> Option<String> {
        if ty.is_float() {
            return None;
        }
        let divisor = if self.one_in(3) {
            // A divisor of -1 would overflow the least dividend.
            let patterns: &[_] = match ty.class {
                Class::Signed => &["(<A> > (<T>)0 ? <A> : (<T>)7)", "((<A> | (<T>)2) & (<T>)-2)"],
                _ => &["(<A> | (<T>)1)", "(<A> == (<T>)0 ? (<T>)7 : <A>)"],
            };
            self.fill_any(patterns, ty)
        } else {
            let any = numbers::random(&mut self.rng, ty);
            let bits = if self.one_in(3) { any } else { self.rng.u64(2..20) };
            let is_valid = bits != 0 && !(ty.is_signed() && bits.count_ones() == ty.bits);
            splat(if is_valid { bits } else { 3 }, ty)
        };
        let operator = self.pick(&["/", "%"]);
        Some(narrowed(ty, &format!("{} {operator} {divisor}", self.value(ty))))
    }

    /// OpenCL takes the amount of a shift or a rotation modulo the width, so any is defined.
    pub(super) fn shift(&mut self, ty: Type) -> Option<String> {
        if ty.is_float() {
            return None;
        }
        let (unsigned, bits) = (ty.unsigned(), u64::from(ty.bits));
        let (width, mask) = (splat(bits, unsigned), splat(bits - 1, unsigned));
        let amount = match self.rng.u8(..6) {
            0 | 1 => splat(self.rng.u64(..=bits), unsigned),
            2 => narrowed(unsigned, &format!("{width} - {}", self.value(unsigned))),
            3 => narrowed(unsigned, &format!("{} & {mask}", self.value(unsigned))),
            _ => self.value(unsigned),
        };
        let rotation = format!("rotate(<A>, as_<T>({amount}))");
        let funnel = format!("<A> << {amount} | <B> >> ({width} - {amount})");
        let spelt_out = funnel.replace("<B>", "<A>");
        let [left, right] = ["<<", ">>"].map(|operator| format!("<A> {operator} {amount}"));
        let patterns = [&left, &left, &right, &right, &right, &rotation, &funnel, &spelt_out];
        Some(narrowed(ty, &self.fill_any(&patterns.map(String::as_str), ty)))
    }

    /// An `int` that decides a branch. About half of them hold.
    pub(super) fn condition(&mut self) -> String {
        self.shallowly(|g| {
            let ty = g.any_scalar();
            let mut patterns = vec![
                "<A> < <B>",
                "<A> >= <B>",
                "<A> > <B> && <C> != 0",
                "!(<A> <= <B>) || <C> == <A>",
            ];
            if !ty.is_float() {
                patterns.extend(["<A> & 1", "(<A> & 6) == 0", "<A> % 3 != 1"]);
            }
            g.fill_any(&patterns, ty)
        })
    }

    /// A scalar comparison gives an `int` of 1, and a vector's gives lanes of -1 that are as wide as its own.
    pub(super) fn comparison(&mut self, ty: Type) -> Option<String> {
        if ty.is_float() {
            return None;
        }
        let operands = self.scalar_where(|other| ty.is_scalar() || other.bits == ty.bits)?;
        let patterns = [
            "<A> < <B>",
            "<A> <= <B>",
            "<A> > <B>",
            "<A> == <B>",
            "<A> != <B>",
            "<A> >= <B> && <A> < <C>",
        ];
        let test = self.fill_any(&patterns, operands.with_lanes(ty.lanes));
        Some(if ty.is_scalar() { format!("({ty})({test})") } else { format!("as_{ty}({test})") })
    }

    pub(super) fn choice(&mut self, ty: Type) -> Option<String> {
        let pattern = match self.rng.u8(..4) {
            0 => format!("select(<A>, <B>, {})", self.value(ty.signed())),
            1 => self.pick(&["<A> < <B> ? <A> : <B>", "<A> >= <B> ? <A> : <C>"]).into(),
            _ => format!("({}) ? <A> : <B>", self.condition()),
        };
        Some(narrowed(ty, &self.fill(&pattern, ty)))
    }

    pub(super) fn integer_built_in(&mut self, ty: Type) -> Option<String> {
        let mut patterns = vec![
            "add_sat(<A>, <B>)",
            "sub_sat(<A>, <B>)",
            "mad_sat(<A>, <B>, <C>)",
            "hadd(<A>, <B>)",
            "rhadd(<A>, <B>)",
            "mul_hi(<A>, <B>)",
            "min(<A>, <B>)",
            "max(<A>, <B>)",
            "clamp(<A>, min(<B>, <C>), max(<B>, <C>))",
            "clz(<A>)",
            "popcount(<A>)",
            "bitselect(<A>, <B>, <C>)",
            "as_<T>(abs(<A>))",
            "as_<T>(abs_diff(<A>, <B>))",
        ];
        match (ty.class, ty.bits) {
            (Class::Float, _) => return None,
            (Class::Signed, 32) => patterns
                .extend(["mul24(<A> >> 8, <B> >> 25)", "mad24(<A> >> 17, <B> >> 17, <C> >> 1)"]),
            (Class::Unsigned, 32) => patterns
                .extend(["mul24(<A> >> 8, <B> >> 8)", "mad24(<A> >> 8, <B> & 0xffffffu, <C>)"]),
            _ => {}
        }
        if !ty.is_signed() {
            patterns.push("mad_hi(<A>, <B>, <C>)");
        }
        Some(self.fill_any(&patterns, ty))
    }

    pub(super) fn upsample(&mut self, ty: Type) -> Option<String> {
        let half = ty.with_bits(ty.bits / 2);
        (!ty.is_float() && ty.bits > 8)
            .then(|| format!("upsample({}, {})", self.value(half), self.value(half.unsigned())))
    }
}
