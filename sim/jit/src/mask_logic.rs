//! Keeps LLVM 19 out of an endless loop.
//!
//! With AVX-512, one rule of its code generator moves logic on two masks that were integers over to
//! the integers, and another moves it back (llvm-project issue 123333). Either can start the loop.

use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::types::{BasicType, VectorType};
use inkwell::values::{BasicValue, BasicValueEnum, InstructionOpcode, InstructionValue, IntValue};

/// Hides both sides of each cast from an integer to a mask, at the cost of no instruction.
pub(crate) fn pin<'a>(context: &'a Context, module: &Module<'a>) -> anyhow::Result<()> {
    let builder = context.create_builder();
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    let casts: Vec<_> =
        blocks.flat_map(|block| block.get_instructions()).filter_map(cast_to_mask).collect();
    for (cast, integer) in casts {
        builder.position_before(&cast);
        let lanes = cast.get_type().into_vector_type().get_size();
        // LLVM crashes on an operand of inline assembly that does not fill a register.
        let width = lanes.next_power_of_two();
        let filled = match width {
            8 => context.i8_type(),
            16 => context.i16_type(),
            32 => context.i32_type(),
            _ => context.i64_type(),
        };
        let integer = builder.build_int_z_extend_or_bit_cast(integer, filled, "")?;
        let integer = hide(context, &builder, integer.into(), "=r,0")?;
        let mask = builder.build_bit_cast(integer, context.bool_type().vec_type(width), "")?;
        let mask = hide(context, &builder, mask, "=k,0")?.into_vector_value();
        let first: Vec<_> =
            (0..lanes).map(|lane| context.i32_type().const_int(lane.into(), false)).collect();
        let mask =
            builder.build_shuffle_vector(mask, mask, VectorType::const_vector(&first), "")?;
        if let Some(hidden) = mask.as_instruction_value() {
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

fn cast_to_mask(cast: InstructionValue<'_>) -> Option<(InstructionValue<'_>, IntValue<'_>)> {
    if cast.get_opcode() != InstructionOpcode::BitCast || !cast.get_type().is_vector_type() {
        return None;
    }
    let (lanes, source) =
        (cast.get_type().into_vector_type().get_size(), cast.get_operand(0)?.value()?);
    let has_a_bit_per_lane =
        source.is_int_value() && source.into_int_value().get_type().get_bit_width() == lanes;
    // Other masks are no integers to the code generator.
    (has_a_bit_per_lane && (8..=64).contains(&lanes)).then(|| (cast, source.into_int_value()))
}
