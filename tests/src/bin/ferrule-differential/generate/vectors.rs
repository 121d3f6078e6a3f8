//! Building vectors and taking them apart.

use super::Generator;
use crate::types::Type;

fn selector(lanes: impl IntoIterator<Item = usize>) -> String {
    lanes.into_iter().fold(".s".into(), |text, lane| format!("{text}{lane:x}"))
}

impl Generator<'_> {
    fn vector_width(&mut self) -> Option<usize> {
        Some(self.any_width()).filter(|&lanes| lanes > 1)
    }

    pub(super) fn swizzle(&mut self, ty: Type) -> Option<String> {
        let lanes = self.vector_width()?;
        let vector = self.value(ty.with_lanes(lanes));
        Some(if lanes == 2 * ty.lanes && self.one_in(2) {
            format!("({vector}).{}", self.pick(&["lo", "hi", "even", "odd"]))
        } else if ty.is_scalar() && self.one_in(3) {
            format!("({vector})[{}]", self.index(lanes))
        } else {
            format!("({vector}){}", selector((0..ty.lanes).map(|_| self.rng.usize(..lanes))))
        })
    }

    pub(super) fn vector_literal(&mut self, ty: Type) -> Option<String> {
        if ty.is_scalar() {
            return None;
        }
        let mut parts = Vec::new();
        let mut left = if self.one_in(4) { 1 } else { ty.lanes };
        while left > 0 {
            let lanes = self.pick(&[1, 1, 2, 3, 4, 8]);
            if lanes <= left && lanes < ty.lanes {
                parts.push(self.shallowly(|g| g.value(ty.with_lanes(lanes))));
                left -= lanes;
            }
        }
        Some(format!("(({ty})({}))", parts.join(", ")))
    }

    pub(super) fn shuffle(&mut self, ty: Type) -> Option<String> {
        let lanes = self.vector_width()?;
        if ty.is_scalar() || ty.lanes == 3 || lanes == 3 || ty.lanes * lanes > 32 {
            return None;
        }
        let start = self.fill_any(&["shuffle(<A>", "shuffle2(<A>, <B>"], ty.with_lanes(lanes));
        Some(format!("{start}, {})", self.value(ty.unsigned())))
    }

    pub(super) fn lane_test(&mut self, ty: Type) -> Option<String> {
        let vector = self.any_integer().signed().with_lanes(self.any_width());
        ty.is_scalar()
            .then(|| format!("({ty}){}", self.fill_any(&["any(<A>)", "all(<A>)"], vector)))
    }

    pub(super) fn lane_assignment(&mut self) -> Option<String> {
        let (target, ty) = self.target(|ty| !ty.is_scalar())?;
        if self.one_in(3) {
            let lane = self.index(ty.lanes);
            return Some(format!("{target}[{lane}] = {};\n", self.value(ty.scalar())));
        }
        let count = self.rng.usize(1..=ty.lanes.min(4));
        let mut lanes = self.rng.choose_multiple(0..ty.lanes, count);
        self.rng.shuffle(&mut lanes);
        Some(format!("{target}{} = {};\n", selector(lanes), self.value(ty.with_lanes(count))))
    }
}
