//! The driver's own threads. They start when there is a job, and all but the last end when there has
//! been none for a while.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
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

struct Sequence {
    jobs: VecDeque<Job>,
    running: bool,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), threads: 0, idle: 0 });
static JOB_POSTED: Condvar = Condvar::new();
static CALLBACKS: Mutex<Sequence> = Mutex::new(Sequence { jobs: VecDeque::new(), running: false });
static EXITING: AtomicBool = AtomicBool::new(false);
static FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_HELPER: Cell<bool> = const { Cell::new(false) };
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
pub(crate) fn reserve_thread() -> Result<()> {
    let mut pool = POOL.lock();
    let result = if pool.threads == 0 { pool.grow() } else { Ok(()) };
    result.map_err(|error| {
        tracing::error!(%error, "cannot start a thread");
        Error::OutOfHostMemory
    })
}

impl Pool {
    fn grow(&mut self) -> std::io::Result<()> {
        std::thread::Builder::new().name("ferrule".into()).spawn(serve)?;
        self.threads += 1;
        Ok(())
    }
}

/// Writes a line on standard error, which may be closed.
pub(crate) fn tell_user(message: std::fmt::Arguments<'_>) {
    let _ = std::io::stderr().write_all(format!("ferrule: {message}\n").as_bytes());
}

/// Runs the application's `callback` after those posted before it, on a thread that holds no lock
/// and that no queue depends on.
pub(crate) fn call_back(callback: Job) {
    let mut sequence = CALLBACKS.lock();
    sequence.jobs.push_back(callback);
    if !std::mem::replace(&mut sequence.running, true) {
        spawn(run_callbacks);
    }
}

/// Whether this thread is one of ours, which other threads may be waiting for.
pub(crate) fn is_helper() -> bool {
    IS_HELPER.get()
}

/// From now on, calls nothing of the application's: its state is being torn down.
pub(crate) fn begin_exit() {
    EXITING.store(true, Ordering::Relaxed);
}

/// Whether this thread must keep away from the application's code and memory.
pub(crate) fn must_stand_down() -> bool {
    EXITING.load(Ordering::Relaxed) && is_helper()
}

pub(crate) fn watch_forks() {
    extern "C" fn note_fork() {
        FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only sets a flag.
    unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
}

/// Fails in the child of a fork. Our threads are gone there, and the GPU's objects are still the parent's.
#[inline]
pub(crate) fn check_process() -> Result<()> {
    if is_forked() {
        tracing::error!("the child of a fork cannot use devices that its parent had opened");
        return Err(Error::OutOfResources);
    }
    Ok(())
}

#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

fn run_callbacks() {
    let mut sequence = CALLBACKS.lock();
    while let Some(callback) = sequence.jobs.pop_front() {
        if !must_stand_down() {
            MutexGuard::unlocked(&mut sequence, || run(callback));
        }
    }
    sequence.running = false;
}

fn serve() {
    IS_HELPER.set(true);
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

fn run(job: Job) {
    if catch_unwind(AssertUnwindSafe(job)).is_err() {
        tracing::error!("a background job panicked");
    }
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
        if !callbacks.is_empty() && !must_stand_down() {
            callbacks.drain(..).rev().for_each(|callback| callback());
        }
    }
}
