//! Lowers device-side enqueue, which Intel's code generator has dropped, to ordinary SPIR-V.
//!
//! Queues and events become numbers, each block becomes a kernel, and each built-in becomes a call
//! into `library.cl`. That finds its memory through the *frame*: an address that the
//! runtime gives a kernel as an added, last argument, and that is passed down from there.

mod blocks;
mod built_ins;
mod captures;
mod frames;

use spirv::{Capability, FunctionControl, Op, StorageClass};

use super::handles;
use crate::Error;
use crate::contract::QUEUE_PREFIX;
use crate::module::{Edit, HEADER_WORDS, Instruction, Module};

const NEEDED_CAPABILITIES: [Capability; 3] =
    [Capability::Addresses, Capability::Linkage, Capability::GenericPointer];
const STORAGE_GLOBAL: u32 = StorageClass::CrossWorkgroup as u32;
const STORAGE_FUNCTION: u32 = StorageClass::Function as u32;
const STORAGE_GENERIC: u32 = StorageClass::Generic as u32;

fn malformed() -> Error {
    Error::Unsupported("the SPIR-V has a malformed instruction of device-side enqueue".into())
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
}

impl Module {
    /// Whether the module in `bytes` enqueues kernels. Mostly its capabilities, which come first, tell.
    pub fn announces_enqueue(bytes: &[u8]) -> bool {
        let (pairs, _) = bytes.get(4 * HEADER_WORDS..).unwrap_or_default().as_chunks::<8>();
        let pairs = pairs.iter().copied().map(u64::from_le_bytes);
        let mut capabilities = pairs.take_while(|&pair| pair as u16 == Op::Capability as u16);
        capabilities.any(|pair| is_lowered_capability(&[(pair >> 32) as u32]))
            && Self::parse(bytes).is_some_and(|module| module.enqueues_kernels())
    }

    pub(crate) fn enqueues_kernels(&self) -> bool {
        let has = |wanted: Capability| {
            self.find(Op::Capability).any(|operands| operands == [wanted as u32])
        };
        // A required sub-group size takes the second capability too.
        has(Capability::DeviceEnqueue)
            || has(Capability::SubgroupDispatch)
                && self.instructions().any(|instruction| built_ins::needs_frame(instruction.opcode))
    }
}

/// The modules of one program, lowered. They must be linked with the library.
pub(super) fn lower(modules: &[Module]) -> Result<Vec<Module>, Error> {
    let prefix = |opcode, _: &[u32]| match opcode {
        Op::TypeQueue => Some(QUEUE_PREFIX),
        Op::TypeDeviceEvent => Some(""),
        _ => None,
    };
    let modules: Vec<_> =
        modules.iter().map(|module| handles::as_pointers(&optimizable(module), prefix)).collect();
    let mut blocks = 0;
    let lower = |(module, takers)| {
        let mut lowering = Lowering::new(module);
        let frames = lowering.pass_frames(&takers)?;
        let literals = lowering.literals_with_images()?;
        let numbers = lowering.make_block_kernels(&frames, &literals, &mut blocks)?;
        lowering.call_library(&frames, &literals, &numbers).ok_or_else(malformed)?;
        lowering.hide_image_numbers();
        Ok(lowering.finish())
    };
    modules.iter().zip(frames::takers(&modules)).map(lower).collect()
}

/// Undoes `-cl-opt-disable`. Only the optimizer traces a captured image to its parameter, and release
/// 26.27 miscompiles a call of unoptimized code from optimized code.
fn optimizable(module: &Module) -> Module {
    let mut edit = Edit::new(module);
    for Instruction { at, opcode, operands } in module.instructions() {
        if let (Op::Function, &[result, id, control, signature]) = (opcode, operands)
            && control & FunctionControl::OPT_NONE_EXT.bits() != 0
        {
            let control =
                control & !(FunctionControl::OPT_NONE_EXT | FunctionControl::DONT_INLINE).bits();
            edit.replace(at, opcode, &[result, id, control, signature]);
        }
    }
    edit.finish().unwrap_or_else(|| module.clone())
}

fn is_lowered_capability(operands: &[u32]) -> bool {
    let capability = operands.first().copied().and_then(Capability::from_u32);
    matches!(capability, Some(Capability::DeviceEnqueue | Capability::SubgroupDispatch))
}

impl<'a> Lowering<'a> {
    fn new(module: &'a Module) -> Self {
        Self { module, edit: Edit::new(module) }
    }

    fn value(&self, id: u32) -> Option<Value> {
        Some(Value { kind: self.module.type_of(id)?, id })
    }

    /// The result type of a function, followed by the types of its parameters.
    fn signature(&self, function: u32) -> Option<&'a [u32]> {
        let definition = self.module.definition(function).filter(|it| it.opcode == Op::Function)?;
        let (opcode, signature) = self.module.declaration(*definition.operands.get(3)?)?;
        (opcode == Op::TypeFunction).then_some(signature)
    }

    fn integer(&mut self, bits: u32) -> u32 {
        self.edit.integer_type(bits)
    }

    fn uint(&mut self, value: u32) -> Value {
        let kind = self.integer(32);
        Value { kind, id: self.edit.constant(Op::Constant, kind, &[value]) }
    }

    fn ulong(&mut self, value: u32) -> Value {
        let kind = self.integer(64);
        Value { kind, id: self.edit.constant(Op::Constant, kind, &[value, 0]) }
    }

    fn compute(&mut self, at: usize, opcode: Op, kind: u32, operands: &[u32]) -> Value {
        Value { kind, id: self.edit.compute(at, opcode, kind, operands) }
    }

    fn finish(mut self) -> Module {
        for Instruction { at, opcode, operands } in self.module.instructions() {
            if opcode == Op::Capability && is_lowered_capability(operands) {
                self.edit.remove(at);
            }
        }
        for capability in NEEDED_CAPABILITIES {
            self.edit.require(capability);
        }
        self.edit.finish().unwrap_or_else(|| self.module.clone())
    }
}
