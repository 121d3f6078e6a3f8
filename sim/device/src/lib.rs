//! A software Intel GPU behind the kernel driver's interface.
//!
//! A [`Node`] answers the ioctls of i915 or xe (`drm`), and queues the batches that they submit. One thread
//! takes turns between the contexts (`scheduler`) and runs their commands (`streamer`). A walker's
//! work-groups are spread over all cores (`pool`).

mod clock;
mod config;
mod drm;
mod dump;
mod memory;
mod node;
mod pool;
mod scheduler;
mod streamer;
mod thread;

pub use config::{Config, ConfigError, KernelDriver, Model};
pub use memory::Sharing;
pub use node::Node;
pub use thread::spawn;
