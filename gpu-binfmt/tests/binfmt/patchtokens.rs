//! Patchtokens that the compiler in use does not write.

use gpu_binfmt::{
    ArgKind, BufferKind, Container, Error, Format, ImplicitBuffer, KernelFlags, Program, Segment,
    Selection, Slot, Target, select,
};

use crate::{edit, first_error, fixture, kernel, words};

const SHT_DEVICE_BINARY: u32 = 0xff00_0005;
const FIRST_KERNEL: usize = 28;

fn bare() -> Vec<u8> {
    edit::section(&fixture("22.43/basic.tgllp.patchtokens"), SHT_DEVICE_BINARY).to_vec()
}

fn token(code: u32, body: &[u8]) -> Vec<u8> {
    [&words(&[code, 8 + body.len() as u32]), body].concat()
}

/// The program with more tokens at the start of its first kernel's list, and their offset.
fn with_kernel_tokens(tokens: &[u8]) -> (Vec<u8>, usize) {
    let mut file = bare();
    let field = |file: &[u8], index: usize| edit::get(file, FIRST_KERNEL + 4 * index, 4);
    let start =
        FIRST_KERNEL + 40 + [3, 5, 6, 7, 8].map(|index| field(&file, index)).iter().sum::<usize>();
    let size = field(&file, 4) + tokens.len();
    edit::put(&mut file, FIRST_KERNEL + 16, 4, size);
    file.splice(start..start, tokens.iter().copied());
    (file, start)
}

fn with_program_tokens(tokens: &[u8]) -> Vec<u8> {
    let mut file = bare();
    edit::put(&mut file, 24, 4, tokens.len());
    file.splice(FIRST_KERNEL..FIRST_KERNEL, tokens.iter().copied());
    file
}

#[test]
fn bare_and_wrapped_have_the_same_kernels() {
    let (bare, wrapped) = (bare(), fixture("22.43/basic.tgllp.patchtokens"));
    assert_eq!(Container::detect(&bare), Some(Container::Patchtokens));
    let (bare, wrapped) = (Program::parse(&bare).unwrap(), Program::parse(&wrapped).unwrap());
    assert!(bare.kernels().eq(wrapped.kernels()));
    assert_eq!((bare.spirv.is_some(), wrapped.spirv.is_some()), (false, true));
}

#[test]
fn the_wrapper_may_hold_a_zebin_or_only_spirv() {
    let (mut file, zebin) =
        (fixture("22.43/basic.tgllp.patchtokens"), fixture("22.43/queries.tgllp.zebin"));
    let (header, end) = (edit::section_header(&file, SHT_DEVICE_BINARY), file.len());
    edit::put(&mut file, header + 24, 8, end);
    edit::put(&mut file, header + 32, 8, zebin.len());
    file.extend(zebin);
    let program = Program::parse(&file).unwrap();
    assert_eq!(
        (program.format, program.find_kernel("ranges"), program.spirv.is_some()),
        (Format::Zebin, Some(0), true)
    );
    edit::put(&mut file, header + 32, 8, 0);
    assert!(matches!(select(&file, &Target::named("tgllp").unwrap()), Ok(Selection::Rebuild(_))));
}

#[test]
fn printf_strings_lose_their_escapes() {
    let file = fixture("22.43/linked.tgllp.patchtokens");
    let strings = kernel(&Program::parse(&file).unwrap(), "report").printf_strings;
    assert_eq!(strings, [(0, b"%s: %d %v2hlf 100%%\n".into()), (1, b"out".into())]);
    let (file, _) = with_kernel_tokens(&token(
        28,
        &[&words(&[9, 16])[..], b"\\a\\t\\r\\\\n\\\"\0\0\0\0\0"].concat(),
    ));
    assert_eq!(
        Program::parse(&file).unwrap().kernel(0).unwrap().printf_strings,
        [(9, b"\x07\t\r\\n\"".into())]
    );
}

#[test]
fn unknown_tokens_are_kept() {
    let (file, offset) = with_kernel_tokens(&token(77, b"abcd"));
    let kernel = Program::parse(&file).unwrap().kernel(0).unwrap();
    let [unknown] = &kernel.unknown[..] else { panic!("{:?}", kernel.unknown) };
    assert_eq!(
        (&*unknown.name, unknown.offset, &*unknown.data),
        ("token 77", offset, &b"abcd"[..])
    );
    assert!(!kernel.flags.contains(KernelFlags::UNKNOWN_PAYLOAD));

    let (file, _) = with_kernel_tokens(&token(17, &words(&[200, 0, 60, 4, 0])));
    assert!(
        Program::parse(&file)
            .unwrap()
            .kernel(0)
            .unwrap()
            .flags
            .contains(KernelFlags::UNKNOWN_PAYLOAD)
    );
    assert_eq!(
        Program::parse(&with_program_tokens(&token(78, b""))).unwrap().unknown[0].name,
        "token 78"
    );
}

#[test]
fn device_enqueue_and_cooperative_tokens() {
    let none = u32::MAX;
    let tokens = [
        (46, &[3, none, 64, 8][..]),
        (45, &[none, 72, 8]),
        (36, &[0, none, 80, 8]),
        (56, &[none, 88, 8]),
        (58, &[none, 96, 8]),
        (55, &[0, 2048]),
    ];
    let (file, _) =
        with_kernel_tokens(&tokens.map(|(code, body)| token(code, &words(body))).concat());
    let kernel = Program::parse(&file).unwrap().kernel(0).unwrap();
    assert!(
        matches!(&kernel.args[3].kind, ArgKind::Buffer(queue) if queue.kind == BufferKind::DeviceQueue)
    );
    let buffers = [
        ImplicitBuffer::DefaultQueue,
        ImplicitBuffer::EventPool,
        ImplicitBuffer::Sync,
        ImplicitBuffer::RayTracingGlobals,
    ];
    assert_eq!(
        buffers.map(|buffer| kernel.payload.buffer(buffer).unwrap().address),
        [72, 80, 88, 96].map(|offset| Some(Slot { offset, size: 8 }))
    );
    assert_eq!((kernel.scratch_size, kernel.payload.cross_thread_size), ([0, 2048], 128));
}

#[test]
fn older_compilers_have_short_symbols_in_the_program_list() {
    let name = |text: &str| format!("{text:\0<256}").into_bytes();
    let data = [token(42, &words(&[0, 16])), words(&[0, 0, 4, 0])].concat();
    let pointer = token(48, &words(&[0, 8, 0, 1, 0]));
    let symbols = token(53, &[words(&[1, 4, 4, 4]), name("table")].concat());
    let host_names = token(57, &[words(&[1]), name("table"), name("lut")].concat());
    let file = with_program_tokens(&[symbols, pointer, data, host_names].concat());
    let program = Program::parse(&file).unwrap();
    assert_eq!(
        program.address_of(program.exported("lut").unwrap(), &|_| Some(0x1000)),
        Some(0x1004)
    );
    assert_eq!(
        program.relocate(Segment::Constants, &|_| Some(0x1000)).unwrap(),
        words(&[0, 0, 0x1004, 0])
    );
}

#[test]
fn a_changed_instruction_fails_the_checksum() {
    let mut file = bare();
    file[FIRST_KERNEL + 100] ^= 1;
    let error = Program::parse(&file).unwrap().validate().unwrap_err();
    assert!(
        matches!(&error, Error::Malformed { offset: FIRST_KERNEL, problem, .. } if problem.contains("checksum")),
        "{error}"
    );
}

#[test]
fn errors_name_the_structure_and_the_offset() {
    for (tokens, expected, distance) in [
        (words(&[17, 0]), "patch token", 0),
        (words(&[17, 1 << 30]), "patch token", 8),
        (token(17, &words(&[1, 0])), "patch token fields", 8),
        (token(54, &words(&[u32::MAX, 1])), "patch token table", 12),
        (token(28, &words(&[0, u32::MAX])), "printf string", 16),
        (token(17, &words(&[9, 0, 60, 4, 0])), "patch token", 0),
    ] {
        let (file, start) = with_kernel_tokens(&tokens);
        let error = first_error(&file);
        assert!(
            matches!(error, Error::Malformed { structure, offset, .. } if (structure, offset) == (expected, start + distance)),
            "{error}"
        );
    }
    let mut file = bare();
    edit::put(&mut file, 16, 4, u32::MAX as usize);
    assert!(matches!(first_error(&file), Error::Limit { structure: "kernel count", .. }));
}
