//! Atomic operations whose outcome does not depend on the order of the work-items.

use super::Generator;
use super::memory::BARRIER;
use crate::types::Type;

/// The operations that commute, and what each leaves in memory.
const COMMUTING: [(&str, &str); 10] = [
    ("add", "old + x"),
    ("add", "old + x"),
    ("sub", "old - x"),
    ("inc", "old + 1"),
    ("dec", "old - 1"),
    ("min", "min(as_<T>(old), as_<T>(x))"),
    ("max", "max(as_<T>(old), as_<T>(x))"),
    ("and", "old & x"),
    ("or", "old | x"),
    ("xor", "old ^ x"),
];

fn function(operation: &str, ty: Type) -> String {
    format!("{}_{operation}", if ty.bits == 64 { "atom" } else { "atomic" })
}

impl Generator<'_> {
    fn atomic_type(&mut self) -> Type {
        self.scalar_where(|ty| !ty.is_float() && ty.bits >= 32).expect("every program has int")
    }

    /// Applies one commuting operation to one of a few counters.
    fn update(&mut self, counters: &str, ty: Type) -> String {
        let (operation, result) = self.pick(&COMMUTING);
        let index = match self.rng.u8(..3) {
            0 => self.uniformly(|g| g.index(8)),
            1 => self.index(8),
            _ => "0".into(),
        };
        let value = if self.one_in(3) { self.uniformly(|g| g.value(ty)) } else { self.value(ty) };
        let call = |operand: &str| match operation {
            "inc" | "dec" => format!("{}({counters} + {index})", function(operation, ty)),
            _ => format!("{}({counters} + {index}, {operand})", function(operation, ty)),
        };
        if self.one_in(2) {
            return format!("{};\n", call(&value));
        }
        // The returned values depend on the order. But each `new` is the next `old`, so this sum does not.
        let unsigned = ty.unsigned();
        let (call, result) = (call(&format!("({ty})x")), self.fill(result, ty));
        let (add, sum) = (function("add", ty), self.output(unsigned));
        format!(
            "{{\n{unsigned} x = {value}, old = {call}, new = {result};\n\
             {add}({sum}, new * new - old * old);\n}}\n"
        )
    }

    pub(super) fn global_atomic(&mut self) -> Option<String> {
        let ty = self.atomic_type();
        let counters = self.output(ty);
        self.in_kernel().then(|| self.update(&counters, ty))
    }

    /// Any operation, on an element that is the work-item's own.
    pub(super) fn unshared_atomic(&mut self) -> Option<String> {
        let ty = self.atomic_type();
        let (cells, olds) = (self.output(ty), self.output(ty));
        let (operation, operands) = self.pick(&[
            ("xchg", "<A>".to_owned()),
            ("min", "<A>".to_owned()),
            ("add", "<A>".to_owned()),
            ("cmpxchg", format!("{cells}[i] ^ (<A> & 1), <B>")),
        ]);
        self.in_kernel().then(|| {
            let operands = self.fill(&operands, ty);
            format!("{olds}[i] = {}({cells} + i, {operands});\n", function(operation, ty))
        })
    }

    pub(super) fn local_atomic(&mut self) -> Option<String> {
        if !self.is_convergent() {
            return None;
        }
        let (counters, ty) = (self.name("counters"), self.atomic_type());
        self.declare(&counters, |_| format!("local {ty} {counters}[8];\n"));
        let start = self.shallowly(|g| g.value(ty));
        let guard =
            if self.one_in(2) { format!("if ({}) ", self.condition()) } else { String::new() };
        let (update, results) = (self.update(&counters, ty), self.output(ty));
        Some(format!(
            "if (get_local_id(0) < 8) {counters}[get_local_id(0)] = {start};\n{BARRIER}\
             {guard}{update}{BARRIER}{results}[i] = {counters}[i % 8];\n{BARRIER}"
        ))
    }
}
