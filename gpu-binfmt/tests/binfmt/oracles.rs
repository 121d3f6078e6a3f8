//! Every binary agrees with `readelf` and `ocloc disasm`.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use gpu_binfmt::{Format, Program, Segment};

use crate::corpus;

pub(crate) fn readelf(options: &str, path: &Path) -> String {
    let output = Command::new("readelf")
        .args(["-W", options])
        .arg(path)
        .output()
        .expect("readelf, from binutils");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).unwrap()
}

/// Calls `check` with every program of a format, as a file of its own.
fn each_program(format: Format, check: impl Fn(&Program<'_>, &Path)) {
    for (path, file) in corpus() {
        for program in
            gpu_binfmt::programs(&file).unwrap().iter().filter(|program| program.format == format)
        {
            println!("{} {:?}", path.display(), program.member);
            let folder = tempfile::tempdir().unwrap();
            let copy = folder.path().join("program");
            std::fs::write(&copy, program.bytes).unwrap();
            check(program, &copy);
        }
    }
}

#[test]
fn sections_are_those_of_readelf() {
    each_program(Format::Zebin, |program, path| {
        let listing = readelf("-S", path);
        let rows = listing
            .lines()
            .filter_map(|line| Some(Vec::from_iter(line.split_once("] .")?.1.split_whitespace())));
        let places: HashMap<_, _> = rows
            .map(|row| (format!(".{}", row[0]), (hex(row[3]) as usize, hex(row[4]) as usize)))
            .collect();
        let bytes = |name: &str| {
            places.get(name).map_or(&[][..], |&(start, size)| &program.bytes[start..][..size])
        };
        assert_eq!(
            places.keys().filter(|name| name.starts_with(".text")).count(),
            program.code().len()
        );
        for segment in (0..program.code().len()).map(Segment::Code).chain([
            Segment::Constants,
            Segment::Globals,
            Segment::Strings,
        ]) {
            assert!(
                program.segment(segment).unwrap().bytes == bytes(&program.segment_name(segment))
            );
        }
        assert_eq!(
            program.globals.zeroed as usize,
            places.get(".bss.global").map_or(0, |place| place.1)
        );
        assert!(program.spirv.unwrap_or_default() == bytes(".spv"));
        assert_eq!(
            program.build_options.as_deref().unwrap_or_default().as_bytes(),
            bytes(".misc.buildOptions")
        );
    });
}

#[test]
fn symbols_and_relocations_are_those_of_readelf() {
    each_program(Format::Zebin, |program, path| {
        let (sections, listing) = (readelf("-S", path), readelf("-s", path));
        let rows: Vec<Vec<_>> =
            listing.lines().skip(4).map(|line| line.split_whitespace().collect()).collect();
        assert_eq!(rows.len(), program.symbols().len());
        for (row, symbol) in rows.iter().zip(program.symbols()) {
            assert_eq!(
                (row.get(7).copied().unwrap_or(""), row[2].parse(), row[4] == "GLOBAL"),
                (symbol.name, Ok(symbol.size), symbol.exported)
            );
            assert_eq!(row[6] == "UND", symbol.segment.is_none());
            let follows_data = sections.contains(&format!("{:>2}] .bss.global", row[6]));
            assert_eq!(
                hex(row[1]) + if follows_data { program.globals.bytes.len() as u64 } else { 0 },
                symbol.offset
            );
        }
        let type_bits = if program.pointer_size == 8 { 32 } else { 8 };
        let listing = readelf("-r", path);
        let mut theirs: Vec<_> = listing
            .lines()
            .filter(|line| line.contains("unrecognized"))
            .map(|line| Vec::from_iter(line.split_whitespace().take(2).map(hex)))
            .collect();
        let info = |entry: &gpu_binfmt::Relocation| {
            (entry.symbol.unwrap() as u64 + 1) << type_bits | u64::from(entry.kind.code())
        };
        let mut ours: Vec<_> =
            program.relocations().iter().map(|entry| vec![entry.offset, info(entry)]).collect();
        theirs.sort();
        ours.sort();
        assert_eq!(ours, theirs);
    });
}

/// Runs `ocloc disasm`, and gives a reader of the files that it writes.
fn ocloc_disasm(path: &Path) -> impl Fn(&str) -> Vec<u8> {
    let dump = path.with_file_name("dump");
    std::fs::create_dir(&dump).unwrap();
    let mut command = Command::new("ocloc");
    command.args(["disasm", "-file"]).arg(path).arg("-dump").arg(dump.join(""));
    let output = command.current_dir(&dump).output().expect("ocloc, from intel-opencl-icd");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    move |name| std::fs::read(dump.join(name)).unwrap()
}

#[test]
fn patchtokens_are_those_of_ocloc() {
    each_program(Format::Patchtokens, |program, path| {
        let dumped = ocloc_disasm(path);
        let listing = String::from_utf8_lossy(&dumped("PTM.txt")).into_owned();
        let field = |text: &str, name: &str| {
            text.split_once(&format!("{name} ")).unwrap().1.lines().next().unwrap().to_owned()
        };
        assert_eq!(field(&listing, "Version"), program.version.as_deref().unwrap());
        assert_eq!(field(&listing, "Device"), program.target.core.unwrap().to_string());
        assert_eq!(field(&listing, "NumberOfKernels"), program.code().len().to_string());
        for header in listing.split("KernelBinaryHeader:").skip(1) {
            let code = program
                .code()
                .iter()
                .find(|code| code.name == field(header, "\tKernelName"))
                .unwrap();
            assert_eq!(field(header, "KernelHeapSize"), code.bytes.len().to_string());
            assert_eq!(field(header, "KernelUnpaddedSize"), code.unpadded_size.to_string());
        }
        assert!(program.spirv.is_none_or(|spirv| spirv == dumped("spirv.bin")));
    });
}
