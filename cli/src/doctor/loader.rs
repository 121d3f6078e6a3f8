//! Whether an application finds the driver.

use std::error::Error;
use std::ffi::OsStr;
use std::path::Path;

use ocl_runtime::icd_loader::{Registration, Vendors};

use super::Report;
use crate::installation::{self, DRIVER};

const LOADER: &str = "libOpenCL.so.1";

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
    let vendors = Vendors::from_environment();
    let (place, registered) = (&vendors.place, vendors.registrations());
    let is_ours = |library: &Path| library.canonicalize().is_ok_and(|library| library == driver);
    if let Some(ours) = registered.iter().find(|entry| is_ours(&entry.library)) {
        return report.ok(format_args!("the driver is registered, in {}", ours.source.display()));
    }
    let (driver, shown) = (driver.display(), place.display());
    let register = |file: &Path| {
        let file = file.display();
        format!("run `echo '{driver}' | sudo tee '{file}'`, or start programs with `ferrule run`")
    };
    match (registered.iter().find(|entry| entry.library.ends_with(DRIVER)), vendors.variable) {
        (Some(Registration { source: file, library: other }), _) => report.problem(
            format_args!(
                "{} registers {}, which is {}",
                file.display(),
                other.display(),
                if other.exists() { "another copy of the driver" } else { "missing" }
            ),
            register(file),
        ),
        (None, Some(name)) => report.problem(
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
