//! The driver's side of `ferrule run --check`, `--trace` and `--stats`.
//!
//! The simulator sees addresses and instructions. This gives them the names that the user knows.
//! `FERRULE_OBSERVE` lists what is wanted, and `FERRULE_JOURNAL` names the file that gets the events.
//! Without the first, a call and a launch each pay for one test.

mod guard;
mod journal;
mod launches;
mod mistakes;
mod simulator;

use std::sync::{Arc, LazyLock};

use gpu_mem::Allocation;
use serde_json::json;

use self::guard::Guards;
use self::journal::Journal;
use self::launches::Launches;
use self::mistakes::Reports;
pub(crate) use self::simulator::attach;
use crate::dispatch::Launch;
use crate::{Context, Error, Platform};

struct Observation {
    checks: bool,
    traces: bool,
    counts: bool,
    journal: Journal,
    guards: Guards,
    launches: Launches,
    reports: Reports,
}

#[inline]
fn current() -> Option<&'static Observation> {
    static CURRENT: LazyLock<Option<Observation>> = LazyLock::new(|| {
        let list = std::env::var("FERRULE_OBSERVE").ok()?;
        let [checks, traces, counts] =
            ["check", "trace", "stats"].map(|name| list.split(',').any(|entry| entry == name));
        (checks || traces || counts).then(|| Observation {
            checks,
            traces,
            counts,
            journal: Journal::from_environment(),
            guards: Guards::default(),
            launches: Launches::default(),
            reports: Reports::default(),
        })
    });
    CURRENT.as_ref()
}

#[inline]
fn checking() -> Option<&'static Observation> {
    current().filter(|observation| observation.checks)
}

pub(crate) fn is_checking() -> bool {
    checking().is_some()
}

/// Gets the memory of a buffer of `size` bytes from `allocate`, which may be asked for more.
#[inline]
pub(crate) fn allocate<E>(
    size: usize,
    allocate: impl FnOnce(usize) -> Result<Allocation, E>,
) -> Result<Arc<Allocation>, E> {
    let Some(observation) = checking() else { return allocate(size).map(Arc::new) };
    let allocation = Arc::new(allocate(guard::padded(size))?);
    observation.guards.keep(&allocation, size);
    Ok(allocation)
}

/// Shares the application's own memory that has become a buffer.
pub(crate) fn imported(allocation: Allocation) -> Arc<Allocation> {
    let allocation = Arc::new(allocation);
    if let Some(observation) = checking() {
        observation.guards.watch_import(&allocation);
    }
    allocation
}

/// Lets the simulator's reports of `launch`, which is complete, be traced back to it.
#[inline]
pub(crate) fn label(launch: &mut Launch, context: &Context) {
    // A tool takes the same entry of the binding table.
    if let Some(observation) = current().filter(|_| context.tool().is_none()) {
        observation.launches.label(launch);
    }
}

/// The error of a launch whose argument at `index` has been released.
#[cold]
pub(crate) fn released_argument(kernel: &gpu_binfmt::Kernel<'_>, index: usize) -> Error {
    let argument = mistakes::argument_name(kernel, index);
    let message = format!("kernel `{}`: {argument} has been released", kernel.name);
    match checking() {
        Some(observation) => observation.report(message.clone(), &message),
        None => tracing::error!("{message}"),
    }
    Error::InvalidKernelArgs
}

/// A call of the application's, on its way into the timeline of `ferrule run --trace`.
#[derive(Debug)]
pub struct TracedCall {
    start: u64,
}

impl TracedCall {
    /// Starts timing a call, if calls are traced.
    #[inline]
    pub fn begin() -> Option<Self> {
        current().filter(|current| current.traces).map(|_| Self { start: Platform::host_time() })
    }

    /// Records the call under `name`.
    pub fn end(self, name: &str, error: Option<Error>) {
        let details = error.map_or(json!({}), |error| json!({ "error": error.to_string() }));
        if let Some(observation) = current() {
            observation.journal.span("call", name, self.start..Platform::host_time(), details);
        }
    }
}
