//! Bans a context that keeps the GPU and finishes nothing.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Shared;

const CHECKS_PER_LIMIT: u32 = 16;

/// It counts checks instead of reading a clock, so that time in a debugger or a stopped process
/// does not count.
pub(super) fn run(shared: &Shared, limit: Duration) {
    let (mut progress, mut stalled_checks) = (0, 0);
    while !shared.closed.load(Ordering::SeqCst) {
        std::thread::park_timeout(limit / CHECKS_PER_LIMIT);
        let running = shared.running.lock();
        let previous = std::mem::replace(&mut progress, shared.progress.load(Ordering::Relaxed));
        stalled_checks =
            if running.is_some() && previous == progress { stalled_checks + 1 } else { 0 };
        if let (Some(context), CHECKS_PER_LIMIT..) = (&*running, stalled_checks) {
            context.ban();
        }
    }
}
