//! Which cores the pool's threads may run on.

use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;

/// Lets threads run wherever the caller may, except on one core. A scheduler often wakes a thread
/// on its waker's core, and a walker can be over before it has moved either of them.
pub(super) fn keep_off_core(threads: &[JoinHandle<()>], core: usize) {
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
