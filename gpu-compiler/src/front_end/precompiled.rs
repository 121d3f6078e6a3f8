//! Keeps the compiler's own headers parsed. Parsing them is most of a small program's build.

use std::path::PathBuf;

use super::clang::with_clang_flags;
use super::source;
use crate::Error;
use crate::cache::{Key, Output};
use crate::job::Job;
use crate::toolchain::Workspace;

const FILE_NAME: &str = ".headers.pch";

/// What an entry says in place of its log, if it has no key of a header's file.
const WANTED: &str = "wanted";
const UNAVAILABLE: &str = "unavailable";

/// The front end's state after its headers, for one set of options: a file in the cache.
pub(super) struct Precompiled(PathBuf);

impl Precompiled {
    /// From the cache. Making it costs more than one use saves, so the second call does that.
    pub(super) fn find(job: &Job, internal: &str, flags: &str) -> Option<Self> {
        let cache = job.cache.as_ref()?;
        let key = job.key(FILE_NAME).add(internal).add(flags).finish();
        let Some(Output { log: state, file }) = cache.load(&key) else {
            cache.store(&key, WANTED, &[]);
            return None;
        };
        if state == UNAVAILABLE {
            return None;
        }
        let stored = Key::from_bytes(&file).and_then(|file| cache.find_file(&file));
        let make_and_store = || {
            let made = make(job, internal, flags);
            // This stays if the header is too large for the cache.
            cache.store(&key, UNAVAILABLE, &[]);
            let file = cache.store_file(&made.inspect_err(|why| tracing::debug!("{why}")).ok()?);
            cache.find_file(&file).inspect(|_| cache.store(&key, "", file.as_ref()))
        };
        stored.or_else(make_and_store).map(Self)
    }

    /// Links to the file, and returns the internal options that read it.
    pub(super) fn lay_out(&self, workspace: &Workspace, internal: &str) -> Result<String, Error> {
        workspace.link(FILE_NAME, &self.0)?;
        Ok(with_clang_flags(internal, &["-include-pch", FILE_NAME]))
    }
}

fn make(job: &Job, internal: &str, flags: &str) -> Result<Vec<u8>, Error> {
    let workspace = Workspace::new(0)?;
    workspace.write(source::FILE_NAME, b"\n")?;
    // The headers' text goes along, since the folder that they seem to lie in will be gone.
    let internal =
        with_clang_flags(internal, &["-emit-pch", "-fmodules-embed-all-files", "-o", FILE_NAME]);
    // Any other output would be parsed, and there is none.
    let arguments = ["-llvm_text", "-file", source::FILE_NAME, "-options", flags];
    job.compile(&workspace, &internal, &arguments, &[])?;
    workspace.read_any(&[FILE_NAME])
}
