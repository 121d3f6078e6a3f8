//! Preloaded, this is a Tiger Lake at `/dev/dri/renderD128` that finishes each batch as it is submitted.
//! It does a batch's fence writes and runs no kernel, so all time that passes is the driver's.
//!
//! | variable | effect |
//! | --- | --- |
//! | `NULL_NODE_SUBMIT_US` | each submission takes this long, as it does in a kernel |
//!
//! `null_node_counts` tells the process what has happened so far. The node trusts its driver.

mod batch;
mod node;

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_kmd::uapi::IOCTL_TYPE;
use rustix::io::Errno;

use node::Node;

const PATH: &CStr = c"/dev/dri/renderD128";

fn node() -> MutexGuard<'static, Option<Node>> {
    static NODE: Mutex<Option<Node>> = Mutex::new(None);
    NODE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn fail(errno: Errno) -> c_int {
    // SAFETY: libc gives each thread a valid `errno`.
    unsafe { libc::__errno_location().write(errno.raw_os_error()) };
    -1
}

/// Writes how many ioctls, submissions and walkers there have been.
#[unsafe(no_mangle)]
extern "C" fn null_node_counts(counts: &mut [u64; 3]) {
    *counts = node().as_ref().map_or([0; 3], |node| [node.ioctls, node.submissions, node.walkers]);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the arguments are those of libc's `ioctl`.
    unsafe {
        if (request >> 8) as u8 == IOCTL_TYPE
            && let Some(node) = &mut *node()
        {
            return node.ioctl(request as u8, argument).map_or_else(fail, |()| 0);
        }
        libc::syscall(libc::SYS_ioctl, fd, request, argument) as c_int
    }
}

unsafe fn open_file(folder: c_int, path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the arguments are those of libc's `openat`.
    unsafe {
        if path.is_null() || CStr::from_ptr(path) != PATH {
            return libc::syscall(libc::SYS_openat, folder, path, flags, mode) as c_int;
        }
    }
    let mut node = node();
    let opened =
        node.take().map_or_else(Node::new, Ok).and_then(|opened| node.insert(opened).open());
    opened.unwrap_or_else(fail)
}

macro_rules! interpose {
    ($($name:ident($($argument:ident: $type:ty),*) => $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            // SAFETY: the arguments are those of the libc function of this name.
            unsafe { $call }
        }
    )*};
}

interpose! {
    open(path: *const c_char, flags: c_int, mode: libc::mode_t) => open_file(libc::AT_FDCWD, path, flags, mode);
    open64(path: *const c_char, flags: c_int, mode: libc::mode_t) => open_file(libc::AT_FDCWD, path, flags, mode);
    __open_2(path: *const c_char, flags: c_int) => open_file(libc::AT_FDCWD, path, flags, 0);
    __open64_2(path: *const c_char, flags: c_int) => open_file(libc::AT_FDCWD, path, flags, 0);
}
