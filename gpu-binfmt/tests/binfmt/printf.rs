//! Printf records, laid out as IGC's `OpenCLPrintfResolution` writes them.

use gpu_binfmt::Error;
use gpu_binfmt::printf::{Record, Scalar, Strings, Value, records};

use crate::words;

const TEXT: &[u8] = b"%s: %d 100%%\0out\0%v3hhx %v2lf %p\0";
const ADDRESSED: Strings<'_> = Strings::Addressed(&[(0x7_0000_1000, TEXT)]);

fn buffer(body: &[u32]) -> Vec<u8> {
    words(&[&[4 + 4 * body.len() as u32], body].concat())
}

fn decode<'a>(buffer: &'a [u8], strings: Strings<'a>) -> Vec<Record<'a>> {
    records(buffer, strings).map(Result::unwrap).collect()
}

fn int(bits: u64, size: u8) -> Scalar {
    Scalar::Int { bits, size }
}

#[test]
fn strings_are_named_by_address_or_by_index() {
    let expected = [Record {
        format: b"%s: %d 100%%",
        values: vec![Value::String(b"out"), Value::Scalar(int(0xffff_fffe, 4))],
    }];
    assert_eq!(decode(&buffer(&[0x1000, 7, 5, 0x100d, 7, 3, -2_i32 as u32]), ADDRESSED), expected);
    let strings = [(3, b"out".into()), (4, expected[0].format.into())];
    let twice = buffer(&[4, 5, 3, 3, -2_i32 as u32, 3]);
    assert_eq!(
        decode(&twice, Strings::Indexed(&strings)),
        [expected[0].clone(), Record { format: b"out", values: vec![] }]
    );
}

#[test]
fn vectors_are_packed_but_reserve_four_bytes_an_element() {
    let buffer = buffer(&[
        0x1011,
        7,
        9,
        3,
        0x0003_02ff,
        0,
        0,
        14,
        2,
        0,
        0x3ff8_0000,
        0,
        0xc000_0000,
        7,
        0x1000,
        7,
    ]);
    let bytes = Value::Vector(vec![int(0xff, 1), int(2, 1), int(3, 1)]);
    let doubles = Value::Vector(vec![Scalar::Float(1.5), Scalar::Float(-2.0)]);
    assert_eq!(
        decode(&buffer, ADDRESSED)[0].values,
        [bytes, doubles, Value::Pointer(0x7_0000_1000)]
    );
}

#[test]
fn a_call_with_too_many_or_too_few_arguments_does_not_spoil_the_next() {
    let buffer = buffer(&[0x100d, 7, 4, 1.5_f32.to_bits(), 0x1000, 7, 0x100d, 7]);
    let counts: Vec<_> =
        decode(&buffer, ADDRESSED).iter().map(|record| record.values.len()).collect();
    assert_eq!(counts, [1, 0, 0]);
}

#[test]
fn a_format_may_travel_in_the_buffer() {
    let buffer = buffer(&[4, 1 << 31, u32::from_le_bytes(*b"%lu\0"), 6, 1, 2]);
    assert_eq!(
        decode(&buffer, ADDRESSED),
        [Record { format: b"%lu", values: vec![Value::Scalar(int(0x2_0000_0001, 8))] }]
    );
}

#[test]
fn an_overflow_keeps_whole_records() {
    let whole = buffer(&[0x100d, 7, 0x1000, 7, 5, 0x100d, 7, 3, 1]);
    for length in 12..whole.len() {
        assert!(records(&whole[..length], ADDRESSED).overflowed());
        assert_eq!(decode(&whole[..length], ADDRESSED).len(), 1, "{length}");
    }
    assert!(!records(&whole, ADDRESSED).overflowed());
    assert_eq!(decode(&words(&[4000, 0x100d, 7, u32::MAX, 0x100d, 7]), ADDRESSED).len(), 1);
    assert_eq!(
        (decode(&[], ADDRESSED), decode(&words(&[0, 0x100d, 7]), ADDRESSED)),
        (vec![], vec![])
    );
}

#[test]
fn garbage_ends_in_one_error_with_its_offset() {
    let (stray, long) =
        (buffer(&[0x100d, 7, 0xdead, 0, 0x100d, 7]), buffer(&[0x1011, 7, 9, 1 << 30]));
    let stray: Vec<_> = records(&stray, ADDRESSED).collect();
    assert!(matches!(
        stray[..],
        [Ok(_), Err(Error::Malformed { structure: "printf record", offset: 12, .. })]
    ));
    assert!(matches!(
        records(&long, ADDRESSED).next(),
        Some(Err(Error::Limit { offset: 16, limit: 16, .. }))
    ));
}
