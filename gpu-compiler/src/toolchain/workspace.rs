//! The files of one run of the compiler.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use parking_lot::Mutex;

use crate::Error;

/// A private folder for one run's files, removed when dropped.
pub(crate) struct Workspace {
    root: PathBuf,
    dir: PathBuf,
}

impl Drop for Workspace {
    /// Removing a folder takes descriptors. With none left, it waits for the end of the next run.
    fn drop(&mut self) {
        static LEFTOVERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        let mut folders = std::mem::take(&mut *LEFTOVERS.lock());
        folders.push(std::mem::take(&mut self.root));
        folders.retain(|folder| fs::remove_dir_all(folder).is_err() && folder.exists());
        LEFTOVERS.lock().append(&mut folders);
    }
}

impl Workspace {
    /// `depth` is how many `..` a file name may hold and still stay inside.
    pub(crate) fn new(depth: usize) -> io::Result<Self> {
        let root = tempfile::tempdir_in(std::path::absolute(env::temp_dir())?)?.keep();
        let workspace = Self { dir: root.join("w/".repeat(depth + 1)), root };
        fs::create_dir_all(&workspace.dir)?;
        Ok(workspace)
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// The compiler's working directory.
    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> io::Result<()> {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
        fs::write(path, contents)
    }

    pub(crate) fn link(&self, name: &str, target: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, self.dir.join(name))
    }

    /// Reads an output, which releases of `ocloc` name differently.
    pub(crate) fn read_any(&self, names: &[&str]) -> Result<Vec<u8>, Error> {
        let output = names
            .iter()
            .find_map(|name| fs::read(self.dir.join(name)).ok().filter(|bytes| !bytes.is_empty()));
        output.ok_or_else(|| {
            Error::Rejected("error: ocloc reported success, but wrote no output".into())
        })
    }
}
