//! Any text as the `.ze_info` of a zebin that is otherwise sound.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| ferrule_fuzz::exercise(&ferrule_fuzz::with_ze_info(
    text
)));
