//! Writing zebin.

use gpu_binfmt::{Error, Format, Kernel, KernelFlags, Program, Segment, Target, ZebinWriter};

use crate::oracles::readelf;
use crate::{corpus, edit, fixture, kernel};

fn place(segment: Segment) -> Option<u64> {
    Some(match segment {
        Segment::Code(index) => 0x10_0000 * (index as u64 + 1),
        Segment::Constants => 0x1_0000_0000,
        Segment::Globals => 0x2_0000_0000,
        Segment::Strings => 0x3_0000_0000,
        Segment::Section(_) => 0,
    })
}

/// Clears what only patchtokens have.
fn as_zebin_has_it(mut kernel: Kernel<'_>) -> Kernel<'_> {
    (kernel.debug_elf, kernel.debug_isa_map, kernel.binding_table_size) = (None, None, 0);
    kernel.printf_strings.clear();
    kernel.payload.cross_thread_size = 0;
    kernel
}

#[test]
fn every_program_survives_rewriting_or_conversion() {
    for (path, file) in corpus() {
        for old in gpu_binfmt::programs(&file).unwrap() {
            println!("{}", path.display());
            let written = ZebinWriter::from(old.clone()).write();
            if old.format == Format::Patchtokens && old.find_kernel("report").is_some() {
                assert!(
                    matches!(written, Err(Error::Unsupported(reason)) if reason.contains("printf"))
                );
                continue;
            }
            let written = written.unwrap();
            let new = Program::parse(&written).unwrap();
            let kernels = |program| {
                Vec::from_iter(
                    Program::kernels(program).map(|kernel| as_zebin_has_it(kernel.unwrap())),
                )
            };
            assert_eq!(kernels(&old), kernels(&new));
            assert_eq!(
                (&old.target, old.pointer_size, &old.build_options, &old.functions),
                (&new.target, new.pointer_size, &new.build_options, &new.functions)
            );
            assert!(
                (old.spirv, old.constants, old.globals) == (new.spirv, new.constants, new.globals)
            );
            for segment in old.relocations().iter().map(|relocation| relocation.segment) {
                assert!(
                    old.relocate(segment, &place).unwrap()
                        == new.relocate(segment, &place).unwrap()
                );
            }
            assert!(ZebinWriter::from(new).write().unwrap() == written);
        }
    }
}

#[test]
fn patchtokens_with_globals_convert_once_nothing_prints() {
    let file = fixture("22.43/linked.tgllp.patchtokens");
    let old = Program::parse(&file).unwrap();
    let mut quiet = kernel(&old, "report");
    quiet.printf_strings.clear();
    let written = ZebinWriter::from(old.clone()).set_kernel(quiet).write().unwrap();
    let new = Program::parse(&written).unwrap();
    assert_eq!(kernel(&new, "report").payload, kernel(&old, "report").payload);
    for segment in [Segment::Globals, Segment::Code(0)] {
        assert!(new.relocate(segment, &place).unwrap() == old.relocate(segment, &place).unwrap());
    }
}

#[test]
fn new_code_moves_relocations_and_entry_points() {
    let file = fixture("26.27/linked.ptl-h.zebin");
    let old = Program::parse(&file).unwrap();
    for (index, name) in old.kernel_names().enumerate() {
        let code = [&[0; 32], old.code()[index].bytes].concat();
        let written = ZebinWriter::from(old.clone())
            .replace_code(name, code, |offset| Some(offset + 32))
            .unwrap()
            .write()
            .unwrap();
        let new = Program::parse(&written).unwrap();
        assert!(
            new.relocate(Segment::Code(index), &place).unwrap()[32..]
                == old.relocate(Segment::Code(index), &place).unwrap()
        );
        let entry = kernel(&old, name).skip_per_thread_load_offset;
        assert_eq!(
            kernel(&new, name).skip_per_thread_load_offset,
            if entry == 0 { 0 } else { entry + 32 }
        );
        assert_eq!(new.kernel(1 - index), old.kernel(1 - index));
    }
}

#[test]
fn code_too_short_for_its_relocations_is_refused() {
    let file = fixture("22.43/linked.tgllp.zebin");
    let mut writer = ZebinWriter::from(Program::parse(&file).unwrap());
    assert!(matches!(writer.replace_code("absent", vec![], Some), Err(Error::NotFound(_))));
    let error = writer.replace_code("report", vec![0; 16], Some).unwrap().write().unwrap_err();
    assert!(error.to_string().contains("outside .text.report"), "{error}");
    let written = writer.replace_code("report", vec![0; 16], |_| None).unwrap().write().unwrap();
    assert_eq!(Program::parse(&written).unwrap().relocations_in(Segment::Code(0)), []);
}

#[test]
fn unknown_keys_survive() {
    let file = fixture("22.43/basic.tgllp.zebin");
    let text = edit::ze_info(&file)
        .replace("      grf_count", "      quantum_size: 4\n      grf_count")
        .replace("kernels_misc_info:", "costs:\n  - loop: 1\nkernels_misc_info:");
    let file = edit::with_ze_info(&file, text.as_bytes());
    let old = Program::parse(&file).unwrap();
    let written =
        ZebinWriter::from(old.clone()).set_kernel(kernel(&old, "reduce")).write().unwrap();
    let new = Program::parse(&written).unwrap();
    assert_eq!((&*new.unknown[0].name, &*new.unknown[0].data), ("costs", &b"- loop: 1"[..]));
    assert!(new.kernels().all(|kernel| *kernel.unwrap().unknown[0].data == *b"4"));
}

#[test]
fn any_name_can_be_written() {
    let mut kernel = Kernel::default();
    (kernel.simd_size, kernel.flags) = (8, KernelFlags::DPAS);
    for name in ["it's: #1", "größe\n\"\\", "- x", "true"] {
        kernel.name = name.into();
        let written = ZebinWriter::new(Target::named("dg2").unwrap())
            .set_kernel(kernel.clone())
            .write()
            .unwrap();
        assert_eq!(Program::parse(&written).unwrap().kernel(0).unwrap(), kernel);
    }
}

#[test]
fn more_sections_than_sixteen_bits_can_count() {
    let mut writer = ZebinWriter::new(Target::named("tgllp").unwrap());
    for number in 0..66_000_u32 {
        let mut kernel = Kernel::default();
        (kernel.name, kernel.code, kernel.simd_size) =
            (format!("k{number}").into(), number.to_le_bytes().to_vec().into(), 8);
        writer.set_kernel(kernel);
    }
    let written = writer.write().unwrap();
    let program = Program::parse(&written).unwrap();
    assert_eq!(*kernel(&program, "k65999").code, 65_999_u32.to_le_bytes());
    assert_eq!(program.symbols()[65_999].segment, Some(Segment::Code(65_999)));
}

#[test]
fn a_loaded_image_has_addresses_that_readelf_sees() {
    let file = fixture("26.27/linked.tgllp.zebin");
    let program = Program::parse(&file).unwrap();
    let loaded = ZebinWriter::from(program.clone()).write_loaded(&place).unwrap();
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, &loaded).unwrap();
    let listing = readelf("-hls", path.path());
    assert!(listing.contains("EXEC") && listing.matches("LOAD").count() == 7, "{listing}");
    assert!(
        listing.lines().any(|line| line.contains("0000000200000010") && line.ends_with("zeroed")),
        "{listing}"
    );
    let image = Program::parse(&loaded).unwrap();
    assert!(image.code()[0].bytes == program.relocate(Segment::Code(0), &place).unwrap());
    assert_eq!(image.exported("zeroed"), program.exported("zeroed"));
}
