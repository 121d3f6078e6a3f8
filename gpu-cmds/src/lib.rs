#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod declare;
pub mod gen12lp;
mod layout;
mod stream;

pub use layout::{Field, Layout, Printed, Structure};
pub use stream::{CommandSet, Decoded, Decoder, Truncated};
