//! Variables, arrays and constants, and the expressions and statements that name them.

use super::{Feature, Generator};
use crate::kernel::ITEMS;
use crate::numbers::{self, literal, splat};
use crate::tree::{Kind, Node, Reach};
use crate::types::Type;

/// A variable, an array or a structure's member.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) name: String,
    pub(super) ty: Type,
    /// The elements, if it is an array.
    pub(super) length: Option<usize>,
    pub(super) access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Any statement may assign it.
    Writable,
    ReadOnly,
    /// Read-only, and the same in a whole work-group.
    Uniform,
    /// Read-only, never negative, and below this limit.
    Index(usize),
    /// In local memory, and written only between barriers.
    Shared,
}

/// What the kernel or one function has declared. All declarations precede its statements, so no jump skips one.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) declarations: Vec<Node>,
    pub(super) places: Vec<Place>,
    /// The variables of the program's structure type.
    pub(super) structures: Vec<String>,
    /// The type that a function returns. The kernel has none.
    pub(super) result: Option<Type>,
    /// Statements around the one being built.
    pub(super) nesting: u32,
    /// Whether only some items of a work-group may get here.
    pub(super) divergent: bool,
}

impl Generator<'_> {
    pub(super) fn declare(&mut self, name: &str, declaration: impl FnOnce(&mut Self) -> String) {
        let node = self.node(Kind::Declaration(name.into()), declaration);
        self.scope.declarations.push(node);
    }

    pub(super) fn declare_variables(&mut self) {
        for _ in 0..self.rng.u8(..3) {
            self.declare_index();
        }
        if !self.one_in(3) {
            let ty = self.any_type();
            self.declare_variable(ty, Access::Uniform);
        }
        for _ in 0..3 {
            let ty = self.any_type();
            self.declare_variable(ty, Access::Writable);
        }
        if self.has(Feature::Arrays) {
            self.declare_array();
            self.declare_table();
        }
        if self.has(Feature::Structures) {
            self.declare_structures();
        }
        if self.has(Feature::LocalMemory) {
            self.declare_local_array();
        }
    }

    pub(super) fn declare_variable(&mut self, ty: Type, access: Access) {
        let name = self.name("v");
        self.declare(&name, |g| {
            let value = |g: &mut Self| g.shallowly(|g| g.value(ty));
            let value = if access == Access::Uniform { g.uniformly(value) } else { value(g) };
            format!("{ty} {name} = {value};\n")
        });
        self.scope.places.push(Place { name, ty, length: None, access });
    }

    /// A small remainder, which serves both as an index and in arithmetic.
    fn declare_index(&mut self) {
        let (name, ty, limit) = (self.name("n"), self.any_integer(), self.rng.usize(2..13));
        self.declare(&name, |g| {
            let dividend = if g.one_in(2) { g.item_number(ty) } else { g.value(ty) };
            format!("{ty} {name} = ({}){dividend} % {limit};\n", ty.unsigned())
        });
        self.scope.places.push(Place { name, ty, length: None, access: Access::Index(limit) });
    }

    pub(super) fn declare_array(&mut self) {
        let (name, ty) = (self.name("a"), self.any_type());
        let length = self.rng.usize(2..=(24 / ty.lanes).max(2));
        self.declare(&name, |g| {
            let elements: Vec<_> = (0..length).map(|_| g.leaf_value(ty)).collect();
            format!("{ty} {name}[{length}] = {{{}}};\n", elements.join(", "))
        });
        self.scope.places.push(Place { name, ty, length: Some(length), access: Access::Writable });
    }

    fn declare_table(&mut self) {
        let (name, ty, length) = (self.name("k_table"), self.any_scalar(), self.rng.usize(2..13));
        let elements: Vec<_> = (0..length).map(|_| self.constant(ty)).collect();
        let text = format!("constant {ty} {name}[] = {{{}}};\n", elements.join(", "));
        self.globals.push(Node::new(Kind::Declaration(name.clone()), text, Vec::new()));
        self.scope.places.push(Place { name, ty, length: Some(length), access: Access::Uniform });
    }

    pub(super) fn constant(&mut self, ty: Type) -> String {
        if ty.is_scalar() || self.one_in(2) {
            return splat(numbers::random(&mut self.rng, ty), ty);
        }
        let lanes: Vec<_> = (0..ty.lanes).map(|_| self.constant(ty.scalar())).collect();
        format!("(({ty})({}))", lanes.join(", "))
    }

    fn item_number(&mut self, ty: Type) -> String {
        let function = match self.reach {
            Reach::Uniform => self.pick(&["get_group_id", "get_local_size"]),
            _ => self.pick(&["get_local_id", "get_global_id"]),
        };
        format!("({ty}){function}(0)")
    }

    pub(super) fn input(&mut self, ty: Type) -> String {
        format!("in{}_{ty}", self.rng.u8(..4))
    }

    /// A buffer that no other statement writes.
    pub(super) fn output(&mut self, ty: Type) -> String {
        format!("{}_{ty}", self.name("out"))
    }

    /// An operand with no operation.
    pub(super) fn leaf_value(&mut self, ty: Type) -> String {
        let node = self.node(Kind::Value(ty, self.reach), |g| g.leaf(ty));
        self.adopt(node)
    }

    pub(super) fn leaf(&mut self, ty: Type) -> String {
        let in_function = self.reach == Reach::Function;
        if (in_function || self.one_in(2))
            && !self.one_in(8)
            && let Some(variable) = self.read(ty)
        {
            return variable;
        }
        match self.rng.u8(..12) {
            0 if ty.is_scalar() => self.item_number(ty),
            _ if in_function => self.constant(ty),
            0..3 => self.constant(ty),
            3 => format!("arg{}_{ty}", self.rng.u8(..3)),
            4 => format!("{}[get_group_id(0)]", self.input(ty)),
            _ if self.reach == Reach::Uniform => {
                format!("{}[{}]", self.input(ty), self.rng.usize(..ITEMS))
            }
            _ => format!("{}[i]", self.input(ty)),
        }
    }

    /// A variable of this type, or a scalar one cast to it.
    fn read(&mut self, ty: Type) -> Option<String> {
        let uniform = self.reach == Reach::Uniform;
        let may_cast = self.one_in(2);
        let castable = |from: Type| may_cast && from.is_scalar() && !from.is_float();
        let place = self.place_where(|place| {
            (place.ty == ty || castable(place.ty)) && (!uniform || place.access == Access::Uniform)
        })?;
        let element = self.element(&place);
        Some(match ty.lanes {
            _ if place.ty == ty => element,
            1 => format!("({ty}){element}"),
            _ => format!("(({ty})(({}){element}))", ty.scalar()),
        })
    }

    pub(super) fn place_where(&mut self, test: impl Fn(&Place) -> bool) -> Option<Place> {
        let places: Vec<_> = self.scope.places.iter().filter(|place| test(place)).collect();
        self.rng.choice(places).cloned()
    }

    /// A variable's name, or an element of an array.
    pub(super) fn element(&mut self, place: &Place) -> String {
        match place.length {
            Some(length) => format!("{}[{}]", place.name, self.index(length)),
            None => place.name.clone(),
        }
    }

    /// An integer expression from 0 to `length - 1`.
    pub(super) fn index(&mut self, length: usize) -> String {
        let fits = |place: &Place| matches!(place.access, Access::Index(limit) if limit <= length);
        if self.reach != Reach::Uniform
            && self.one_in(2)
            && let Some(Place { name, ty, access: Access::Index(limit), .. }) =
                self.place_where(fits)
        {
            let offset = self.rng.usize(..=length - limit);
            let last = length - 1;
            let narrow_sum = format!("({})({name} + {offset})", ty.unsigned());
            return self.pick(&[narrow_sum, format!("({last} - {name})"), name]);
        }
        if self.one_in(5) {
            return self.rng.usize(..length).to_string();
        }
        let ty = self.any_integer().unsigned();
        let value = self.shallowly(|g| g.value(ty));
        match self.rng.u8(..4) {
            0 => format!("({value} & {})", (1 << length.ilog2()) - 1),
            1 => format!("min({value}, {})", literal(length as u64 - 1, ty)),
            _ => format!("({value} % {length})"),
        }
    }

    /// Somewhere to assign, and its type.
    pub(super) fn target(&mut self, test: impl Fn(Type) -> bool) -> Option<(String, Type)> {
        let place = self.place_where(|place| place.access == Access::Writable && test(place.ty))?;
        Some((self.element(&place), place.ty))
    }

    /// Most assignments keep a trace of the old value, so that no earlier statement goes unchecked.
    pub(super) fn assignment(&mut self) -> Option<String> {
        let (target, ty) = self.target(|_| true)?;
        let operator = match ty {
            _ if ty.is_float() => self.pick(&["=", "+=", "-="]),
            _ if ty.is_signed() => self.pick(&["=", "^=", "^=", "^="]),
            _ => self.pick(&["=", "^=", "+=", "-="]),
        };
        Some(format!("{target} {operator} {};\n", self.value(ty)))
    }

    /// Ends the kernel with a store of everything that it may have assigned.
    pub(super) fn final_stores(&mut self) -> Vec<Node> {
        let mut places = self.scope.places.clone();
        places.retain(|place| place.access == Access::Writable);
        let store = |place: &Place| {
            self.node(Kind::Statement, |g| {
                let index = place.length.map(|length| format!("[i % {length}]"));
                format!(
                    "{}[i] = {}{};\n",
                    g.output(place.ty),
                    place.name,
                    index.unwrap_or_default()
                )
            })
        };
        places.iter().map(store).collect()
    }
}
