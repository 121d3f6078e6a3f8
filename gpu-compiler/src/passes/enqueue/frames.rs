//! Passes the frame from each kernel down to the functions that need it.

use std::collections::{HashMap, HashSet};

use spirv::Op;

use super::{Lowering, Value, built_ins, malformed};
use crate::Error;
use crate::contract::FRAME_PARAMETER;
use crate::module::{Instruction, Module, text_of, words_of};

/// The strings in which the front end lists a kernel's parameters, and what they say of the frame.
const DECLARATIONS: [(&str, &str); 2] =
    [("kernel_arg_type.", "ulong,"), ("kernel_arg_type_qual.", ",")];

const FUNCTION_POINTER: &str =
    "a function that uses device-side enqueue cannot be called through a pointer";

/// The added parameter of each function that takes one.
pub(super) type Frames = HashMap<u32, Value>;

/// A function, in all the modules of a program.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Function {
    Linked(String),
    Internal { module: usize, id: u32 },
}

/// For each module, the functions that use a built-in, or call one that does, however indirectly.
pub(super) fn takers(modules: &[Module]) -> Vec<HashSet<u32>> {
    let names: Vec<HashMap<_, _>> = modules
        .iter()
        .map(|module| module.linkages().map(|(id, name, _)| (id, name)).collect())
        .collect();
    let function = |module: usize, id| match names[module].get(&id) {
        Some(name) => Function::Linked(name.clone()),
        None => Function::Internal { module, id },
    };
    let (mut callers, mut pending) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for (index, module) in modules.iter().enumerate() {
        let mut current = 0;
        for Instruction { opcode, operands, .. } in module.instructions() {
            match (opcode, operands) {
                (Op::Function, &[_, id, ..]) => current = id,
                (Op::FunctionCall, &[_, _, callee, ..]) => callers
                    .entry(function(index, callee))
                    .or_default()
                    .push(function(index, current)),
                _ if built_ins::needs_frame(opcode) => pending.push(function(index, current)),
                _ => {}
            }
        }
    }
    let mut takers = HashSet::new();
    while let Some(taker) = pending.pop() {
        pending.extend(callers.remove(&taker).unwrap_or_default());
        takers.insert(taker);
    }
    let in_module = |(index, module): (usize, &Module)| {
        let ids = module.find(Op::Function).filter_map(|operands| operands.get(1).copied());
        ids.filter(|&id| takers.contains(&function(index, id))).collect()
    };
    modules.iter().enumerate().map(in_module).collect()
}

impl Lowering<'_> {
    /// Adds the parameter to `takers`, and the argument to the calls of them.
    pub(super) fn pass_frames(&mut self, takers: &HashSet<u32>) -> Result<Frames, Error> {
        let (mut frames, mut frame, mut undeclared) = (Frames::new(), None, None);
        for Instruction { at, opcode, operands } in self.module.instructions() {
            match (opcode, operands) {
                (Op::Function, &[result, id, control, _]) if takers.contains(&id) => {
                    let added = Value { kind: self.integer(64), id: self.edit.new_id() };
                    let old = self.signature(id).ok_or_else(malformed)?;
                    let new =
                        self.edit.basic_type(Op::TypeFunction, &[old, &[added.kind]].concat());
                    self.edit.replace(at, opcode, &[result, id, control, new]);
                    self.edit.name(added.id, FRAME_PARAMETER);
                    frames.insert(id, added);
                    (frame, undeclared) = (Some(added), Some(added));
                }
                (Op::Function, _) => frame = None,
                (Op::Label | Op::FunctionEnd, _) => {
                    if let Some(Value { kind, id }) = undeclared.take() {
                        self.edit.insert(at, Op::FunctionParameter, &[kind, id]);
                    }
                }
                (Op::FunctionCall, [_, _, callee, ..]) if takers.contains(callee) => {
                    let frame = frame.ok_or_else(malformed)?;
                    self.edit.replace(at, opcode, &[operands, &[frame.id]].concat());
                }
                (Op::ConstantFunctionPointerINTEL, [_, _, target]) if takers.contains(target) => {
                    return Err(Error::Unsupported(FUNCTION_POINTER.into()));
                }
                _ => {}
            }
        }
        self.declare_frames(takers);
        Ok(frames)
    }

    fn declare_frames(&mut self, takers: &HashSet<u32>) {
        let kernels: HashSet<_> = self
            .module
            .entry_points()
            .filter(|entry| takers.contains(&entry.function))
            .map(|entry| entry.name)
            .collect();
        for Instruction { at, opcode, operands } in self.module.instructions() {
            let (Op::String, [id, text @ ..]) = (opcode, operands) else { continue };
            let text = text_of(text);
            for (opening, addition) in DECLARATIONS {
                let kernel = text.strip_prefix(opening).and_then(|rest| rest.split_once('.'));
                if kernel.is_some_and(|(name, _)| kernels.contains(name)) {
                    let longer = words_of(&format!("{text}{addition}"));
                    self.edit.replace(at, opcode, &[&[*id], &longer[..]].concat());
                }
            }
        }
    }
}
