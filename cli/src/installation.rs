//! Where Ferrule's other files are.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
pub(crate) use ocl_runtime::icd_loader::DRIVER;

pub(crate) const SIMULATOR: &str = "libgpu_shim.so";
pub(crate) const HOST_COMPILER: &str = "ferrule-jit";
/// Where they are, from this program: in a build folder, and once installed.
const FOLDERS: [&str; 2] = ["", "../lib/ferrule"];

pub(crate) fn find(name: &str) -> Result<PathBuf> {
    let mut folder = env::current_exe().context("cannot find this program's own folder")?;
    folder.pop();
    let found = FOLDERS.iter().find_map(|to| folder.join(to).join(name).canonicalize().ok());
    let package = if name == DRIVER { "ferrule" } else { "ferrule-simulator" };
    found.with_context(|| {
        format!(
            "{name} is not in {} or in ../lib/ferrule; it comes with the package {package}, or from \
             `cargo build`",
            folder.display()
        )
    })
}
