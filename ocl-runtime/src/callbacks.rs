//! Calls of the application's functions, which no lock of the driver's may be held for.

use std::collections::VecDeque;

use parking_lot::{Mutex, MutexGuard};

use crate::process::pause_for_exit;
use crate::threads::{self, Job};

struct Sequence {
    jobs: VecDeque<Job>,
    running: bool,
}

static CALLBACKS: Mutex<Sequence> = Mutex::new(Sequence { jobs: VecDeque::new(), running: false });

/// Runs the application's `callback` after those posted before it, on a thread that holds no lock
/// and that no queue depends on.
pub(crate) fn post(callback: Job) {
    let mut sequence = CALLBACKS.lock();
    sequence.jobs.push_back(callback);
    if !std::mem::replace(&mut sequence.running, true) {
        threads::spawn(run_callbacks);
    }
}

fn run_callbacks() {
    let mut sequence = CALLBACKS.lock();
    while let Some(callback) = sequence.jobs.pop_front() {
        MutexGuard::unlocked(&mut sequence, || {
            pause_for_exit();
            threads::run(callback);
        });
    }
    sequence.running = false;
}

/// The callbacks that run, latest first, when their object is destroyed.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Job>>);

impl Destructors {
    pub(crate) fn push(&self, callback: Job) {
        self.0.lock().push(callback);
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = self.0.get_mut();
        if !callbacks.is_empty() {
            pause_for_exit();
            callbacks.drain(..).rev().for_each(|callback| callback());
        }
    }
}
