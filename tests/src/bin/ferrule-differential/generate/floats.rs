//! The float operations whose results OpenCL specifies to the last bit.
//!
//! It does not specify a NaN's sign or payload, so no pattern lets those reach a number.

use super::{Feature, Generator};
use crate::types::Type;

impl Generator<'_> {
    fn divides_exactly(&self, ty: Type) -> bool {
        ty.bits == 64 || ty.bits == 32 && self.has(Feature::ExactDivision)
    }

    pub(super) fn float_operator(&mut self, ty: Type) -> Option<String> {
        let mut patterns =
            vec!["(<A> + <B>)", "(<A> - <B>)", "(<A> * <B>)", "(-<A>)", "(<A> * <B> + <C>)"];
        if self.divides_exactly(ty) {
            patterns.extend(["(<A> / <B>)", "sqrt(<A>)"]);
        }
        ty.is_float().then(|| self.fill_any(&patterns, ty))
    }

    pub(super) fn float_built_in(&mut self, ty: Type) -> Option<String> {
        if !ty.is_float() {
            return None;
        }
        if self.one_in(16) {
            let exponent = self.value(Type::INT.with_lanes(ty.lanes));
            let modulus = self.pick(&[20, 300, 2200]);
            return Some(format!("ldexp({}, {exponent} % {modulus})", self.value(ty)));
        }
        // Which of two zeros is the greater is open. Adding zero makes both positive.
        let patterns = [
            "(fmin(<A>, <B>) + (<T>)0)",
            "(fmax(<A>, <B>) + (<T>)0)",
            "(clamp(<A>, (<T>)0, (<T>)1) + (<T>)0)",
            "(maxmag(<A>, <B>) + (<T>)0)",
            "(minmag(<A>, <B>) + (<T>)0)",
            "fabs(<A>)",
            "floor(<A>)",
            "ceil(<A>)",
            "trunc(<A>)",
            "rint(<A>)",
            "round(<A>)",
            "fma(<A>, <B>, <C>)",
            "fdim(<A>, <B>)",
            "copysign(<A>, isnan(<B>) ? (<T>)1 : <B>)",
            "nextafter(<A>, <B>)",
            "sign(<A>)",
            "step(<A>, <B>)",
            "logb(<A>)",
        ];
        // These are long loops, which are slow to compile.
        let remainders = ["fmod(<A>, <B>)", "remainder(<A>, <B>)"];
        let patterns = if ty.is_scalar() && self.one_in(16) { &remainders[..] } else { &patterns };
        Some(self.fill_any(patterns, ty))
    }

    /// An integer that describes a float.
    pub(super) fn float_query(&mut self, ty: Type) -> Option<String> {
        let fits = |float: &Type| float.is_float() && (ty.is_scalar() || float.bits == ty.bits);
        let float = self.scalar_where(fits).filter(|_| !ty.is_float())?;
        let patterns = [
            "isnan(<A>)",
            "isinf(<A>)",
            "isfinite(<A>)",
            "isnormal(<A>)",
            "signbit(<A>) & ~isnan(<A>)",
            "isunordered(<A>, <B>)",
            "islessgreater(<A>, <B>)",
        ];
        let test = self.fill_any(&patterns, float.with_lanes(ty.lanes));
        Some(if ty.is_scalar() { format!("({ty})({test})") } else { format!("as_{ty}({test})") })
    }
}
