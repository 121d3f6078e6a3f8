//! Copies of memory that another thread, or a GPU, may be using at the same time.
//!
//! In Rust such a race is undefined behaviour, even for a plain copy. These functions call libc through
//! a pointer that the compiler may assume nothing about. What happens there is what relaxed atomic
//! accesses to each byte would do: a race gives a mixture of old and new bytes, and no more.

use std::ffi::{c_int, c_void};

fn opaque<Function: Copy>(function: Function) -> Function {
    // SAFETY: a reference can be read.
    unsafe { std::ptr::read_volatile(&function) }
}

/// Copies `size` bytes. The two ranges may overlap.
///
/// # Safety
/// `from` must be valid for reads of that size, and `to` for writes.
#[inline]
pub unsafe fn copy(from: *const u8, to: *mut u8, size: usize) {
    type Move = unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> *mut c_void;
    // SAFETY: by this function's contract.
    unsafe { opaque::<Move>(libc::memmove)(to.cast(), from.cast(), size) };
}

/// Sets `size` bytes to `value`.
///
/// # Safety
/// `to` must be valid for writes of that size.
#[inline]
pub unsafe fn fill(to: *mut u8, value: u8, size: usize) {
    type Set = unsafe extern "C" fn(*mut c_void, c_int, usize) -> *mut c_void;
    // SAFETY: by this function's contract.
    unsafe { opaque::<Set>(libc::memset)(to.cast(), value.into(), size) };
}

/// Whether two ranges of `size` bytes hold the same.
///
/// # Safety
/// Both must be valid for reads of that size.
#[inline]
pub unsafe fn are_equal(first: *const u8, second: *const u8, size: usize) -> bool {
    type Compare = unsafe extern "C" fn(*const c_void, *const c_void, usize) -> c_int;
    // SAFETY: by this function's contract.
    unsafe { opaque::<Compare>(libc::memcmp)(first.cast(), second.cast(), size) == 0 }
}
