//! Threads that live in other people's processes.

use std::ffi::{c_int, c_void};
use std::thread::{Builder, JoinHandle};
use std::{io, mem, ptr};

/// What the main thread usually has. The application's callbacks may count on it.
const STACK_SIZE: usize = 8 << 20;
/// A thread must take the signals of its own faults, and a profiler's.
const OWN_SIGNALS: [c_int; 5] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGPROF];

unsafe extern "C" {
    fn fesetenv(environment: *const c_void) -> c_int;
}

/// Starts a thread that takes none of the application's signals, and does not inherit its rounding
/// and denormal modes.
pub fn spawn<T: Send + 'static>(
    name: &str,
    run: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let builder = Builder::new().name(name.into()).stack_size(STACK_SIZE);
    let start = || {
        // SAFETY: an address of -1 is `FE_DFL_ENV`, the environment that Rust code assumes.
        unsafe { fesetenv(ptr::without_provenance(usize::MAX)) };
        run()
    };
    // A thread inherits its mask, so no signal reaches it before it could set one.
    // SAFETY: all zeros is a valid set, and this thread's mask is put back.
    unsafe {
        let (mut signals, mut usual) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut signals);
        for signal in OWN_SIGNALS {
            libc::sigdelset(&mut signals, signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &signals, &mut usual);
        let thread = builder.spawn(start);
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, ptr::null_mut());
        thread
    }
}
