//! Lowers device-side enqueue, which Intel's code generator has dropped, to ordinary SPIR-V.
//!
//! Queues and events become numbers, each block becomes a kernel, and each built-in becomes a call
//! into `device_queue/library.cl`. That finds its memory through the *frame*: an address that the
//! runtime gives a kernel as an added, last argument, and that is passed down from there.

mod blocks;
mod built_ins;
mod captures;
mod frames;
mod handles;

use std::collections::HashMap;

use super::edit::Edit;
use super::{HEADER_WORDS, Instruction, Module, op};

const CAPABILITY_DEVICE_ENQUEUE: u32 = 19;
const CAPABILITY_SUBGROUP_DISPATCH: u32 = 58;
/// `Addresses`, `Linkage`, `Int64`, `GenericPointer` and `Int8`.
const NEEDED_CAPABILITIES: [u32; 5] = [4, 5, 11, 38, 39];
const CONTROL_DONT_INLINE: u32 = 2;
const CONTROL_OPT_NONE: u32 = 1 << 16;
const STORAGE_GLOBAL: u32 = 5;
const STORAGE_FUNCTION: u32 = 7;
const STORAGE_GENERIC: u32 = 8;

/// Why a module cannot be lowered. Its text ends the build log.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unsupported {
    #[error("error: the SPIR-V has a malformed instruction of device-side enqueue")]
    Malformed,
    #[error("error: a function that uses device-side enqueue cannot be called through a pointer")]
    FunctionPointer,
    #[error("error: an enqueued block cannot capture a sampler; declare it at program scope")]
    CapturedSampler,
}

/// An id and its type.
#[derive(Clone, Copy)]
struct Value {
    kind: u32,
    id: u32,
}

/// One module, while it is lowered.
struct Lowering<'a> {
    module: &'a Module,
    edit: Edit<'a>,
    /// Each type's opcode, and its operands after the id.
    types: HashMap<u32, (u16, &'a [u32])>,
    /// The type of each value. That of a function is its signature.
    kinds: HashMap<u32, u32>,
}

impl Module {
    /// Whether the module in `bytes` enqueues kernels. Mostly its capabilities, which come first, tell.
    pub(crate) fn announces_enqueue(bytes: &[u8]) -> bool {
        let (pairs, _) = bytes.get(4 * HEADER_WORDS..).unwrap_or_default().as_chunks::<8>();
        let pairs = pairs.iter().copied().map(u64::from_le_bytes);
        let mut capabilities = pairs.take_while(|&pair| pair as u16 == op::CAPABILITY);
        capabilities.any(|pair| is_lowered_capability(&[(pair >> 32) as u32]))
            && Self::parse(bytes).is_some_and(|module| module.enqueues_kernels())
    }

    pub(in crate::compiler) fn enqueues_kernels(&self) -> bool {
        let has = |wanted| self.find(op::CAPABILITY).any(|operands| operands == [wanted]);
        // A required sub-group size takes the second capability too.
        has(CAPABILITY_DEVICE_ENQUEUE)
            || has(CAPABILITY_SUBGROUP_DISPATCH)
                && self.instructions().any(|instruction| built_ins::needs_frame(instruction.opcode))
    }

    /// The modules of one program, lowered. They must be linked with the library.
    pub(in crate::compiler) fn without_enqueue(modules: &[Self]) -> Result<Vec<Self>, Unsupported> {
        let modules: Vec<_> =
            modules.iter().map(|module| handles::as_pointers(&optimizable(module))).collect();
        let mut blocks = 0;
        let lower = |(module, takers)| {
            let mut lowering = Lowering::new(module);
            let frames = lowering.pass_frames(&takers)?;
            let literals = lowering.literals_with_images()?;
            let numbers = lowering.make_block_kernels(&frames, &literals, &mut blocks)?;
            lowering.call_library(&frames, &literals, &numbers).ok_or(Unsupported::Malformed)?;
            lowering.hide_image_numbers();
            Ok(lowering.finish())
        };
        modules.iter().zip(frames::takers(&modules)).map(lower).collect()
    }
}

/// Undoes `-cl-opt-disable`. Only the optimizer traces a captured image to its parameter, and release
/// 26.27 miscompiles a call of unoptimized code from optimized code.
fn optimizable(module: &Module) -> Module {
    let mut edit = Edit::new(module);
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (op::FUNCTION, &[result, id, control, signature]) = (opcode, operands)
            && control & CONTROL_OPT_NONE != 0
        {
            let control = control & !(CONTROL_OPT_NONE | CONTROL_DONT_INLINE);
            edit.replace(at, opcode, &[result, id, control, signature]);
        }
    }
    edit.finish().unwrap_or_else(|| module.clone())
}

fn is_lowered_capability(operands: &[u32]) -> bool {
    matches!(operands, [CAPABILITY_DEVICE_ENQUEUE | CAPABILITY_SUBGROUP_DISPATCH])
}

impl<'a> Lowering<'a> {
    fn new(module: &'a Module) -> Self {
        let (mut types, mut kinds) = (HashMap::new(), HashMap::new());
        for Instruction { opcode, operands, .. } in module.instructions() {
            match (opcode, operands) {
                (op::TYPE_VOID..=op::TYPE_PIPE, [id, rest @ ..]) => {
                    _ = types.insert(*id, (opcode, rest))
                }
                (op::FUNCTION, &[_, id, _, signature]) => _ = kinds.insert(id, signature),
                (op::TYPE_FORWARD_POINTER, _) => {}
                (_, &[kind, id, ..]) if types.contains_key(&kind) => _ = kinds.insert(id, kind),
                _ => {}
            }
        }
        Self { module, edit: Edit::new(module), types, kinds }
    }

    fn value(&self, id: u32) -> Option<Value> {
        Some(Value { kind: *self.kinds.get(&id)?, id })
    }

    /// The storage class and the pointee of a pointer type.
    fn pointer(&self, kind: u32) -> Option<(u32, u32)> {
        match *self.types.get(&kind)? {
            (op::TYPE_POINTER, &[storage, pointee]) => Some((storage, pointee)),
            _ => None,
        }
    }

    /// The result type of a function, followed by the types of its parameters.
    fn signature(&self, function: u32) -> Option<&'a [u32]> {
        let (opcode, signature) = *self.types.get(self.kinds.get(&function)?)?;
        (opcode == op::TYPE_FUNCTION).then_some(signature)
    }

    fn integer(&mut self, bits: u32) -> u32 {
        self.edit.basic_type(op::TYPE_INT, &[bits, 0])
    }

    fn uint(&mut self, value: u32) -> Value {
        let kind = self.integer(32);
        Value { kind, id: self.edit.constant(op::CONSTANT, kind, &[value]) }
    }

    fn ulong(&mut self, value: u32) -> Value {
        let kind = self.integer(64);
        Value { kind, id: self.edit.constant(op::CONSTANT, kind, &[value, 0]) }
    }

    fn compute(&mut self, at: usize, opcode: u16, kind: u32, operands: &[u32]) -> Value {
        Value { kind, id: self.edit.compute(at, opcode, kind, operands) }
    }

    fn finish(mut self) -> Module {
        for Instruction { at, opcode, operands } in self.module.instructions() {
            if opcode == op::CAPABILITY && is_lowered_capability(operands) {
                self.edit.remove(at);
            }
        }
        for capability in NEEDED_CAPABILITIES {
            self.edit.insert(HEADER_WORDS, op::CAPABILITY, &[capability]);
        }
        self.edit.finish().unwrap_or_else(|| self.module.clone())
    }
}
