//! Branches, loops and jumps. A jump and its label are in one template, and a counter ends every cycle.

use super::Generator;
use super::variables::{Access, Place};
use crate::tree::{Kind, Node};
use crate::types::Type;

const MAX_NESTING: u32 = 3;

impl Generator<'_> {
    /// A few statements.
    pub(super) fn block(&mut self) -> String {
        let depth = std::mem::replace(&mut self.depth, 2);
        let count = if self.budget > 0 { self.rng.usize(1..3) } else { 1 };
        let statements = (0..count).map(|_| self.statement()).collect();
        self.depth = depth;
        self.adopt(Node::list(Kind::Block, statements))
    }

    /// Builds a statement that has others inside. Unless it is `uniform`, work-items may take different paths.
    fn compound(
        &mut self,
        uniform: bool,
        build: impl FnOnce(&mut Self) -> String,
    ) -> Option<String> {
        if self.scope.nesting == MAX_NESTING || self.budget <= 0 {
            return None;
        }
        let divergent = self.scope.divergent;
        self.scope.nesting += 1;
        self.scope.divergent |= !uniform;
        let template = build(self);
        self.scope.nesting -= 1;
        self.scope.divergent = divergent;
        Some(template)
    }

    fn wants_uniform(&mut self) -> bool {
        self.in_kernel() && self.one_in(3)
    }

    fn decide(&mut self, uniform: bool, operand: impl FnOnce(&mut Self) -> String) -> String {
        if uniform { self.uniformly(operand) } else { operand(self) }
    }

    /// A variable that only its loop assigns.
    fn counter(&mut self) -> String {
        let name = self.name("c");
        let ty = if self.one_in(2) { Type::INT } else { self.any_integer() };
        self.declare(&name, |_| format!("{ty} {name} = 0;\n"));
        self.scope.places.push(Place {
            name: name.clone(),
            ty,
            length: None,
            access: Access::ReadOnly,
        });
        name
    }

    /// A jump that some items take.
    fn exit(&mut self, uniform: bool, guard: &str, jump: &str) -> String {
        let jump = self.node(Kind::Jump, |g| match g.decide(uniform, Self::condition) {
            condition if guard.is_empty() => format!("if ({condition}) {jump};\n"),
            condition => format!("if (({condition}) && {guard}) {jump};\n"),
        });
        self.adopt(jump)
    }

    pub(super) fn branch(&mut self) -> Option<String> {
        let uniform = self.wants_uniform();
        self.compound(uniform, |g| {
            let start = format!("if ({}) {{\n{}}}", g.decide(uniform, Self::condition), g.block());
            if g.one_in(2) { format!("{start} else {{\n{}}}\n", g.block()) } else { start + "\n" }
        })
    }

    pub(super) fn switch(&mut self) -> Option<String> {
        let uniform = self.wants_uniform();
        self.compound(uniform, |g| {
            let mut labels: Vec<_> = (0..6).map(|value| format!("case {value}")).collect();
            labels.push("default".into());
            g.rng.shuffle(&mut labels);
            let mut text = format!("switch ({}) {{\n", g.decide(uniform, |g| g.index(6)));
            for label in &labels[..g.rng.usize(2..6)] {
                text +=
                    &format!("{label}:;\n{}{}", g.block(), g.pick(&["break;\n", "break;\n", ""]));
            }
            text + "}\n"
        })
    }

    pub(super) fn counted_loop(&mut self) -> Option<String> {
        let uniform = self.wants_uniform();
        self.compound(uniform, |g| {
            let limit = g.decide(uniform, |g| g.index(5));
            let counter = g.counter();
            let mut body = g.block();
            if g.one_in(2) {
                let jump = g.pick(&["break", "continue"]);
                body += &(g.exit(uniform, "", jump) + &g.block());
            }
            if g.one_in(3) {
                format!("{counter} = 0;\ndo {{\n{body}}} while ({counter}++ < {limit});\n")
            } else {
                format!("for ({counter} = 0; {counter} < {limit}; {counter}++) {{\n{body}}}\n")
            }
        })
    }

    /// A loop with a second entry, which makes it irreducible, and a second exit.
    pub(super) fn jump_across_loop(&mut self) -> Option<String> {
        self.compound(false, |g| {
            let (inside, after, counter) = (g.name("inside"), g.name("after"), g.counter());
            let enter = g.exit(false, "", &format!("goto {inside}"));
            let (limit, first, second) = (g.index(5), g.block(), g.block());
            let jump = g.pick(&[format!("goto {after}"), "break".into(), "continue".into()]);
            let (leave, skipped) = (g.exit(false, "", &jump), g.block());
            format!(
                "{counter} = 0;\n{enter}for (; {counter} < {limit}; {counter}++) {{\n\
                 {first}{inside}:;\n{second}{leave}}}\n{skipped}{after}:;\n"
            )
        })
    }

    /// Blocks that jump to each other at random.
    pub(super) fn maze(&mut self) -> Option<String> {
        self.compound(false, |g| {
            let labels: Vec<_> = (0..g.rng.usize(3..6)).map(|_| g.name("label")).collect();
            let counter = g.counter();
            let mut text = format!("{counter} = 0;\n");
            for (position, label) in labels.iter().enumerate() {
                let target = g.rng.usize(..labels.len());
                let guard =
                    if target < position { format!("{counter}++ < 5") } else { String::new() };
                let uniform = g.wants_uniform();
                text += &g.exit(uniform, &guard, &format!("goto {}", labels[target]));
                text += &format!("{label}:;\n{}", g.block());
            }
            text
        })
    }
}
