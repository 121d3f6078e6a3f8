//! Any bytes after the magic number of an archive.

#![no_main]

libfuzzer_sys::fuzz_target!(|members: &[u8]| ferrule_fuzz::exercise(
    &[b"!<arch>\n", members].concat()
));
