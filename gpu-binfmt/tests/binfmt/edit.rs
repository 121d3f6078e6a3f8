//! Byte-level edits of 64-bit ELF files, which share nothing with the crate's reader. The fuzz targets use them too.

const SECTION_HEADER_SIZE: usize = 64;
const SHT_ZE_INFO: u32 = 0xff00_0011;

/// The little-endian number of `size` bytes at `offset`.
pub(crate) fn get(file: &[u8], offset: usize, size: usize) -> usize {
    file[offset..offset + size].iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

/// Stores a little-endian number in `size` bytes at `offset`.
pub(crate) fn put(file: &mut [u8], offset: usize, size: usize, value: usize) {
    file[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
}

/// The offset of the header of the first section of this type.
pub(crate) fn section_header(file: &[u8], kind: u32) -> usize {
    let headers = (get(file, 0x28, 8)..).step_by(SECTION_HEADER_SIZE).take(get(file, 0x3c, 2));
    headers
        .into_iter()
        .find(|header| get(file, header + 4, 4) == kind as usize)
        .expect("a section of this type")
}

/// The contents of the first section of this type.
pub(crate) fn section(file: &[u8], kind: u32) -> &[u8] {
    let header = section_header(file, kind);
    &file[get(file, header + 24, 8)..][..get(file, header + 32, 8)]
}

/// The text of a zebin's `.ze_info`.
pub(crate) fn ze_info(zebin: &[u8]) -> &str {
    str::from_utf8(section(zebin, SHT_ZE_INFO)).expect("UTF-8")
}

/// A zebin with another `.ze_info`, which starts where the file ended.
pub(crate) fn with_ze_info(zebin: &[u8], text: &[u8]) -> Vec<u8> {
    let header = section_header(zebin, SHT_ZE_INFO);
    let mut file = [zebin, text].concat();
    put(&mut file, header + 24, 8, zebin.len());
    put(&mut file, header + 32, 8, text.len());
    file
}
