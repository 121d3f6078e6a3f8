//! What the user has asked to be observed, and the hook that gathers it.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use gpu_exec::{Hook, Launch, Result, host_time};
use gpu_mem::Allocation;
use serde_json::json;

use crate::guard;
use crate::journal::Journal;
use crate::mistakes::Reports;

pub(crate) struct Observation {
    pub(crate) checks: bool,
    pub(crate) traces: bool,
    pub(crate) counts: bool,
    pub(crate) reports: Reports,
}

#[inline]
pub(crate) fn current() -> Option<&'static Observation> {
    static CURRENT: LazyLock<Option<Observation>> = LazyLock::new(|| {
        let list = std::env::var("FERRULE_OBSERVE").ok()?;
        let [checks, traces, counts] =
            ["check", "trace", "stats"].map(|name| list.split(',').any(|entry| entry == name));
        (checks || traces || counts).then(|| Observation {
            checks,
            traces,
            counts,
            reports: Reports::new(Journal::from_environment()),
        })
    });
    CURRENT.as_ref()
}

/// The hook that a runtime must call, if `FERRULE_OBSERVE` asks for anything.
#[inline]
pub fn hook() -> Option<&'static dyn Hook> {
    current().map(|observation| observation as _)
}

impl Hook for Observation {
    fn launch_enqueued(&self, launch: &mut Launch) -> Result<Option<Box<dyn Send>>> {
        self.reports.launches.label(launch);
        Ok(None)
    }

    fn checks_bounds(&self) -> bool {
        self.checks
    }

    fn padded_size(&self, size: usize) -> usize {
        if self.checks { guard::padded(size) } else { size }
    }

    fn allocated(&self, allocation: &Arc<Allocation>, size: usize) {
        if self.checks {
            self.reports.guards.keep(allocation, size);
        }
    }

    fn imported(&self, allocation: &Arc<Allocation>) {
        if self.checks {
            self.reports.guards.watch_import(allocation);
        }
    }

    fn misused(&self, message: &str) {
        match self.checks {
            true => self.reports.report(message.into(), message),
            false => tracing::error!("{message}"),
        }
    }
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
        current().filter(|current| current.traces).map(|_| Self { start: host_time() })
    }

    /// Records the call under `name`.
    pub fn end(self, name: &str, error: Option<impl Display>) {
        let details = error.map_or(json!({}), |error| json!({ "error": error.to_string() }));
        if let Some(observation) = current() {
            observation.reports.journal.span("call", name, self.start..host_time(), details);
        }
    }
}
