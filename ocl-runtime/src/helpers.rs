//! The driver's own threads. They start when there is a job, and all but the last end when there has
//! been none for a while.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Error, Result};

pub(crate) type Job = Box<dyn FnOnce() + Send>;

const LINGER: Duration = Duration::from_secs(1);
/// A process that is still there this long after it began to exit may be waiting for us.
const EXIT_PAUSE: Duration = Duration::from_secs(1);

/// The bits of [`PROCESS`].
const EXITING: u8 = 1;
const FORKED: u8 = 2;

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
static PROCESS: AtomicU8 = AtomicU8::new(0);
static PAUSE: Mutex<()> = Mutex::new(());
static RESUMED: Condvar = Condvar::new();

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
        without_signals(|| std::thread::Builder::new().name("ferrule".into()).spawn(serve))?;
        self.threads += 1;
        Ok(())
    }
}

/// A thread that `start` makes takes none of the application's signals, apart from its own faults.
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid set, and this thread's mask is put back.
    unsafe {
        let (mut signals, mut usual) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut signals);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGPROF] {
            libc::sigdelset(&mut signals, fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &signals, &mut usual);
        let result = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, std::ptr::null_mut());
        result
    }
}

/// Writes a line on standard error, which may be closed. It takes no lock, so it is safe after a fork.
pub(crate) fn tell_user(message: std::fmt::Arguments<'_>) {
    let _ = rustix::io::write(std::io::stderr(), format!("ferrule: {message}\n").as_bytes());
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

/// Keeps our threads away from the application's code and memory, which are being torn down.
pub(crate) fn begin_exit() {
    PROCESS.fetch_or(EXITING, Ordering::Relaxed);
}

fn is_exiting() -> bool {
    PROCESS.load(Ordering::Relaxed) & EXITING != 0
}

/// Precedes a use of the application's code or memory, with no lock held. While the process exits, a
/// thread of ours stays here, unless the application turns out to need it still.
pub(crate) fn pause_for_exit() {
    if is_exiting() && is_helper() {
        RESUMED.wait_while_for(&mut PAUSE.lock(), |()| is_exiting(), EXIT_PAUSE);
        resume();
    }
}

fn resume() {
    let _pause = PAUSE.lock();
    PROCESS.fetch_and(!EXITING, Ordering::Relaxed);
    RESUMED.notify_all();
}

pub(crate) fn watch_forks() {
    extern "C" fn note_fork() {
        PROCESS.fetch_or(FORKED, Ordering::Relaxed);
    }
    // SAFETY: the handler only sets a flag.
    unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
}

/// Precedes commands and waits. It fails in the child of a fork: our threads are gone there, and the
/// GPU's objects are still the parent's.
#[inline]
pub(crate) fn check_process() -> Result<()> {
    if PROCESS.load(Ordering::Relaxed) == 0 { Ok(()) } else { check_unusual_process() }
}

#[cold]
fn check_unusual_process() -> Result<()> {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    if is_forked() {
        if !HAS_TOLD.swap(true, Ordering::Relaxed) {
            tell_user(format_args!(
                "the child of a fork cannot use devices that its parent had listed; fork earlier, \
                 or start the child with exec"
            ));
        }
        return Err(Error::OutOfResources);
    }
    if !is_helper() {
        resume();
    }
    Ok(())
}

#[inline]
pub(crate) fn is_forked() -> bool {
    PROCESS.load(Ordering::Relaxed) & FORKED != 0
}

fn run_callbacks() {
    let mut sequence = CALLBACKS.lock();
    while let Some(callback) = sequence.jobs.pop_front() {
        MutexGuard::unlocked(&mut sequence, || {
            pause_for_exit();
            run(callback);
        });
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
        if !callbacks.is_empty() {
            pause_for_exit();
            callbacks.drain(..).rev().for_each(|callback| callback());
        }
    }
}
