//! Keeps the compiler's own headers parsed. Parsing them is most of a small program's build.

use std::ffi::OsString;
use std::path::PathBuf;

use super::cache::Key;
use super::ocloc::Workspace;
use super::{Compiler, Failure, source};

const FILE_NAME: &str = ".headers.pch";

/// What an entry says in place of its log, if it has no key of a header's file.
const WANTED: &str = "wanted";
const UNAVAILABLE: &str = "unavailable";

/// The front end's state after its headers, for one set of options: a file in the cache.
pub(super) struct Precompiled(PathBuf);

impl Precompiled {
    /// From the cache. Making it costs more than one use saves, so the second call does that.
    pub(super) fn find(compiler: &Compiler, internal: &str, flags: &str) -> Option<Self> {
        let cache = compiler.cache.as_ref()?;
        let key =
            compiler.key(&compiler.compile_arguments(internal)).add(FILE_NAME).add(flags).finish();
        let Some((state, [file])) = cache.load(&key) else {
            cache.store(&key, WANTED, &[Vec::new()]);
            return None;
        };
        if state == UNAVAILABLE {
            return None;
        }
        let stored = Key::from_bytes(&file).and_then(|file| cache.find_file(&file));
        let make_and_store = || {
            let made = make(compiler, internal, flags);
            // This stays if the header is too large for the cache.
            cache.store(&key, UNAVAILABLE, &[Vec::new()]);
            let file = cache.store_file(&made.inspect_err(|why| tracing::debug!("{why}")).ok()?);
            cache.find_file(&file).inspect(|_| cache.store(&key, "", &[file.as_ref().to_vec()]))
        };
        stored.or_else(make_and_store).map(Self)
    }

    /// Links to the file, and returns the internal options that read it.
    pub(super) fn lay_out(&self, workspace: &Workspace, internal: &str) -> Result<String, Failure> {
        workspace.link(FILE_NAME, &self.0)?;
        Ok(with_clang_flags(internal, &["-include-pch", FILE_NAME]))
    }
}

fn make(compiler: &Compiler, internal: &str, flags: &str) -> Result<Vec<u8>, Failure> {
    let workspace = Workspace::new(0)?;
    workspace.write(source::FILE_NAME, b"\n")?;
    // The headers' text goes along, since the folder that they seem to lie in will be gone.
    let internal =
        with_clang_flags(internal, &["-emit-pch", "-fmodules-embed-all-files", "-o", FILE_NAME]);
    let mut arguments = compiler.compile_arguments(&internal);
    // Any other output would be parsed, and there is none.
    let rest = ["-llvm_text", "-file", source::FILE_NAME, "-options", flags];
    arguments.extend(rest.map(OsString::from));
    compiler.ocloc.run(&workspace, &arguments)?;
    workspace.read_any(&[FILE_NAME])
}

/// `ocloc` has no way to pass flags to Clang, but hands it each `-D` up to the next space, and
/// Clang splits at tabs too. A release that does otherwise makes no header, and is only slower.
fn with_clang_flags(internal: &str, flags: &[&str]) -> String {
    format!("{internal} -D__FERRULE_PRECOMPILED__\t{}", flags.join("\t"))
}
