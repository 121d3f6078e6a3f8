//! `libgpu_shim.so`: the simulator as a render node.
//!
//! Preloaded, it stands in for `/dev/dri/renderD128` and serves any driver (`preload`). Loaded with
//! `dlopen`, it offers the same through a table of functions (`interface`). Its versions of libc's
//! functions then come after libc's in every symbol search, so nothing is interposed.

mod interface;
#[path = "../../../ocl-icd/src/logging.rs"]
mod logging;
mod observer;
mod preload;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use rustix::io::Errno;
use sim_device::{Config, ConfigError, Node, Sharing};

fn open_node(device: &str, sharing: Sharing) -> Result<Node, ConfigError> {
    static LOGGING: Once = Once::new();
    LOGGING.call_once(logging::start);
    Ok(Node::open(Config::from_environment(device)?, sharing))
}

/// Keeps a panic from unwinding into C.
fn guard<T>(call: impl FnOnce() -> Result<T, Errno>) -> Result<T, Errno> {
    panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Errno::IO))
}
