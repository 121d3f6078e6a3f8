#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod declare;
pub mod gen12lp;
mod layout;
mod listing;
mod state;
mod stream;
pub mod xe_hpg;

pub use layout::{Field, Layout, Printed, Structure};
pub use listing::list_batch;
pub use state::State;
pub use stream::{CommandSet, Decoded, Decoder, Truncated};
