//! What the process may do with its own pages.

use rustix::mm::{self, Advice};

use crate::block::PAGE;

/// Whether the process may write the `size` bytes at `host`. Before Linux 5.14 the answer is always no.
pub fn is_writable(host: *mut u8, size: usize) -> bool {
    let offset = host.addr() % PAGE;
    let (start, length) = (host.wrapping_sub(offset).cast(), offset.saturating_add(size));
    // SAFETY: this advice faults pages in, and changes no byte.
    unsafe { mm::madvise(start, length, Advice::LinuxPopulateWrite) }.is_ok()
}

/// Whether the process is known not to be allowed to write all of the `size` bytes at `host`. Before
/// Linux 5.14, which refuses the question even for no bytes, the answer is always no.
pub fn is_read_only(host: *mut u8, size: usize) -> bool {
    !is_writable(host, size) && is_writable(std::ptr::null_mut(), 0)
}
