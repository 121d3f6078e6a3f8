//! Where Ferrule's other files are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ferrule_host::installation;
pub(crate) use ocl_runtime::icd_loader::DRIVER;

pub(crate) const SIMULATOR: &str = "libgpu_shim.so";
pub(crate) const HOST_COMPILER: &str = "ferrule-jit";

pub(crate) fn find(name: &str) -> Result<PathBuf> {
    let package = if name == DRIVER { "ferrule" } else { "ferrule-simulator" };
    installation::find(name).with_context(|| {
        let folder = installation::own_file().and_then(Path::parent).unwrap_or(Path::new(""));
        format!(
            "{name} is not in {} or in ../lib/ferrule; it comes with the package {package}, or from \
             `cargo build`",
            folder.display()
        )
    })
}
