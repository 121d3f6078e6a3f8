//! Structures, and functions that take values, structures and pointers.

use std::mem;

use super::variables::{Access, Place, Scope};
use super::{Feature, Generator};
use crate::tree::{Kind, Node, Reach};
use crate::types::Type;

/// The program's one structure type.
const STRUCTURE: &str = "k_record";

impl Generator<'_> {
    /// Declares the structure type, and two variables of it.
    pub(super) fn declare_structures(&mut self) {
        let mut text = String::new();
        for index in 0..self.rng.usize(2..5) {
            let (name, ty) = (format!("m{index}"), self.any_type());
            let length = (ty.lanes < 4 && self.one_in(3)).then(|| self.rng.usize(2..5));
            text += &format!("{ty} {name}{}; ", length.map_or(String::new(), |n| format!("[{n}]")));
            self.members.push(Place { name, ty, length, access: Access::Writable });
        }
        let packed = self.pick(&["", "", "__attribute__((packed)) "]);
        let text = format!("typedef struct {packed}{{ {text}}} {STRUCTURE};\n");
        self.globals.push(Node::new(Kind::Declaration(STRUCTURE.into()), text, Vec::new()));
        for _ in 0..2 {
            let name = self.name("s");
            self.declare(&name, |g| format!("{STRUCTURE} {name} = {};\n", g.initialiser()));
            self.add_structure(name);
        }
    }

    fn initialiser(&mut self) -> String {
        let members = self.members.clone();
        let member = |member: &Place| {
            let count = member.length.unwrap_or(1);
            let values =
                (0..count).map(|_| self.leaf_value(member.ty)).collect::<Vec<_>>().join(", ");
            if member.length.is_some() { format!("{{{values}}}") } else { values }
        };
        format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
    }

    fn add_structure(&mut self, name: String) {
        let place =
            |member: &Place| Place { name: format!("{name}.{}", member.name), ..member.clone() };
        self.scope.places.extend(self.members.iter().map(place));
        self.scope.structures.push(name);
    }

    fn any_structure(&mut self) -> Option<String> {
        self.rng.choice(&self.scope.structures).cloned()
    }

    pub(super) fn structure_copy(&mut self) -> Option<String> {
        let (target, source) = (self.any_structure()?, self.any_structure()?);
        Some(if target == source {
            format!("if ({}) {target} = ({STRUCTURE}){};\n", self.condition(), self.initialiser())
        } else {
            format!("{target} = ({}) ? {source} : {target};\n", self.condition())
        })
    }

    /// Defines a new function and calls it. It changes nothing of its caller's but what `pointer` names.
    fn define_and_call(&mut self, result: Type, pointer: Option<(String, Type)>) -> String {
        let mut scope = Scope { result: Some(result), nesting: 1, ..Scope::default() };
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let mut add = |name, ty| {
            scope.places.push(Place { name, ty, length: None, access: Access::Writable })
        };
        for ty in [result, self.any_type()] {
            let name = self.name("p");
            parameters.push(format!("{ty} {name}"));
            arguments.push(self.shallowly(|g| g.value(ty)));
            add(name, ty);
        }
        if let Some((target, ty)) = pointer {
            let name = self.name("p");
            parameters.push(format!("{ty} *{name}"));
            arguments.push(format!("&{target}"));
            add(format!("(*{name})"), ty);
        }
        let structure = self.any_structure();
        let caller = (mem::replace(&mut self.scope, scope), self.reach, self.depth);
        if let Some(structure) = structure {
            let name = self.name("s");
            parameters.push(format!("{STRUCTURE} {name}"));
            arguments.push(structure);
            self.add_structure(name);
        }
        (self.reach, self.depth) = (Reach::Function, 2);
        let name = self.define(result, &parameters.join(", "));
        (self.scope, self.reach, self.depth) = caller;
        format!("{name}({})", arguments.join(", "))
    }

    fn define(&mut self, result: Type, parameters: &str) -> String {
        let name = self.name("k_function");
        let attribute = self.pick(&["", "__attribute__((noinline)) "]);
        self.budget -= 4;
        let function = self.node(Kind::Declaration(name.clone()), |g| {
            if g.has(Feature::Arrays) {
                g.declare_array();
            }
            let (body, value) = (g.block(), g.value(result));
            let declarations = Node::list(Kind::Fixed, mem::take(&mut g.scope.declarations));
            let declarations = g.adopt(declarations);
            format!("{attribute}{result} {name}({parameters}) {{\n{declarations}{body}return {value};\n}}\n")
        });
        self.globals.push(function);
        name
    }

    /// A function may read the work-item's number, so its result is never uniform.
    pub(super) fn call(&mut self, ty: Type) -> Option<String> {
        (self.reach != Reach::Uniform && self.budget > 0).then(|| self.define_and_call(ty, None))
    }

    pub(super) fn call_with_pointer(&mut self) -> Option<String> {
        // A member of a packed structure is too loosely aligned for a pointer.
        let place = self
            .place_where(|place| place.access == Access::Writable && !place.name.contains('.'))?;
        let (result, target) = (self.any_type(), self.element(&place));
        (self.in_kernel() && self.budget > 0).then(|| {
            let call = self.define_and_call(result, Some((target, place.ty)));
            format!("{}[i] = {call};\n", self.output(result))
        })
    }

    pub(super) fn early_return(&mut self) -> Option<String> {
        let result = self.scope.result?;
        Some(format!("if ({}) return {};\n", self.condition(), self.value(result)))
    }
}
