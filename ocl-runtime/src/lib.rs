//! OpenCL on Intel GPUs as a safe Rust API.
