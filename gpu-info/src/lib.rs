#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

mod capabilities;
mod chip;
mod family;
mod ip_version;
mod part;
mod quirks;

pub use capabilities::Capabilities;
pub use chip::Chip;
pub use family::Family;
pub use ip_version::IpVersion;
pub use part::Part;
pub use quirks::Quirks;
