//! The platform's place among those of other drivers. Most programs take the first one.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ocl_runtime::{Platform, icd_loader};
use opencl_sys::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};

/// The ocl-icd loader counts these devices of each platform, in every OpenCL process, to sort the
/// platforms by them.
const SORTING_QUERIES: [u64; 3] = [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ALL];

/// The count that an application was given before the devices were opened.
static PROMISED: AtomicUsize = AtomicUsize::new(0);

/// Whether the platform has no device, and a loader that does not sort could still list it first.
pub(super) fn would_displace_another() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let is_unsorted = std::env::var_os("OCL_ICD_PLATFORM_SORT").is_some_and(|v| v == "none");
        Platform::count_beside_other_drivers() == Some(0)
            && (icd_loader::load_other_drivers()
                || is_unsorted && !icd_loader::other_drivers().is_empty())
    })
}

/// Answers a query of `clGetDeviceIDs` without opening a device, while the process's queries are
/// those of a loader that sorts.
pub(super) fn count_unopened(kind: u64, wants_handles: bool) -> Option<usize> {
    static ANSWERED: AtomicUsize = AtomicUsize::new(0);
    let next = |answered: usize| {
        (!wants_handles && SORTING_QUERIES.get(answered) == Some(&kind)).then_some(answered + 1)
    };
    if ANSWERED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).is_err() {
        ANSWERED.store(SORTING_QUERIES.len(), Ordering::Relaxed);
        return None;
    }
    // A platform that is alone needs no sorting, so the application is asking.
    if kind == CL_DEVICE_TYPE_CPU || !icd_loader::has_other_platform() {
        return None;
    }
    let count = Platform::count_beside_other_drivers()?;
    // Only a loader goes on to the last query.
    PROMISED.store(if kind == CL_DEVICE_TYPE_GPU { count } else { 0 }, Ordering::Relaxed);
    Some(count)
}

/// Takes the count that the caller may have sized its array by. A device can still fail to open.
pub(super) fn take_promised() -> usize {
    PROMISED.swap(0, Ordering::Relaxed)
}
