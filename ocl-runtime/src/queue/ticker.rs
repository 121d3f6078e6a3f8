//! Submits the batches that nobody flushes.
//!
//! Waking a thread costs more than a launch. So one thread ticks for as long as any queue is busy, and
//! only the first command after a pause has to start it.

use std::sync::Weak;
use std::time::Duration;

use parking_lot::Mutex;

use crate::{Queue, threads};

const PERIOD: Duration = Duration::from_micros(400);

struct Ticker {
    newcomers: Vec<Weak<Queue>>,
    running: bool,
}

static TICKER: Mutex<Ticker> = Mutex::new(Ticker { newcomers: Vec::new(), running: false });

/// Calls [`Queue::tick`] every period, until that asks for no more.
pub(super) fn watch(queue: Weak<Queue>) {
    let mut ticker = TICKER.lock();
    ticker.newcomers.push(queue);
    if !std::mem::replace(&mut ticker.running, true) {
        threads::spawn(run);
    }
}

fn run() {
    let mut queues = Vec::new();
    loop {
        std::thread::sleep(PERIOD);
        queues.append(&mut TICKER.lock().newcomers);
        queues.retain(|queue| queue.upgrade().is_some_and(|queue| queue.tick()));
        let mut ticker = TICKER.lock();
        if queues.is_empty() && ticker.newcomers.is_empty() {
            ticker.running = false;
            return;
        }
    }
}
