//! Compares a device's outcome with the reference's.

use std::fmt;

use crate::kernel::{ITEMS, Kernel, Parameter, Role};
use crate::numbers::{is_nan, literal};
use crate::types::Type;

/// A program's output buffers end to end, or why there are none.
pub(crate) type Outcome = Result<Vec<u8>, Failure>;

/// How far a program got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// The reference does not build it, or traps on it: the program is at fault.
    Reference,
    Build,
    /// A GPU fault, a hang or a crash.
    Launch,
    Result,
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) stage: Stage,
    message: String,
    /// The first buffer that differs, and the element.
    pub(crate) place: Option<(String, usize)>,
}

impl Failure {
    pub(crate) fn new(stage: Stage, message: String) -> Self {
        Self { stage, message, place: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.stage {
            Stage::Reference => "the reference fails",
            Stage::Build => "the build fails",
            Stage::Launch => "the launch fails",
            Stage::Result => "wrong result",
        };
        let lines: Vec<_> = self.message.lines().filter(|line| !line.is_empty()).take(8).collect();
        write!(formatter, "{what}: {}", lines.join("\n"))
    }
}

pub(crate) fn judge(kernel: &Kernel, expected: &Outcome, got: &Outcome) -> Option<Failure> {
    let (mut expected, mut got) = match (expected, got) {
        (Err(failure), _) => return Some(Failure { stage: Stage::Reference, ..failure.clone() }),
        (_, Err(failure)) => return Some(failure.clone()),
        (Ok(expected), Ok(got)) => (&expected[..], &got[..]),
    };
    kernel.outputs().find_map(|output| {
        let [expected, got] = [&mut expected, &mut got].map(|bytes| {
            bytes.split_off(..ITEMS * output.ty.size()).expect("a worker returns every output")
        });
        compare(output, expected, got)
    })
}

/// The bits of each lane in a buffer, without the padding of vectors of three.
fn lanes(bytes: &[u8], ty: Type) -> impl Iterator<Item = u64> {
    let lanes = bytes
        .chunks(ty.size())
        .flat_map(move |element| element.chunks(ty.lane_size()).take(ty.lanes));
    lanes.map(|lane| lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

fn compare(output: &Parameter, expected: &[u8], got: &[u8]) -> Option<Failure> {
    let Parameter { name, ty, .. } = output;
    let differ = |a: u64, b: u64| a != b && !(is_nan(a, *ty) && is_nan(b, *ty));
    let pairs = lanes(expected, *ty).zip(lanes(got, *ty)).enumerate();
    let wrong: Vec<_> = pairs.filter(|&(_, (expected, got))| differ(expected, got)).collect();
    let &(position, (expected, got)) = wrong.first()?;
    let lane = if ty.is_scalar() { String::new() } else { format!(".s{:x}", position % ty.lanes) };
    let message = format!(
        "{name}[{}]{lane} is {} ({got:#x}), expected {} ({expected:#x}); {} of {} differ",
        position / ty.lanes,
        literal(got, *ty),
        literal(expected, *ty),
        wrong.len(),
        ITEMS * ty.lanes,
    );
    Some(Failure {
        stage: Stage::Result,
        message,
        place: Some((name.clone(), position / ty.lanes)),
    })
}

/// A program's source, with its failure in a comment.
pub(crate) fn annotate(kernel: &Kernel, device: &str, failure: &Failure) -> String {
    let mut notes: Vec<_> = format!("{device}: {failure}").lines().map(String::from).collect();
    if let Some((_, item)) = failure.place {
        notes.extend(inputs_of(kernel, item));
    }
    notes.iter().fold(kernel.source.clone(), |text, note| text + "// " + note + "\n")
}

/// What each input holds for one work-item.
fn inputs_of(kernel: &Kernel, item: usize) -> Vec<String> {
    let show = |parameter: &Parameter| {
        let Parameter { name, ty, role } = parameter;
        let (item, index) =
            if *role == Role::Value { (0, String::new()) } else { (item, format!("[{item}]")) };
        let contents = parameter.contents();
        let values = lanes(&contents, *ty).skip(item * ty.lanes).take(ty.lanes);
        format!(
            "{name}{index} = {}",
            values.map(|bits| literal(bits, *ty)).collect::<Vec<_>>().join(", ")
        )
    };
    kernel.parameters.iter().filter(|parameter| parameter.role != Role::Output).map(show).collect()
}
