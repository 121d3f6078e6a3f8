//! The functions that the simulator calls.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Once;

use ferrule_host::user;
use gpu_exec::host_time;
use gpu_sim_abi::observer::{ENTRY_POINT, EntryPoint, Mistake, NO_LABEL, Observer, VERSION, Walk};
use serde_json::json;

use crate::observation::{Observation, current};

/// What copies, fills and the code of a tool such as GT-Pin are called.
const UNLABELLED: &str = "(the driver's)";

/// Has the simulator in `library`, which is loaded, report what is to be observed.
///
/// # Safety
/// The library must keep to `gpu_sim_abi`.
pub unsafe fn attach(library: &Path) {
    static ATTACHED: Once = Once::new();
    let Some(observation @ &Observation { checks, counts, .. }) = current() else { return };
    let observer = Observer { checks, counts, label_index, bounds, mistake, walked };
    ATTACHED.call_once(|| {
        // SAFETY: by this function's contract, the entry point has this type.
        let accepted = unsafe {
            libloading::Library::new(library).and_then(|library| {
                Ok(library.get::<EntryPoint>(ENTRY_POINT.to_bytes_with_nul())?(VERSION, &observer))
            })
        };
        match accepted {
            Ok(true) => observation.reports.journal.instant("simulator", "the simulator starts"),
            _ => user::tell(format_args!("{} cannot be observed", library.display())),
        }
    });
}

/// Keeps a panic from unwinding into C.
fn with_observation<T>(call: impl FnOnce(&Observation) -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| current().map(call))).ok().flatten()
}

extern "C" fn label_index(kernel: u64) -> u8 {
    with_observation(|current| current.reports.launches.label_index(kernel))
        .flatten()
        .unwrap_or(NO_LABEL)
}

extern "C" fn bounds(address: u64, bounds: &mut [u64; 2]) -> bool {
    let usable = with_observation(|current| current.reports.guards.bounds(address)).flatten();
    usable.map(|usable| *bounds = [usable.start, usable.end]).is_some()
}

extern "C" fn mistake(mistake: &Mistake) {
    with_observation(|current| current.reports.explain(mistake));
}

extern "C" fn walked(walk: &Walk) {
    with_observation(|current| (current.traces || current.counts).then(|| current.record(walk)));
}

impl Observation {
    fn record(&self, walk: &Walk) {
        thread_local! {
            static IS_NAMED: Cell<bool> = const { Cell::new(false) };
        }
        let end = host_time();
        if !IS_NAMED.replace(true) {
            self.reports.journal.name_thread("simulated GPU");
        }
        // A range that its work-groups do not divide takes several walkers.
        let mut details = json!({ "first": walk.has_first_group, "simd": walk.simd_size });
        if self.counts {
            details["instructions"] = walk.instructions.into();
            details["channels"] = walk.channels.into();
            details["read"] = walk.bytes_read.into();
            details["written"] = walk.bytes_written.into();
        }
        let record = self.reports.launches.find(walk.walker);
        if let Some(record) = &record {
            let dimensions = record.grid.dimensions();
            details["global"] = record.grid.global()[..dimensions].into();
            details["local"] = record.grid.local()[..dimensions].into();
            details["spill"] = record.kernel.description().spill_size.into();
        }
        let name = record.as_ref().map_or(UNLABELLED, |record| &record.kernel.description().name);
        self.reports.journal.span(
            "launch",
            name,
            end.saturating_sub(walk.nanoseconds)..end,
            details,
        );
    }
}
