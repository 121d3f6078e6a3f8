//! The decoder and printer against Intel's assembler, `iga64` from Debian's `libigc-tools`.

mod kernels;
mod model;
mod oracle;
mod random;
