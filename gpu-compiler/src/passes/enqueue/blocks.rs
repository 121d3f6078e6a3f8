//! Makes a kernel of each block that is enqueued or asked about.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{Decoration, ExecutionModel, Op};

use super::built_ins::{Block, block_of};
use super::captures::{Literal, Literals};
use super::frames::Frames;
use super::{Lowering, STORAGE_FUNCTION, STORAGE_GENERIC, STORAGE_GLOBAL, malformed};
use crate::Error;
use crate::contract::{BLOCK_PREFIX, FRAME_PARAMETER, LITERAL_OFFSET};
use crate::module::{EntryPoint, Instruction, words_of};

/// The number of each block in its program, by the id of the function that runs it.
pub(super) type Numbers = HashMap<u32, u32>;

impl Lowering<'_> {
    /// Numbers this module's blocks from `count` on, and adds them to it.
    pub(super) fn make_block_kernels(
        &mut self,
        frames: &Frames,
        literals: &Literals,
        count: &mut u32,
    ) -> Result<Numbers, Error> {
        let blocks = self.module.instructions().filter_map(block_of);
        let blocks: BTreeMap<_, _> = blocks.map(|block| (block.function, block)).collect();
        let (mut numbers, mut kernels) = (Numbers::new(), HashMap::new());
        for (function, block) in blocks {
            let kernel = self.make_kernel(
                block,
                literals.get(&block.literal),
                frames.contains_key(&function),
            );
            let (kernel, name) = (kernel.ok_or_else(malformed)?, format!("{BLOCK_PREFIX}{count}"));
            self.edit.add_entry_point(
                &[&[ExecutionModel::Kernel as u32, kernel], &words_of(&name)[..]].concat(),
            );
            kernels.insert(function, kernel);
            numbers.insert(function, *count);
            *count += 1;
        }
        self.remove_old_kernels(&kernels);
        Ok(numbers)
    }

    /// The kernel takes the block's `local` pointers, its images, and a frame that is followed by its literal.
    fn make_kernel(
        &mut self,
        block: Block,
        with_images: Option<&Literal>,
        takes_frame: bool,
    ) -> Option<u32> {
        let &[void, literal_kind, ref locals @ ..] = self.signature(block.function)? else {
            return None;
        };
        let (STORAGE_GENERIC, byte) = self.module.pointer(literal_kind)? else { return None };
        let (end, ulong) = (self.module.end(), self.integer(64));
        let images =
            with_images.iter().flat_map(|literal| literal.images.values()).map(|image| image.kind);
        let kinds: Vec<_> = locals.iter().copied().chain(images).chain([ulong]).collect();
        let signature = self.edit.basic_type(Op::TypeFunction, &[&[void], &kinds[..]].concat());
        let kernel = self.edit.compute(end, Op::Function, void, &[0, signature]);
        let parameter = |&kind: &u32| self.edit.compute(end, Op::FunctionParameter, kind, &[]);
        let parameters: Vec<_> = kinds.iter().map(parameter).collect();
        let (&frame, others) = parameters.split_last()?;
        others.iter().for_each(|&id| self.edit.name(id, &format!("parameter{id}")));
        self.edit.name(frame, FRAME_PARAMETER);
        let (label, (locals, images)) = (self.edit.new_id(), others.split_at(locals.len()));
        self.edit.insert(end, Op::Label, &[label]);

        let copy = with_images.map(|literal| {
            (literal, self.edit.compute(end, Op::Variable, literal.kind, &[STORAGE_FUNCTION]))
        });
        let offset = self.ulong(LITERAL_OFFSET as u32);
        let address = self.edit.compute(end, Op::IAdd, ulong, &[frame, offset.id]);
        let global = self.edit.basic_type(Op::TypePointer, &[STORAGE_GLOBAL, byte]);
        let mut bytes = self.edit.compute(end, Op::ConvertUToPtr, global, &[address]);
        if let Some((literal, copy)) = copy {
            let private = self.edit.basic_type(Op::TypePointer, &[STORAGE_FUNCTION, byte]);
            let original = std::mem::replace(
                &mut bytes,
                self.edit.compute(end, Op::Bitcast, private, &[copy]),
            );
            let size = self.edit.compute(end, Op::UConvert, ulong, &[block.literal_size]);
            self.edit.insert(end, Op::CopyMemorySized, &[bytes, original, size]);
            for ((&index, captured), &image) in literal.images.iter().zip(images) {
                let kind =
                    self.edit.basic_type(Op::TypePointer, &[STORAGE_FUNCTION, captured.kind]);
                let zero = self.uint(0).id;
                let member =
                    self.edit.compute(end, Op::InBoundsPtrAccessChain, kind, &[copy, zero, index]);
                self.edit.insert(end, Op::Store, &[member, image]);
            }
        }
        let literal = self.edit.compute(end, Op::PtrCastToGeneric, literal_kind, &[bytes]);
        let call =
            [&[block.function, literal], locals, takes_frame.then_some(frame).as_slice()].concat();
        self.edit.compute(end, Op::FunctionCall, void, &call);
        self.edit.insert(end, Op::Return, &[]);
        self.edit.insert(end, Op::FunctionEnd, &[]);
        Some(kernel)
    }

    /// The front end makes kernels of blocks too, which the host cannot launch, and whose names are
    /// not unique in a program. The new ones inherit their execution modes.
    fn remove_old_kernels(&mut self, kernels: &HashMap<u32, u32>) {
        let exports: HashMap<_, _> =
            self.module.linkages().map(|(id, name, _)| (name, id)).collect();
        let (mut successors, mut hidden) = (HashMap::new(), HashSet::new());
        for EntryPoint { at, function, name } in self.module.entry_points() {
            let first =
                self.signature(function).and_then(|kinds| self.module.pointer(*kinds.get(1)?));
            if first.is_some_and(|(storage, _)| storage == STORAGE_GENERIC) {
                // An entry point may only call the function of its name.
                let block = exports.get(&name).copied().unwrap_or(function);
                self.edit.remove(at);
                successors.insert(function, kernels.get(&block));
                hidden.insert(block);
            }
        }
        for Instruction { at, opcode, operands } in self.module.instructions() {
            match (opcode, operands) {
                (Op::ExecutionMode, [function, mode @ ..]) => match successors.get(function) {
                    Some(Some(kernel)) => {
                        self.edit.replace(at, opcode, &[&[**kernel], mode].concat())
                    }
                    Some(None) => self.edit.remove(at),
                    None => {}
                },
                (Op::Decorate, [id, decoration, ..])
                    if *decoration == Decoration::LinkageAttributes as u32
                        && hidden.contains(id) =>
                {
                    self.edit.remove(at)
                }
                _ => {}
            }
        }
    }
}
