//! Casts, `convert_*` and `as_*`.

use super::{Generator, narrowed};
use crate::numbers::{from_f64, splat};
use crate::types::Type;

pub(super) const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

impl Generator<'_> {
    /// An operand whose conversion to `to` is defined without saturation: a float must be in an integer's range.
    fn convertible(&mut self, from: Type, to: Type) -> String {
        if !from.is_float() || to.is_float() {
            return self.value(from);
        }
        let greatest = u64::MAX >> (64 - to.magnitude_bits());
        let limit = splat(from_f64(greatest as f64, from), from);
        let operand = if to.is_signed() { "<A>" } else { "fabs(<A>)" };
        self.fill(&format!("(fabs(<A>) < {limit} ? {operand} : (<T>)1)"), from)
    }

    pub(super) fn cast(&mut self, ty: Type) -> Option<String> {
        let from = self.scalar_where(|&from| from != ty.scalar())?.with_lanes(ty.lanes);
        let operand = self.convertible(from, ty);
        Some(if ty.is_scalar() {
            format!("({ty}){operand}")
        } else {
            format!("convert_{ty}({operand})")
        })
    }

    pub(super) fn conversion(&mut self, ty: Type) -> Option<String> {
        let float = self.scalar_where(|from| from.is_float()).filter(|_| self.one_in(3));
        let from = float.unwrap_or_else(|| self.any_scalar()).with_lanes(ty.lanes);
        let rounding = self.pick(&ROUNDINGS);
        Some(if ty.is_float() || self.one_in(3) {
            format!("convert_{ty}{rounding}({})", self.convertible(from, ty))
        } else {
            format!("convert_{ty}_sat{rounding}({})", self.value(from))
        })
    }

    pub(super) fn reinterpretation(&mut self, ty: Type) -> Option<String> {
        if ty.is_float() {
            // With one bit of its exponent clear, a float is no NaN.
            let bits = ty.unsigned();
            let mask = splat(!(1 << ty.fraction_bits()), bits);
            let masked = narrowed(bits, &format!("{} & {mask}", self.value(bits)));
            return Some(format!("as_{ty}({masked})"));
        }
        let scalar = self.any_scalar();
        let lanes = if scalar.bits == ty.bits { ty.lanes } else { ty.size() / scalar.lane_size() };
        // The fourth lane of a vector of three holds anything.
        if lanes == 0 || lanes > 16 || lanes != ty.lanes && (ty.lanes == 3 || self.widths == [1]) {
            return None;
        }
        let pattern = if scalar.is_float() { "isnan(<A>) ? (<T>)1 : <A>" } else { "<A>" };
        Some(format!("as_{ty}({})", self.fill(pattern, scalar.with_lanes(lanes))))
    }
}
