//! The harness of the end-to-end tests, which use the driver as applications do: through the ICD loader.
//!
//! The driver, the simulator and `ferrule` are taken from the build folder of the running test, so
//! `cargo build --workspace` comes first.

mod gpu;
mod process;

pub use gpu::{Arg, Gpu, Local, Plain, api, device, extension, platform};
pub use process::{artifact, finish, is_rerun, rerun, rerun_on_intel_driver, succeed, test_name};
