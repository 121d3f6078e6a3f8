//! Fills `corpus/` from compiled kernels: `cargo run --example seed -- FILE...`.

use std::error::Error;
use std::{env, fs};

use gpu_binfmt::{Container, Family, Program, ZebinWriter};
use gpu_cmds::gen12lp::{GpgpuWalker, MediaVfeState, PipeControl, StateBaseAddress};

fn save(target: &str, name: &str, bytes: &[u8]) -> std::io::Result<()> {
    fs::create_dir_all(format!("corpus/{target}"))?;
    fs::write(format!("corpus/{target}/seed-{name}"), bytes)
}

fn little_endian(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Mutations are wasted on SPIR-V and on long code, which no parser here looks into.
fn small_zebin(program: &Program<'_>) -> gpu_binfmt::Result<Vec<u8>> {
    let mut small = program.clone();
    small.spirv = small.spirv.map(|spirv| &spirv[..4]);
    let mut writer = ZebinWriter::from(small);
    for code in &program.code()[..program.kernel_count()] {
        writer.replace_code(&code.name, &code.bytes[..256], |offset| {
            (offset < 248).then_some(offset)
        })?;
    }
    writer.write()
}

fn seed_program(name: &str, file: &[u8]) -> Result<(), Box<dyn Error>> {
    let program = Program::parse(file)?;
    if Container::detect(file) == Some(Container::Zebin) {
        let small = small_zebin(&program)?;
        let header = format!("{:<48}{:<10}`\n", "64.12.0.0/", small.len());
        save("zebin", name, file)?;
        save("zebin", &format!("{name}-small"), &small)?;
        save("archive", name, &[header.as_bytes(), &small].concat())?;
        if program.pointer_size == 8 {
            save("ze_info", name, ferrule_fuzz::ze_info(file).as_bytes())?;
        }
    } else {
        save("patchtokens", name, file)?;
        let bare = file.windows(4).rposition(|magic| magic == b"CTNI").ok_or("no patchtokens")?;
        save("patchtokens", &format!("{name}-bare"), &file[bare..])?;
    }
    if matches!(program.target.family(), Some(Family::Gen12Lp | Family::XeHpg)) {
        let pieces = program.code().iter().flat_map(|code| code.bytes.chunks(512).take(8));
        pieces.enumerate().try_for_each(|(number, piece)| {
            save("instructions", &format!("{name}-{number}"), piece)
        })?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    for (number, path) in env::args_os().skip(1).enumerate() {
        let (name, file) = (number.to_string(), fs::read(path)?);
        match Container::detect(&file) {
            Some(Container::Archive) => save("archive", &name, &file[8..])?,
            _ => seed_program(&name, &file)?,
        }
    }
    let launch = [
        &StateBaseAddress::default().encode()[..],
        &MediaVfeState::default().encode(),
        &GpgpuWalker::default().encode(),
        &PipeControl::default().encode(),
    ];
    save("commands", "launch", &little_endian(&launch.concat()))?;
    let strings = b"%s: %d %v2hlf 100%%\n\0out\0\xfe";
    save(
        "printf",
        "indexed",
        &[&strings[..], &little_endian(&[40, 0, 5, 1, 3, 7, 13, 2, 0, 0])].concat(),
    )?;
    save(
        "printf",
        "addressed",
        &[&strings[..], &little_endian(&[48, 0x1000, 0, 5, 0x1015, 0, 3, 7, 13, 2, 0, 0])].concat(),
    )?;
    Ok(())
}
