//! Keeps LLVM 19 out of an endless loop.
//!
//! With AVX-512, one rule of its code generator moves logic on two masks that were integers over to
//! the integers, and another moves it back (llvm-project issue 123333). Either can start the loop.

use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::types::BasicType;
use inkwell::values::{BasicValue, BasicValueEnum, InstructionOpcode, InstructionValue};

/// Hides both sides of each cast from an integer to a mask, at the cost of no instruction.
pub(crate) fn pin<'a>(context: &'a Context, module: &Module<'a>) -> anyhow::Result<()> {
    let builder = context.create_builder();
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    let casts: Vec<_> =
        blocks.flat_map(|block| block.get_instructions()).filter_map(cast_to_mask).collect();
    for (cast, integer) in casts {
        builder.position_before(&cast);
        let integer = hide(context, &builder, integer, "=r,0")?;
        let mask = builder.build_bit_cast(integer, cast.get_type().into_vector_type(), "")?;
        if let Some(hidden) = hide(context, &builder, mask, "=k,0")?.as_instruction_value() {
            cast.replace_all_uses_with(&hidden);
            cast.erase_from_basic_block();
        }
    }
    Ok(())
}

fn hide<'a>(
    context: &'a Context,
    builder: &Builder<'a>,
    value: BasicValueEnum<'a>,
    constraints: &str,
) -> anyhow::Result<BasicValueEnum<'a>> {
    let signature = value.get_type().fn_type(&[value.get_type().into()], false);
    let (text, constraints) = (String::new(), constraints.into());
    let identity =
        context.create_inline_asm(signature, text, constraints, false, false, None, false);
    let call = builder.build_indirect_call(signature, identity, &[value.into()], "")?;
    Ok(call.try_as_basic_value().basic().unwrap_or(value))
}

fn cast_to_mask(cast: InstructionValue<'_>) -> Option<(InstructionValue<'_>, BasicValueEnum<'_>)> {
    if cast.get_opcode() != InstructionOpcode::BitCast || !cast.get_type().is_vector_type() {
        return None;
    }
    let (lanes, source) =
        (cast.get_type().into_vector_type().get_size(), cast.get_operand(0)?.value()?);
    let has_a_bit_per_lane =
        source.is_int_value() && source.into_int_value().get_type().get_bit_width() == lanes;
    // Narrower masks are no integers to the code generator.
    (has_a_bit_per_lane && lanes >= 8).then_some((cast, source))
}
