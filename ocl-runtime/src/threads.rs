//! The driver's own threads. They start when there is a job, and all but the last end when there has
//! been none for a while.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Error, Result};

pub(crate) type Job = Box<dyn FnOnce() + Send>;

const LINGER: Duration = Duration::from_secs(1);

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), threads: 0, idle: 0 });
static JOB_POSTED: Condvar = Condvar::new();

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `job` on a thread of its own, so it may block.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    pool.jobs.push_back(Box::new(job));
    if pool.idle >= pool.jobs.len() {
        JOB_POSTED.notify_one();
    } else if let Err(error) = pool.grow() {
        tracing::warn!(%error, "cannot start a thread; the job waits for the next free one");
    }
}

/// Makes sure that there is a thread, so that a job gets done when no more can be started.
pub(crate) fn reserve_one() -> Result<()> {
    let mut pool = POOL.lock();
    let result = if pool.threads == 0 { pool.grow() } else { Ok(()) };
    result.map_err(|error| {
        tracing::error!(%error, "cannot start a thread");
        Error::OutOfHostMemory
    })
}

impl Pool {
    fn grow(&mut self) -> std::io::Result<()> {
        ferrule_host::thread::spawn("ferrule", serve)?;
        self.threads += 1;
        Ok(())
    }
}

/// Whether this thread is one of ours, which other threads may be waiting for.
pub(crate) fn is_ours() -> bool {
    IS_OURS.get()
}

fn serve() {
    IS_OURS.set(true);
    let mut pool = POOL.lock();
    loop {
        while let Some(job) = pool.jobs.pop_front() {
            MutexGuard::unlocked(&mut pool, || run(job));
        }
        pool.idle += 1;
        let timed_out = if pool.threads > 1 {
            JOB_POSTED.wait_for(&mut pool, LINGER).timed_out()
        } else {
            JOB_POSTED.wait(&mut pool);
            false
        };
        pool.idle -= 1;
        if timed_out && pool.jobs.is_empty() && pool.threads > 1 {
            pool.threads -= 1;
            return;
        }
    }
}

/// Keeps a panic in `job` from ending the thread.
pub(crate) fn run(job: Job) {
    if catch_unwind(AssertUnwindSafe(job)).is_err() {
        tracing::error!("a background job panicked");
    }
}
