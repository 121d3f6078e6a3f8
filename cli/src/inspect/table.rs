//! The report as tables.

use std::io::{Result, Write};

use tabwriter::TabWriter;

use super::report::{Arg, File, Kernel, Program, Unknown};
use crate::binary::printable;

/// Aligns rows of cells, after a blank line. Nothing is written for no rows.
fn table<const N: usize>(
    out: &mut dyn Write,
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    let mut aligned = TabWriter::new(out).padding(2).minwidth(0);
    writeln!(aligned, "\n  {}", heading.join("\t"))?;
    rows.try_for_each(|row| {
        writeln!(aligned, "  {}", row.map(|cell| printable(&cell)).join("\t"))
    })?;
    aligned.flush()
}

/// Writes `label: text`, unless there is no text.
fn fact(out: &mut dyn Write, label: &str, text: &str) -> Result<()> {
    if text.is_empty() { Ok(()) } else { writeln!(out, "  {label}: {}", printable(text)) }
}

fn or_dash(text: Option<impl ToString>) -> String {
    text.map(|text| text.to_string()).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into())
}

fn nonzero(number: u32) -> String {
    or_dash((number != 0).then_some(number))
}

fn join(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn unknown(out: &mut dyn Write, items: &[Unknown]) -> Result<()> {
    fact(
        out,
        "not understood",
        &join(items.iter().map(|item| format!("{} at {:#x}", item.name, item.offset))),
    )
}

pub(super) fn write(out: &mut dyn Write, file: &File) -> Result<()> {
    for (index, program) in file.programs.iter().enumerate() {
        write!(out, "{}", if index == 0 { "" } else { "\n\n" })?;
        summary(out, program)?;
        table(
            out,
            ["KERNEL", "SIMD", "GRF", "CODE", "SLM", "SCRATCH", "SPILL", "PRIVATE", "BARRIERS"],
            program.kernels.iter().map(kernel_row),
        )?;
        let symbols = program.symbols.iter().map(|symbol| {
            let place =
                symbol.section.as_ref().map(|section| format!("{section}+{:#x}", symbol.offset));
            [symbol.name.clone(), symbol.kind.into(), symbol.size.to_string(), or_dash(place)]
        });
        table(out, ["SYMBOL", "KIND", "SIZE", "PLACE"], symbols)?;
        table(
            out,
            ["PRINTF STRING"],
            program.printf_strings.iter().map(|text| [format!("\"{text}\"")]),
        )?;
        program.kernels.iter().try_for_each(|kernel| details(out, kernel))?;
    }
    Ok(())
}

fn summary(out: &mut dyn Write, program: &Program) -> Result<()> {
    let member = program.member.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    let version = program.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let (format, target, bits) = (&program.format, &program.target, 8 * program.pointer_size);
    writeln!(out, "{}", printable(&format!("{member}{format}{version} for {target}, {bits}-bit")))?;
    let sizes = [
        ("SPIR-V", program.spirv_size as u64),
        ("constants", program.constants_size),
        ("globals", program.globals_size),
    ];
    let sizes = sizes
        .into_iter()
        .filter(|size| size.1 != 0)
        .map(|(what, size)| format!("{size} bytes of {what}"));
    let extras =
        [(program.has_source_lines, "source lines"), (program.kernels.is_empty(), "no kernels")];
    fact(
        out,
        "holds",
        &join(sizes.chain(extras.into_iter().filter(|extra| extra.0).map(|extra| extra.1.into()))),
    )?;
    fact(out, "options", program.build_options.as_deref().unwrap_or_default())?;
    unknown(out, &program.unknown)?;
    program.warnings.iter().try_for_each(|warning| fact(out, "damaged", warning))
}

fn kernel_row(kernel: &Kernel) -> [String; 9] {
    [
        kernel.name.clone(),
        kernel.simd_size.to_string(),
        kernel.grf_count.to_string(),
        kernel.isa_size.to_string(),
        nonzero(kernel.slm_size),
        nonzero(kernel.scratch_size.iter().sum()),
        nonzero(kernel.spill_size),
        nonzero(kernel.private_size),
        nonzero(kernel.barrier_count),
    ]
}

fn details(out: &mut dyn Write, kernel: &Kernel) -> Result<()> {
    writeln!(out, "\n{}", printable(&kernel.name))?;
    fact(out, "attributes", &kernel.attributes)?;
    fact(out, "flags", &kernel.flags.join(", "))?;
    for sampler in &kernel.inline_samplers {
        let coordinates = if sampler.normalized { "normalized" } else { "unnormalized" };
        fact(
            out,
            &format!("sampler {}", sampler.index),
            &[sampler.address_mode, sampler.filter, coordinates].join(", "),
        )?;
    }
    unknown(out, &kernel.unknown)?;
    table(
        out,
        ["#", "NAME", "TYPE", "KIND", "ACCESS", "PAYLOAD", "BINDING"],
        kernel.args.iter().map(arg_row),
    )
}

fn arg_row(arg: &Arg) -> [String; 7] {
    let payload = join(
        arg.payload.iter().map(|place| format!("{}..{}", place.offset, place.offset + place.size)),
    );
    let surface = arg.binding_table_index.map(|entry| format!("surface {entry}"));
    let binding = surface.or(arg.sampler_index.map(|entry| format!("sampler {entry}")));
    let (name, type_name) = (or_dash(arg.name.as_ref()), or_dash(arg.type_name.as_ref()));
    [
        arg.index.to_string(),
        name,
        type_name,
        arg.kind.into(),
        or_dash(arg.access),
        or_dash(Some(payload)),
        or_dash(binding),
    ]
}
