//! How the simulator's threads wait for each other.

use std::time::{Duration, Instant};

/// About what it costs to sleep and be woken.
const SPIN_TIME: Duration = Duration::from_micros(50);

/// Polls for a moment, which is cheaper than sleeping when the wait is short. The core goes to any
/// other thread that wants it.
pub(crate) fn spin_until(ready: impl Fn() -> bool) -> bool {
    if ready() {
        return true;
    }
    let start = Instant::now();
    while start.elapsed() < SPIN_TIME {
        std::thread::yield_now();
        if ready() {
            return true;
        }
    }
    false
}

/// Polls for a moment, then sleeps between calls of `unpark`.
pub(crate) fn park_until(ready: impl Fn() -> bool) {
    if !spin_until(&ready) {
        while !ready() {
            std::thread::park();
        }
    }
}
