//! Fills `corpus/` from compiled kernels: `cargo run --example seed -- FILE...`.

use std::error::Error;
use std::{env, fs};

use gpu_binfmt::{Container, Program, ZebinWriter};
use gpu_cmds::gen12lp::*;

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
    if program.target.family().and_then(sim_machine::Machine::of).is_some() {
        let pieces = program.code().iter().flat_map(|code| code.bytes.chunks(512).take(8));
        pieces.enumerate().try_for_each(|(number, piece)| {
            save("instructions", &format!("{name}-{number}"), piece)
        })?;
        for (number, code) in program.code().iter().enumerate() {
            let (name, code) =
                (format!("{name}-{number}"), &code.bytes[..code.bytes.len().min(3072)]);
            save("kernels", &name, code)?;
            save("batches", &name, &launch_of(code))?;
        }
    }
    Ok(())
}

/// One page that holds a batch, the state of its walker and `code`.
fn launch_of(code: &[u8]) -> Vec<u8> {
    const DESCRIPTOR: u32 = 0x140;
    const PAYLOAD: u32 = 0x180;
    const KERNEL: u64 = 0x400;
    let base = ferrule_fuzz::BATCH_ADDRESS;
    let heaps = StateBaseAddress {
        modify_instruction_base: true,
        modify_dynamic_state_base: true,
        modify_indirect_object_base: true,
        modify_instruction_pages: true,
        modify_dynamic_state_pages: true,
        modify_indirect_object_pages: true,
        instruction_base: base,
        dynamic_state_base: base,
        indirect_object_base: base,
        instruction_pages: 1,
        dynamic_state_pages: 1,
        indirect_object_pages: 1,
        ..Default::default()
    };
    let walker = GpgpuWalker {
        indirect_data_length: 64,
        indirect_data_offset: PAYLOAD,
        end_x: 3,
        end_y: 1,
        end_z: 1,
        right_execution_mask: !0,
        bottom_execution_mask: !0,
        ..Default::default()
    };
    let descriptor = InterfaceDescriptor {
        kernel_offset: KERNEL,
        threads_per_group: 1,
        cross_thread_registers: 2,
        retain_denormals: true,
        ..Default::default()
    };
    let commands: [&[u32]; 8] = [
        &MiStoreDword { address: base + u64::from(PAYLOAD), value: 1, ..Default::default() }
            .encode(),
        &heaps.encode(),
        &PipelineSelect::select(Pipeline::GPGPU).encode(),
        &MediaVfeState { max_threads_minus_1: 255, ..Default::default() }.encode(),
        &MediaInterfaceDescriptorLoad { length: 32, offset: DESCRIPTOR }.encode(),
        &walker.encode(),
        &PipeControl::default().encode(),
        &MiBatchBufferEnd::default().encode(),
    ];
    let mut page = little_endian(&commands.concat());
    page.resize(DESCRIPTOR as usize, 0);
    page.extend(little_endian(&descriptor.encode()));
    page.resize(KERNEL as usize, 0);
    [&page, code].concat()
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
    for number in 0..8u64 {
        let byte =
            |index: u64| ((index * index + number).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
        save("api", &number.to_string(), &Vec::from_iter((0..1000).map(byte)))?;
    }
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
