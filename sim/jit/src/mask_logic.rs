//! Keeps LLVM 19 out of an endless loop.
//!
//! With AVX-512, one rule of its code generator moves logic on two masks that were integers over to
//! the integers, and another moves it back (llvm-project issue 123333).

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::{BasicValue, InstructionOpcode, InstructionValue, VectorValue};

/// Hides the origin of one operand of each such operation, at the cost of no instruction.
pub(crate) fn pin<'a>(context: &'a Context, module: &Module<'a>) -> anyhow::Result<()> {
    let builder = context.create_builder();
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    for instruction in blocks.flat_map(|block| block.get_instructions()) {
        if !is_logic(instruction) {
            continue;
        }
        let [Some(mask), Some(_)] = [0, 1].map(|index| mask_from_integer(instruction, index))
        else {
            continue;
        };
        let signature = mask.get_type().fn_type(&[mask.get_type().into()], false);
        let (text, constraints) = (String::new(), "=k,0".into());
        let identity =
            context.create_inline_asm(signature, text, constraints, false, false, None, false);
        builder.position_before(&instruction);
        let call = builder.build_indirect_call(signature, identity, &[mask.into()], "")?;
        if let Some(pinned) = call.try_as_basic_value().basic() {
            instruction.set_operand(0, pinned);
        }
    }
    Ok(())
}

fn is_logic(instruction: InstructionValue<'_>) -> bool {
    use InstructionOpcode::{And, Or, Xor};
    matches!(instruction.get_opcode(), And | Or | Xor)
}

fn mask_from_integer(user: InstructionValue<'_>, index: u32) -> Option<VectorValue<'_>> {
    let mask = VectorValue::try_from(user.get_operand(index)?.value()?).ok()?;
    let cast = mask.as_instruction_value()?;
    let element = mask.get_type().get_element_type();
    let is_mask = element.is_int_type() && element.into_int_type().get_bit_width() == 1;
    // Narrower masks are no integers to the code generator.
    let is_cast =
        cast.get_opcode() == InstructionOpcode::BitCast && mask.get_type().get_size() >= 8;
    (is_mask && is_cast).then_some(mask)
}
