//! Turns the records that a kernel's `printf` calls leave into text.

mod format;

use gpu_binfmt::printf::{self, Strings};

/// The text of the whole records in `buffer`, which `kernel` has filled, that fit in `limit` bytes.
pub(crate) fn to_text(kernel: &gpu_exec::Kernel, buffer: &[u8], limit: usize) -> Vec<u8> {
    let (indexed, loaded) =
        (&kernel.description().printf_strings, kernel.module().printf_strings());
    let strings =
        if indexed.is_empty() { Strings::Addressed(&loaded) } else { Strings::Indexed(indexed) };
    let mut text = Vec::new();
    let records = printf::records(buffer, strings);
    if records.overflowed() || buffer.len() < printf::HEADER_SIZE as usize {
        tracing::warn!(
            "a kernel's printf output was cut short at its buffer's size, {} bytes",
            buffer.len()
        );
    }
    for record in records {
        let whole = text.len();
        match record {
            Ok(record) => format::write(&mut text, record.format, &mut record.values.iter()),
            Err(error) => tracing::warn!("the rest of a kernel's printf output is lost: {error}"),
        }
        if text.len() > limit {
            tracing::warn!("a kernel's printf output was cut short at the context's {limit} bytes");
            text.truncate(whole);
            break;
        }
    }
    text
}
