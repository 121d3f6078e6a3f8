//! Reads the code generator's listing of its virtual instructions.
//!
//! It folds a negation or an `abs` into a rotation as a source modifier. The GPU's `rol` and `ror`
//! have none, so the modifier is silently dropped, and only this listing still shows it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};

use memchr::memmem;

use crate::toolchain::Workspace;

/// These have it write a listing of each kernel into its working directory. The code stays the same.
pub(super) const SETTINGS: [&str; 3] =
    ["EnableVISASlowpath", "EnableVISADumpCommonISA", "DumpToCurrentDir"];

pub(super) const LOST_MODIFIER: &str = "Intel's compiler gets a rotation of a negated or absolute \
    value, or by one, wrong in this program. Store that value in a volatile variable first.";

pub(super) fn has_rotation_with_modifier(workspace: &Workspace) -> io::Result<bool> {
    for entry in fs::read_dir(workspace.dir())? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "isaasm") {
            continue;
        }
        for line in BufReader::new(File::open(path)?).split(b'\n') {
            let line = line?;
            let has = |words: [&str; 2]| {
                words.iter().any(|word| memmem::find(&line, word.as_bytes()).is_some())
            };
            if has([" rol (", " ror ("]) && has(["(-", "(abs)"]) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
