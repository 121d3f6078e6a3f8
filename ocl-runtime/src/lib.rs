//! OpenCL on Intel GPUs as a safe Rust API.

mod error;

pub use error::{Error, Result};
