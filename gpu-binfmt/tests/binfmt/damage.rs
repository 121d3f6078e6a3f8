//! Damaged files give errors, never panics.

use gpu_binfmt::{Error, Program, Segment, ZebinWriter};

use crate::{corpus, edit, first_error, fixture};

const SHT_SYMTAB: u32 = 2;
const SHT_NOBITS: u32 = 8;
const SHT_REL: u32 = 9;

fn use_fully(file: &[u8]) -> gpu_binfmt::Result<()> {
    for program in gpu_binfmt::programs(file)? {
        for (index, kernel) in program.kernels().enumerate() {
            let kernel = kernel?;
            let mut payload = vec![0; kernel.payload.cross_thread_size as usize];
            kernel
                .args
                .iter()
                .flat_map(|arg| arg.slots())
                .for_each(|slot| slot.write(&mut payload, 1));
            program.relocate(Segment::Code(index), &|_| Some(u64::MAX))?;
        }
        #[cfg(feature = "lines")]
        gpu_binfmt::LineTable::new(&program)?;
        ZebinWriter::from(program).write()?;
    }
    Ok(())
}

#[test]
fn every_cut_is_an_error_that_names_an_offset() {
    for name in [
        "22.43/linked.tgllp.zebin",
        "22.43/basic.skl-32.zebin",
        "22.43/basic-debug.tgllp.patchtokens",
    ] {
        let file = fixture(name);
        for length in (0..file.len() - 8).step_by(7) {
            let error = Program::parse(&file[..length]).unwrap_err();
            assert!(error.to_string().contains(" at offset 0x"), "{name} cut at {length}: {error}");
        }
    }
}

#[test]
fn random_damage_is_refused_or_harmless() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for (_, original) in corpus() {
        for _ in 0..60 {
            let mut file = original.clone();
            for _ in 0..4 {
                let (offset, value) = (
                    random.usize(..file.len() - 4),
                    [0, 1, 0x7fff_ffff, 0xffff_ffff, random.usize(..256)][random.usize(..5)],
                );
                edit::put(&mut file, offset, if random.bool() { 1 } else { 4 }, value);
            }
            refused += usize::from(use_fully(&file).is_err());
        }
    }
    assert!(refused > 100);
}

#[test]
fn elf_tables_cannot_point_outside_their_segments() {
    let original = fixture("26.27/linked.ptl-h.zebin");
    let header = |kind| edit::section_header(&original, kind);
    let table = |kind| edit::get(&original, header(kind) + 24, 8);
    for (field, value, expected) in [
        (table(SHT_REL), 1 << 20, "relocation"),
        (table(SHT_REL) + 12, 9999, "ELF relocation"),
        (table(SHT_SYMTAB) + 24 + 8, 1 << 20, "symbol"),
        (table(SHT_SYMTAB) + 24, 1 << 20, "ELF string table"),
        (header(SHT_REL) + 32, 1 << 30, "ELF section"),
        (header(SHT_REL) + 32, 15, "ELF relocation table"),
        (header(SHT_NOBITS) + 36, 1 << 30, "data segment size"),
        (0x28, 1 << 30, "ELF section table"),
    ] {
        let mut file = original.clone();
        edit::put(&mut file, field, 4, value);
        let error = first_error(&file);
        assert!(
            matches!(error, Error::Malformed { structure, .. } | Error::Limit { structure, .. } if structure == expected),
            "{error}"
        );
    }
}

#[test]
fn shared_bytes_cannot_multiply_the_work() {
    let mut file = fixture("22.43/basic.tgllp.zebin");
    let (header, length) = (edit::section_header(&file, SHT_SYMTAB), file.len());
    edit::put(&mut file, header + 24, 8, 0);
    edit::put(&mut file, header + 32, 8, length);
    assert!(matches!(
        first_error(&file),
        Error::Limit { structure: "total size of ELF sections", .. }
    ));
}
