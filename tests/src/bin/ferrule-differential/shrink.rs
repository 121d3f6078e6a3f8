//! Cuts a failing program down to a few lines that fail in the same way.
//!
//! Starting the compiler costs more than a small kernel does. So each round builds many candidates at once, the
//! shortest first, and goes on from the first that still fails.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::kernel::{Kernel, words};
use crate::numbers::{from_f64, splat};
use crate::tree::{Kind, Node, Reach, hole};
use crate::verdict::Failure;

/// The source in one round, in bytes.
const ROUND_SIZE: usize = 12_000;
/// Where the kernel's statements are in a program.
const BODY: [usize; 1] = [2];

/// A program with one node replaced.
struct Candidate {
    program: Node,
    source: String,
    /// The old node and the new. A change that lost the failure once is not tried again.
    change: (String, String),
    /// Whether it changes an expression. Those are many, and cheaper to try once statements have gone.
    is_fine: bool,
}

/// Builds kernels together, and says how each fails.
pub(crate) trait Test: Fn(&[&Kernel]) -> Result<Vec<Option<Failure>>> {}
impl<F: Fn(&[&Kernel]) -> Result<Vec<Option<Failure>>>> Test for F {}

/// The others of its batch without which a kernel does not fail. One kernel can change how all are compiled.
pub(crate) fn needed_neighbours<'a>(
    kernel: &Kernel,
    mut others: &'a [&'a Kernel],
    test: impl Test,
) -> Result<&'a [&'a Kernel]> {
    let fails_beside =
        |others: &[&Kernel]| anyhow::Ok(test(&[&[kernel], others].concat())?[0].is_some());
    if fails_beside(&[])? {
        return Ok(&[]);
    }
    while others.len() > 1 {
        others = match others.split_at(others.len() / 2) {
            (first, _) if fails_beside(first)? => first,
            (_, second) if fails_beside(second)? => second,
            _ => break,
        };
    }
    Ok(others)
}

pub(crate) fn shrink(
    mut program: Node,
    mut failure: Failure,
    time_limit: Duration,
    test: impl Test,
) -> Result<(Node, Failure)> {
    let start = Instant::now();
    let mut rejected = HashSet::new();
    let mut queue = candidates(&program, &failure, &rejected);
    while !queue.is_empty() && start.elapsed() < time_limit {
        let mut size = 0;
        let fitting = queue.iter().take_while(|candidate| {
            size += candidate.source.len();
            size < ROUND_SIZE
        });
        let round: Vec<_> = queue.drain(..fitting.count().max(1)).collect();
        let kernels = round.iter().map(|c| Kernel::parse(&c.source)).collect::<Result<Vec<_>>>()?;
        let alike = |found: Option<Failure>| found.filter(|found| found.stage == failure.stage);
        let verdicts = test(&Vec::from_iter(&kernels))?;
        let mut best = None;
        for ((candidate, kernel), verdict) in round.into_iter().zip(&kernels).zip(verdicts) {
            let mut found = alike(verdict);
            if found.is_some() && best.is_none() && kernels.len() > 1 {
                // It must not owe its failure to the other candidates.
                found = alike(test(&[kernel])?.remove(0));
            }
            match found {
                Some(found) => _ = best.get_or_insert((candidate.program, found)),
                None => _ = rejected.insert(candidate.change),
            }
        }
        if let Some(smaller) = best {
            (program, failure) = smaller;
            queue = candidates(&program, &failure, &rejected);
        }
    }
    Ok((program, failure))
}

/// The shorter programs to try, in order.
fn candidates(
    program: &Node,
    failure: &Failure,
    rejected: &HashSet<(String, String)>,
) -> Vec<Candidate> {
    let length = program.text().len();
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for (path, node) in program.descendants() {
        let is_value = matches!(node.kind, Kind::Value(..));
        let mut options: Vec<_> =
            replacements(node).into_iter().map(|new| (new, is_value)).collect();
        if path == BODY {
            options.extend(focus(node, failure).into_iter().map(|new| (new, false)));
            options.extend(probes(program).into_iter().map(|new| (new, true)));
        }
        for (replacement, is_fine) in options {
            let change = change_of(node, &replacement);
            if rejected.contains(&change) {
                continue;
            }
            let mut program = program.clone();
            *program.at(&path) = replacement;
            program.prune();
            let source = program.source();
            let has_output = source.contains("*out");
            if program.text().len() < length && has_output && seen.insert(source.clone()) {
                found.push(Candidate { program, source, change, is_fine });
            }
        }
    }
    found.sort_by_key(|candidate| (candidate.is_fine, candidate.source.len()));
    found
}

/// Names a change by the lines that go and come, so that it keeps its name while other lines go.
fn change_of(old: &Node, new: &Node) -> (String, String) {
    let (old, new) = (old.text(), new.text());
    let only_in = |text: &str, other: &str| {
        text.lines().filter(|line| !other.lines().any(|kept| kept == *line)).collect()
    };
    // One statement in place of many is the same attempt, whatever the many were.
    if new.lines().count() == 1 && old.lines().count() > 2 {
        return (String::new(), new);
    }
    (only_in(&old, &new), only_in(&new, &old))
}

fn replacements(node: &Node) -> Vec<Node> {
    let below = node.descendants().into_iter().skip(1).map(|(_, node)| node);
    let leaf = |text| Node::new(node.kind.clone(), text, Vec::new());
    match node.kind {
        Kind::Value(ty, reach) => {
            let mut options: Vec<_> = below
                .filter(|other| matches!(other.kind, Kind::Value(t, _) if t == ty))
                .cloned()
                .collect();
            options.push(leaf(splat(if ty.is_float() { from_f64(1.0, ty) } else { 1 }, ty)));
            // The input is chosen by the text, so that two operands seldom become the same.
            let input = 4 + node.text().len() % 6;
            match reach {
                Reach::Item => options.push(leaf(format!("in{input}_{ty}[i]"))),
                Reach::Uniform => options.push(leaf(format!("in{input}_{ty}[get_group_id(0)]"))),
                Reach::Function => {}
            }
            options
        }
        Kind::Statement => below.filter(|other| other.kind == Kind::Block).cloned().collect(),
        Kind::Jump => vec![leaf(String::new())],
        Kind::Block => shorter_blocks(node),
        Kind::Declaration(_) | Kind::Fixed => Vec::new(),
    }
}

/// The block without one statement, or without a run of 2, 4, 8...
fn shorter_blocks(block: &Node) -> Vec<Node> {
    let count = block.children.len();
    let runs = (0..).map(|power| 1 << power).take_while(|&run| run <= count);
    let ranges =
        runs.flat_map(|run| (0..count).step_by(run).map(move |at| at..count.min(at + run)));
    let without = |range| {
        let mut block = block.clone();
        block.children.drain(range);
        block
    };
    ranges.map(without).collect()
}

/// The body with only the statement that writes the wrong buffer, and with those before it that write no other.
fn focus(body: &Node, failure: &Failure) -> Vec<Node> {
    let Some((buffer, _)) = &failure.place else { return Vec::new() };
    let is_culprit = |statement: &Node| words(&statement.text()).any(|word| word == buffer);
    let Some(culprit) = body.children.iter().position(is_culprit) else { return Vec::new() };
    let (before, last) = (&body.children[..culprit], &body.children[culprit]);
    let assigning = before.iter().filter(|statement| !statement.text().starts_with("out"));
    [vec![last.clone()], assigning.chain([last]).cloned().collect()]
        .map(|statements| Node::list(Kind::Block, statements))
        .into()
}

/// Bodies that only store one of the kernel's operations.
fn probes(program: &Node) -> Vec<Node> {
    let probe = |(_, node): (_, &Node)| match node.kind {
        Kind::Value(ty, Reach::Item | Reach::Uniform) if !node.children.is_empty() => {
            let template = format!("out0_{ty}[i] = {};\n", hole(0));
            Some(Node::list(
                Kind::Block,
                vec![Node::new(Kind::Statement, template, vec![node.clone()])],
            ))
        }
        _ => None,
    };
    program.descendants().into_iter().filter_map(probe).collect()
}
