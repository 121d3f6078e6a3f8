#![doc = include_str!("../README.md")]

mod buffer;
mod context;
mod device;
mod driver;
mod error;
mod i915;
mod info;
mod node;
mod space;
pub mod uapi;
mod xe;

pub use buffer::{Access, Buffer, Mapping};
pub use context::{Context, ContextOptions, Engine, Fence, Health, Priority};
pub use device::{Device, discover};
pub use error::{Error, Result};
pub use info::{DeviceInfo, LocalMemory, Topology};
pub use node::Node;
pub use space::{AddressSpace, Binding, GpuAddress, Residency};

/// The granularity of buffers, imported memory and bindings.
pub const PAGE_SIZE: u64 = 4096;
