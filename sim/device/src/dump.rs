//! Writes a listing of each submission.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io, process};

use gpu_cmds::{State, list_batch};
use sim_memory::AddressSpace;
use zerocopy::IntoBytes;

/// Lists the batch at `start`, which `context` is about to run in `state`.
pub(crate) fn write(
    folder: &Path,
    context: u32,
    start: u64,
    mut state: State,
    memory: &AddressSpace,
) -> io::Result<()> {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    let path = folder.join(format!("{}-{number:06}-context{context}.txt", process::id()));

    let mut text = String::new();
    let read = |address, dwords: &mut [u32]| memory.read(address, dwords.as_mut_bytes()).is_ok();
    list_batch(&mut text, start, &mut state, &read).expect("a string takes any text");
    fs::create_dir_all(folder)?;
    fs::write(path, text)
}
