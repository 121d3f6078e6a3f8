//! Bans a context that keeps the GPU and finishes nothing.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Shared;

const CHECKS_PER_LIMIT: u32 = 16;

/// The watchdog counts checks instead of reading a clock, so that time in a debugger or a stopped
/// process does not count.
pub(super) fn run(shared: &Shared, limit: Duration) {
    while !shared.closed.load(Ordering::SeqCst) {
        std::thread::park_timeout(limit / CHECKS_PER_LIMIT);
        if let Some(context) = &*shared.running.lock()
            && !context.is_excused.load(Ordering::Relaxed)
            && context.stalled_checks.fetch_add(1, Ordering::Relaxed) >= CHECKS_PER_LIMIT
        {
            context.ban();
        }
    }
}
