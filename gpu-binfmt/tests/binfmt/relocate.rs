//! Loading a program at given addresses.

use gpu_binfmt::{Addresses, Error, KernelFlags, Program, Segment};

use crate::{edit, find, fixture, kernel};

const GLOBALS: u64 = 0x1111_2222_0000;
const FUNCTIONS: u64 = 0x3333_4444_0000;

fn place(segment: Segment) -> Option<u64> {
    Some(match segment {
        Segment::Globals => GLOBALS,
        Segment::Code(2) => FUNCTIONS,
        _ => 0x5555_6666_0000,
    })
}

fn relocated(program: &Program<'_>, kernel: &str, addresses: &impl Addresses) -> Vec<u8> {
    program.relocate(Segment::Code(program.find_kernel(kernel).unwrap()), addresses).unwrap()
}

#[test]
fn a_pointer_in_the_globals_points_to_its_variable() {
    for name in [
        "22.43/linked.tgllp.zebin",
        "22.43/linked.tgllp.patchtokens",
        "24.35/linked.skl.patchtokens",
        "26.27/linked.ptl-h.zebin",
    ] {
        let file = fixture(name);
        let program = Program::parse(&file).unwrap();
        let globals = program.relocate(Segment::Globals, &place).unwrap();
        let read = |symbol, size| {
            edit::get(&globals, program.exported(symbol).unwrap().offset as usize, size) as u64
        };
        let address =
            |symbol| program.address_of(program.exported(symbol).unwrap(), &place).unwrap();
        assert_eq!(
            (read("counter", 4), read("counter_address", 8)),
            (5, address("counter")),
            "{name}"
        );
        assert_eq!(
            (address("zeroed"), program.globals.size()),
            (GLOBALS + 16, 16 + 1024),
            "{name}"
        );
        assert_eq!(
            program.constants.bytes[program.exported("primes").unwrap().offset as usize..][..16],
            crate::words(&[2, 3, 5, 7])
        );
    }
}

#[test]
fn code_gets_addresses_whole_or_in_halves() {
    let file = fixture("22.43/linked.tgllp.zebin");
    let code = relocated(&Program::parse(&file).unwrap(), "report", &place);
    assert_eq!(
        [0x21c, 0x20c, 0x144, 0x1a4].map(|offset| edit::get(&code, offset, 4)),
        [0x4444_0038, 0x3333, 0x2222_0010, 0x1111]
    );
    let file = fixture("24.35/linked.skl.patchtokens");
    let code = relocated(&Program::parse(&file).unwrap(), "report", &place);
    assert_eq!(edit::get(&code, 152, 8) as u64, FUNCTIONS + 56);
}

#[test]
fn a_kernel_with_calls_skips_the_implicit_arguments() {
    let file = fixture("26.27/linked.ptl-h.zebin");
    let program = Program::parse(&file).unwrap();
    for (name, skipped) in [("report", 96), ("produce", 0)] {
        let relocations = program.relocations_in(Segment::Code(program.find_kernel(name).unwrap()));
        let prologue = relocations
            .iter()
            .find(|entry| program.symbols()[entry.symbol.unwrap()].segment.is_none())
            .unwrap();
        assert_eq!(
            edit::get(&relocated(&program, name, &place), prologue.offset as usize, 4),
            skipped
        );
        assert_eq!(
            kernel(&program, name).flags.contains(KernelFlags::IMPLICIT_ARGS_PREFIX),
            skipped != 0
        );
    }
}

#[test]
fn an_undefined_symbol_is_the_callers_or_an_error() {
    struct WithExternal;
    impl Addresses for WithExternal {
        fn segment(&self, segment: Segment) -> Option<u64> {
            place(segment)
        }
        fn external(&self, name: &str) -> Option<u64> {
            (name == "thrice").then_some(0xabc)
        }
    }
    let mut file = fixture("24.35/linked.skl.patchtokens");
    let name = find(&file, &[&crate::words(&[1, 152])[..], b"twice"].concat()) + 8;
    file[name..][..6].copy_from_slice(b"thrice");
    let program = Program::parse(&file).unwrap();
    assert_eq!(edit::get(&relocated(&program, "report", &WithExternal), 152, 8), 0xabc);
    let error =
        Error::Unresolved { symbol: "thrice".into(), segment: ".text.report".into(), offset: 152 };
    assert_eq!(program.relocate(Segment::Code(0), &place), Err(error));
    assert!(matches!(program.relocate(Segment::Code(9), &place), Err(Error::NotFound(_))));
}

/// Found by fuzzing.
#[test]
fn code_without_metadata_cannot_resolve_its_payload() {
    let file = edit::with_ze_info(&fixture("26.27/linked.ptl-h.zebin"), b"");
    let error = Program::parse(&file).unwrap().relocate(Segment::Code(0), &place).unwrap_err();
    assert!(matches!(error, Error::Unresolved { .. }), "{error}");
}
