//! `libgpu_shim.so`: the simulator as a render node.
//!
//! Preloaded, it stands in for `/dev/dri/renderD128` and serves any driver (`preload`). Loaded with
//! `dlopen`, it offers the same through a table of functions (`interface`). Its versions of libc's
//! functions then come after libc's in every symbol search, so nothing is interposed.

mod interface;
mod observer;
mod preload;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use rustix::io::Errno;
use sim_device::{Config, ConfigError, Node, Sharing};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

fn open_node(device: &str, sharing: Sharing) -> Result<Node, ConfigError> {
    static LOGGING: Once = Once::new();
    LOGGING.call_once(start_logging);
    Ok(Node::open(Config::from_environment(device)?, sharing))
}

/// The library has its own copy of `tracing`, apart from any in the application or the driver.
fn start_logging() {
    if let Some(filter) = std::env::var("FERRULE_LOG").ok().and_then(|f| f.parse::<Targets>().ok())
    {
        let to_stderr = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        let _ = tracing_subscriber::registry().with(to_stderr).with(filter).try_init();
    }
}

/// Keeps a panic from unwinding into C.
fn guard<T>(call: impl FnOnce() -> Result<T, Errno>) -> Result<T, Errno> {
    panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Errno::IO))
}
