//! Threads that live in other people's processes.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use std::{io, ptr};

const STACK_SIZE: usize = 8 << 20;
/// About what it costs to sleep and be woken.
const SPIN_TIME: Duration = Duration::from_micros(50);

unsafe extern "C" {
    fn fesetenv(environment: *const c_void) -> c_int;
}

/// Starts a thread that takes none of the application's signals, and does not inherit its rounding
/// and denormal modes.
pub fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name.into()).stack_size(STACK_SIZE).spawn(|| {
        let mut signals = MaybeUninit::uninit();
        // SAFETY: the set is filled before it is read, and an address of -1 is `FE_DFL_ENV`.
        unsafe {
            libc::sigfillset(signals.as_mut_ptr());
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGPROF] {
                libc::sigdelset(signals.as_mut_ptr(), fault);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, signals.as_ptr(), ptr::null_mut());
            fesetenv(ptr::without_provenance(usize::MAX));
        }
        run();
    })
}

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

/// Lets threads run wherever the caller may, except on one core. A scheduler often wakes a thread
/// on its waker's core, and a walker can be over before it has moved either of them.
pub(crate) fn keep_off_core(threads: &[JoinHandle<()>], core: usize) {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros is an empty set, `core` is checked against its size, and the handles keep
    // the threads' ids valid. A set that has become empty is refused, which leaves them as they are.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        if core < 8 * size && libc::sched_getaffinity(0, size, &mut cores) == 0 {
            libc::CPU_CLR(core, &mut cores);
            for thread in threads {
                libc::pthread_setaffinity_np(thread.as_pthread_t(), size, &cores);
            }
        }
    }
}
