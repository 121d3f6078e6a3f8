//! Loads and stores of global and local memory. No two work-items write the same bytes.

use super::Generator;
use super::conversions::ROUNDINGS;
use super::variables::{Access, Place};
use crate::kernel::ITEMS;
use crate::tree::Reach;
use crate::types::Type;

pub(super) const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);\n";

impl Generator<'_> {
    pub(super) fn in_kernel(&self) -> bool {
        self.reach != Reach::Function
    }

    /// Whether every item of a work-group gets here, as a barrier needs.
    pub(super) fn is_convergent(&self) -> bool {
        self.in_kernel() && !self.scope.divergent
    }

    /// A number below `count` that differs for each `id` below `count`.
    fn permutation(&mut self, id: &str, count: usize) -> String {
        // No group's size is a multiple of 5.
        let scattered = format!("({id} * 5 + {}) % {count}", self.rng.usize(..count));
        self.pick(&[
            id.into(),
            id.into(),
            format!("{} - {id}", count - 1),
            format!("{id} ^ 1"),
            scattered,
        ])
    }

    pub(super) fn gather(&mut self, ty: Type) -> Option<String> {
        self.in_kernel().then(|| format!("{}[{}]", self.input(ty), self.index(ITEMS)))
    }

    pub(super) fn store(&mut self) -> Option<String> {
        let ty = self.any_type();
        self.in_kernel().then(|| {
            format!("{}[{}] = {};\n", self.output(ty), self.permutation("i", ITEMS), self.value(ty))
        })
    }

    pub(super) fn vector_load(&mut self, ty: Type) -> Option<String> {
        let from_half = ty.scalar() == Type::FLOAT && (ty.is_scalar() || self.one_in(2));
        if !self.in_kernel() || ty.is_scalar() && !from_half {
            return None;
        }
        let stored = if from_half { ty.with_bits(16) } else { ty };
        let buffer = self.input(stored);
        let pointer = format!("(global const {} *){buffer}", stored.scalar());
        let (index, lanes) = (self.index(ITEMS - 1), ty.suffix());
        let misalignment = self.rng.usize(..=ty.lanes);
        Some(match from_half {
            true if !ty.is_scalar() && self.one_in(2) => {
                format!("vloada_half{lanes}({index}, {pointer})")
            }
            true => format!("vload_half{lanes}({index}, {pointer} + {misalignment})"),
            false => format!("vload{lanes}({index}, {pointer} + {misalignment})"),
        })
    }

    pub(super) fn vector_store(&mut self) -> Option<String> {
        let ty = self.any_type();
        let to_half = ty.is_float() && ty.bits > 16 && (ty.is_scalar() || self.one_in(2));
        if !self.in_kernel() || ty.is_scalar() && !to_half {
            return None;
        }
        let stored = if to_half { ty.with_bits(16) } else { ty };
        // Packed vectors of three also fill what would be padding, which is compared in vectors of four.
        let buffer = self.output(stored.with_lanes(ty.lanes.next_power_of_two()));
        let pointer = format!("(global {} *){buffer}", stored.scalar());
        let function = match to_half {
            true => format!("vstore_half{}{}", ty.suffix(), self.pick(&ROUNDINGS)),
            false => format!("vstore{}", ty.lanes),
        };
        let (value, misalignment) = (self.value(ty), self.rng.usize(..=ty.lanes));
        Some(format!(
            "if (i < {}) {function}({value}, i, {pointer} + {misalignment});\n",
            ITEMS - 1
        ))
    }

    pub(super) fn declare_local_array(&mut self) {
        let (name, ty, length) = (self.name("shared"), self.any_type(), self.group_size);
        self.declare(&name, |g| {
            let value = g.shallowly(|g| g.value(ty));
            format!("local {ty} {name}[{length}];\n{name}[get_local_id(0)] = {value};\n{BARRIER}")
        });
        // Listed twice, it is read more often.
        let place = Place { name, ty, length: Some(length), access: Access::Shared };
        self.scope.places.extend([place.clone(), place]);
    }

    /// Any expression may read a local array, so a write has a barrier on each side.
    pub(super) fn local_write(&mut self) -> Option<String> {
        let array = self.place_where(|place| place.access == Access::Shared)?;
        let Place { name, ty, .. } = &array;
        self.is_convergent().then(|| {
            let (value, slot) =
                (self.value(*ty), self.permutation("get_local_id(0)", self.group_size));
            let read = format!("{}[i] = {};\n", self.output(*ty), self.element(&array));
            format!(
                "{{\n{ty} next = {value};\n{BARRIER}{name}[{slot}] = next;\n{BARRIER}{read}}}\n"
            )
        })
    }
}
