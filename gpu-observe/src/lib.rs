#![doc = include_str!("../README.md")]

mod guard;
mod journal;
mod launches;
mod mistakes;
mod observation;
mod simulator;

pub use observation::{TracedCall, hook};
pub use simulator::attach;
