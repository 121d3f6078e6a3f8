//! Writes the cache of compiled code. It is done here so that an application that exits before the
//! compiler does still finds the code on its next run.

use std::io::{self, Write};
use std::path::Path;

const DEFAULT_LIMIT_MIB: u64 = 512;
/// The files are spread over this many folders, and each gets its share of the limit.
const FOLDERS: u64 = 16;

/// The file appears whole or not at all, so processes share the cache without a lock.
pub(crate) fn store(path: &Path, contents: &[u8]) -> io::Result<()> {
    let limit = std::env::var("FERRULE_CACHE_MIB").ok().and_then(|text| text.trim().parse().ok());
    let share = limit.unwrap_or(DEFAULT_LIMIT_MIB).saturating_mul((1 << 20) / FOLDERS);
    let (Some(folder), Some(room)) = (path.parent(), share.checked_sub(contents.len() as u64))
    else {
        return Ok(());
    };
    std::fs::create_dir_all(folder)?;
    keep_newest(folder, room)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

fn keep_newest(folder: &Path, mut room: u64) -> io::Result<()> {
    let describe = |entry: std::fs::DirEntry| {
        let file = entry.metadata().ok()?;
        Some((std::cmp::Reverse(file.modified().ok()?), file.len(), entry.path()))
    };
    let mut files: Vec<_> = folder.read_dir()?.flatten().filter_map(describe).collect();
    files.sort_unstable();
    for (_, size, path) in files {
        match room.checked_sub(size) {
            Some(left) => room = left,
            // Another process may have removed it first.
            None => drop(std::fs::remove_file(path)),
        }
    }
    Ok(())
}
