//! Source lines.

use gpu_binfmt::{LineTable, Program, Segment, ZebinWriter};

use crate::oracles::readelf;
use crate::{FIXTURES, fixture};

const DEBUG_BUILDS: [&str; 3] = [
    "22.43/basic-debug.tgllp.patchtokens",
    "24.35/basic-debug.icllp.zebin",
    "26.27/basic-debug.dg2-g10.zebin",
];

#[test]
fn each_kernel_maps_to_its_own_lines() {
    for name in DEBUG_BUILDS {
        let file = fixture(name);
        let program = Program::parse(&file).unwrap();
        let table = LineTable::new(&program).unwrap();
        for (kernel, body) in
            [("axpy", 3..=6), ("reduce", 9..=18), ("resample", 20..=25), ("private_table", 27..=31)]
        {
            let index = program.find_kernel(kernel).unwrap();
            let size = program.code()[index].bytes.len() as u64;
            let found: Vec<_> =
                (0..size).step_by(8).filter_map(|offset| table.find(index, offset)).collect();
            assert!(
                found.iter().all(|place| place.file == "basic.cl" && body.contains(&place.line)),
                "{name}: {kernel}"
            );
            assert!(found.iter().any(|place| place.line == body.end() - 1), "{name}: {kernel}");
            assert_eq!(table.find(index, size), None);
        }
    }
}

#[test]
fn rows_are_those_of_readelf_also_after_rewriting() {
    for name in &DEBUG_BUILDS[1..] {
        let file = fixture(name);
        let writer = ZebinWriter::from(Program::parse(&file).unwrap());
        let address = |segment| {
            if let Segment::Code(index) = segment { Some(0x8000_0000 << index) } else { None }
        };
        let (rewritten, loaded) = (writer.write().unwrap(), writer.write_loaded(&address).unwrap());
        let tables = [&file, &rewritten, &loaded]
            .map(|file| LineTable::new(&Program::parse(file).unwrap()).unwrap());
        let listing = readelf("--debug-dump=decodedline", format!("{FIXTURES}/{name}").as_ref());
        let units: Vec<_> = listing.split("CU: ").skip(1).collect();
        assert_eq!(units.len(), 4);
        for (index, unit) in units.iter().enumerate() {
            let rows = unit.lines().filter_map(|line| {
                Some(Vec::from_iter(line.strip_prefix("basic.cl ")?.split_whitespace()))
            });
            let rows = rows.map(|row| {
                (
                    u64::from_str_radix(row[1].trim_start_matches("0x"), 16).unwrap(),
                    row[0].parse().ok(),
                )
            });
            // Of several rows at one address, the last counts.
            for (offset, line) in std::collections::BTreeMap::from_iter(rows) {
                let ours = tables
                    .each_ref()
                    .map(|table| table.find(index, offset).map(|place| place.line));
                assert_eq!(
                    ours,
                    [line.filter(|&line| line != 0); 3],
                    "{name}: {index} at {offset:#x}"
                );
            }
        }
    }
}

#[test]
fn a_plain_build_has_none() {
    for name in ["22.43/basic.tgllp.zebin", "22.43/basic.tgllp.patchtokens"] {
        assert!(LineTable::new(&Program::parse(&fixture(name)).unwrap()).unwrap().is_empty());
    }
}
