//! Whether an application finds the driver.

use std::error::Error;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Report;
use crate::installation::{self, DRIVER};

const LOADER: &str = "libOpenCL.so.1";
const VENDORS: &str = "/etc/OpenCL/vendors";
/// What takes the place of that folder, in the order in which loaders look.
const OVERRIDES: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];

pub(super) fn examine(report: &mut Report) {
    match load(LOADER) {
        Ok(()) => report.ok(format_args!("the ICD loader, {LOADER}, is installed")),
        Err(error) => report.problem(
            format_args!("there is no ICD loader: {error}"),
            "install the package ocl-icd-libopencl1",
        ),
    }
    let driver = match installation::find(DRIVER) {
        Ok(driver) => driver,
        Err(error) => return report.problem(error, "install Ferrule again"),
    };
    match load(&driver) {
        Ok(()) => examine_registration(report, &driver),
        Err(error) => report.problem(
            format_args!("the driver cannot be loaded: {error}"),
            "build Ferrule on this system, or install it again",
        ),
    }
}

fn load(library: impl AsRef<OsStr>) -> Result<(), String> {
    // SAFETY: neither a loader nor the driver does anything until it is called.
    let library = unsafe { libloading::Library::new(library) };
    library.map(std::mem::forget).map_err(|error| error.source().unwrap_or(&error).to_string())
}

fn examine_registration(report: &mut Report, driver: &Path) {
    let chosen = OVERRIDES.into_iter().find_map(|name| {
        Some((name, PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?)))
    });
    let place = chosen.as_ref().map_or(Path::new(VENDORS), |(_, place)| place);
    let registered = registrations(place);
    let is_ours = |library: &Path| library.canonicalize().is_ok_and(|library| library == driver);
    if let Some((file, _)) = registered.iter().find(|(_, library)| is_ours(library)) {
        return report.ok(format_args!("the driver is registered, in {}", file.display()));
    }
    let (driver, shown) = (driver.display(), place.display());
    let register = |file: &Path| {
        let file = file.display();
        format!("run `echo '{driver}' | sudo tee '{file}'`, or start programs with `ferrule run`")
    };
    match (registered.iter().find(|(_, library)| library.ends_with(DRIVER)), &chosen) {
        (Some((file, other)), _) => report.problem(
            format_args!(
                "{} registers {}, which is {}",
                file.display(),
                other.display(),
                if other.exists() { "another copy of the driver" } else { "missing" }
            ),
            register(file),
        ),
        (None, Some((name, _))) => report.problem(
            format_args!(
                "the driver is not registered in {shown}, to which {name} confines the loader"
            ),
            format_args!("unset {name}, or set it to {driver}"),
        ),
        (None, None) => report.problem(
            format_args!("the driver is not registered in {shown}"),
            register(&place.join("ferrule.icd")),
        ),
    }
}

/// The libraries that a folder of `.icd` files, one such file or a library's own path stands for,
/// each with the file that names it.
fn registrations(place: &Path) -> Vec<(PathBuf, PathBuf)> {
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let files = match fs::read_dir(place) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) if is_icd(place) => vec![Path::new(VENDORS).join(place), place.into()],
        Err(_) => return vec![(place.into(), place.into())],
    };
    let library = |file: PathBuf| {
        let library = fs::read_to_string(&file).ok()?.trim().into();
        Some((file, library))
    };
    files.into_iter().filter(|file| is_icd(file)).filter_map(library).collect()
}
