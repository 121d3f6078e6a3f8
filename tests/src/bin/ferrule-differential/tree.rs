//! A generated program, as a tree of text templates.
//!
//! Each template is well defined whatever fills its holes. So a subtree can be dropped, or replaced by another
//! of its kind, and the program stays well defined. That is all that the shrinker knows of OpenCL C.

use std::collections::HashMap;

use crate::kernel::{Parameter, words};
use crate::types::Type;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// An expression with no side effect.
    Value(Type, Reach),
    Statement,
    /// A conditional jump. It may be left out, but not moved away from its label or loop.
    Jump,
    /// Statements, any of which may be left out.
    Block,
    /// What declares a name. It is left out when nothing else uses the name.
    Declaration(String),
    /// Anything else.
    Fixed,
}

/// What an expression may read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reach {
    /// All that the kernel has.
    Item,
    /// Only what is the same in a whole work-group.
    Uniform,
    /// Only what a called function has.
    Function,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    /// Text in which `$0$`, `$1$`... stand for the children. Without one, they follow each other.
    template: Option<String>,
    pub(crate) children: Vec<Node>,
}

/// What stands for a child in a template.
pub(crate) fn hole(child: usize) -> String {
    format!("${child}$")
}

impl Node {
    /// Children that the template does not use are emptied.
    pub(crate) fn new(kind: Kind, template: String, mut children: Vec<Node>) -> Self {
        for (index, child) in children.iter_mut().enumerate() {
            if !template.split('$').skip(1).step_by(2).any(|hole| hole.parse() == Ok(index)) {
                *child = Self::list(Kind::Fixed, Vec::new());
            }
        }
        Self { kind, template: Some(template), children }
    }

    pub(crate) fn list(kind: Kind, children: Vec<Node>) -> Self {
        Self { kind, template: None, children }
    }

    pub(crate) fn text(&self) -> String {
        self.fill(Self::text)
    }

    /// The template with the types of its operands, such as `add_sat(long2, long2)`.
    pub(crate) fn outline(&self) -> String {
        self.fill(|child| match child.kind {
            Kind::Value(ty, _) => ty.to_string(),
            _ => String::new(),
        })
    }

    fn fill(&self, show: fn(&Node) -> String) -> String {
        let Some(template) = &self.template else {
            return self.children.iter().map(show).collect();
        };
        let part = |(position, part): (usize, &str)| match position % 2 {
            0 => part.to_owned(),
            _ => show(&self.children[part.parse::<usize>().expect("a hole has a number")]),
        };
        template.split('$').enumerate().map(part).collect()
    }

    /// This node and all below it, each with the children's numbers that lead to it.
    pub(crate) fn descendants(&self) -> Vec<(Vec<usize>, &Node)> {
        let mut found = vec![(Vec::new(), self)];
        for (index, child) in self.children.iter().enumerate() {
            let below = child.descendants().into_iter();
            found.extend(below.map(|(path, node)| ([&[index], &path[..]].concat(), node)));
        }
        found
    }

    pub(crate) fn at(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(self, |node, &index| &mut node.children[index])
    }

    /// Drops the declarations that nothing uses.
    pub(crate) fn prune(&mut self) {
        loop {
            let text = self.text();
            let mut uses = HashMap::new();
            words(&text).for_each(|word| *uses.entry(word).or_insert(0) += 1);
            if !self.drop_unused(&uses) {
                return;
            }
        }
    }

    fn drop_unused(&mut self, uses: &HashMap<&str, usize>) -> bool {
        let before = self.children.len();
        self.children.retain(|child| match &child.kind {
            Kind::Declaration(name) => {
                uses[name.as_str()] > words(&child.text()).filter(|word| word == name).count()
            }
            _ => true,
        });
        let mut dropped = self.children.len() < before;
        for child in &mut self.children {
            dropped |= child.drop_unused(uses);
        }
        dropped
    }

    /// The source of a whole program. The kernel's parameters are those that its text names.
    pub(crate) fn source(&self) -> String {
        let text = self.text();
        let mut parameters: Vec<_> = words(&text).filter_map(Parameter::parse).collect();
        parameters.sort_by(|a, b| a.name.cmp(&b.name));
        parameters.dedup();
        let list: Vec<_> = parameters.iter().map(Parameter::declaration).collect();
        indent(&text.replace(PARAMETERS, &list.join(", ")))
    }
}

/// What stands for the kernel's parameters in its template.
pub(crate) const PARAMETERS: &str = "PARAMETERS";

fn indent(text: &str) -> String {
    let mut depth = 0;
    let indented = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let margin = "    ".repeat(depth);
        depth += usize::from(line.ends_with('{'));
        format!("{margin}{line}\n")
    };
    text.lines().map(indented).collect()
}
