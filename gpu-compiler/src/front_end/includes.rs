//! Finds the files that a source may include, without running the preprocessor.
//!
//! The search errs on the wide side: it follows directives in comments and in branches that are
//! not taken, and reads every candidate on the include path, not only the first.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use ferrule_host::cache::{Key, KeyBuilder};
use memchr::memmem;

/// More headers than this, and the build is not cached.
const MAX_FILES: usize = 4096;

/// A digest of every file that `texts` may read. `None` means that only the preprocessor can
/// tell what they expand to.
pub(super) fn digest<'a>(texts: impl Iterator<Item = &'a [u8]>, dirs: &[PathBuf]) -> Option<Key> {
    let mut key = KeyBuilder::default();
    let mut pending = Vec::new();
    for text in texts {
        pending.extend(candidates(text, None, dirs)?);
    }
    let mut seen = HashSet::new();
    while let Some(path) = pending.pop() {
        // A header's own includes are relative to the folder it was found in, link or not.
        let Some(dir) = path.parent().and_then(|dir| dir.canonicalize().ok()) else { continue };
        if !path.is_file() || !seen.insert(dir.join(path.file_name()?)) {
            continue;
        }
        let text = fs::read(&path).ok().filter(|_| seen.len() <= MAX_FILES)?;
        key.add(path.as_os_str().as_encoded_bytes()).add(&text);
        pending.extend(candidates(&text, Some(&dir), dirs)?);
    }
    Some(key.finish())
}

fn candidates(text: &[u8], own_dir: Option<&Path>, dirs: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let names = included_names(text)?;
    let dirs = own_dir.into_iter().chain(dirs.iter().map(PathBuf::as_path));
    Some(dirs.flat_map(|dir| names.iter().map(move |name| dir.join(name))).collect())
}

/// The operands of `#include`, `#include_next` and `__has_include`.
fn included_names(text: &[u8]) -> Option<Vec<String>> {
    let text = String::from_utf8_lossy(text).replace("\\\r\n", "").replace("\\\n", "");
    if ["__DATE__", "__TIME", "#import"].iter().any(|word| text.contains(word)) {
        return None;
    }
    let mut names = Vec::new();
    for at in memmem::find_iter(text.as_bytes(), "include") {
        let before = text[..at].trim_end_matches([' ', '\t']);
        let after = &text[at + "include".len()..];
        let after = after.strip_prefix("_next").unwrap_or(after);
        let is_directive =
            ["#", "%:", "??=", "*/", "__has_"].iter().any(|lead| before.ends_with(lead));
        if !is_directive || after.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
            continue;
        }
        let operand = after.trim_start_matches([' ', '\t', '(']).strip_prefix(['"', '<'])?;
        let name = operand.split(['"', '>', '\n']).next()?;
        if name.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        names.push(name.to_owned());
    }
    Some(names)
}
