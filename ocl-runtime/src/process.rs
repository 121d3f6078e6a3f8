//! What changes when the process exits or forks.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::Duration;

use ferrule_host::user;
use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};
use crate::threads;

/// A process that is still there this long after it began to exit may be waiting for us.
const EXIT_PAUSE: Duration = Duration::from_secs(1);

/// The bits of [`PROCESS`].
const EXITING: u8 = 1;
const FORKED: u8 = 2;

static PROCESS: AtomicU8 = AtomicU8::new(0);
static PAUSE: Mutex<()> = Mutex::new(());
static RESUMED: Condvar = Condvar::new();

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
    if is_exiting() && threads::is_ours() {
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
pub(crate) fn check() -> Result<()> {
    if PROCESS.load(Ordering::Relaxed) == 0 { Ok(()) } else { check_unusual() }
}

#[cold]
fn check_unusual() -> Result<()> {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    if is_forked() {
        if !HAS_TOLD.swap(true, Ordering::Relaxed) {
            user::tell(format_args!(
                "the child of a fork cannot use devices that its parent had listed; fork earlier, \
                 or start the child with exec"
            ));
        }
        return Err(Error::OutOfResources);
    }
    if !threads::is_ours() {
        resume();
    }
    Ok(())
}

#[inline]
pub(crate) fn is_forked() -> bool {
    PROCESS.load(Ordering::Relaxed) & FORKED != 0
}
