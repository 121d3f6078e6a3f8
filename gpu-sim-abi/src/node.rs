//! The C interface of a library that stands in for a render node.

use std::ffi::{CStr, c_char, c_int, c_void};

/// The version of [`Interface`]. Any change to it takes a new number.
pub const VERSION: u32 = 1;

/// The symbol of the library's [`EntryPoint`].
pub const ENTRY_POINT: &CStr = c"gpu_shim_interface";

/// Returns the given version of the interface, or null if the library lacks it.
pub type EntryPoint = unsafe extern "C" fn(version: u32) -> *const Interface;

/// What a process does with a render node. Any thread may call at any time, and a result of
/// `c_int` is zero or an `errno`.
#[repr(C)]
#[derive(Debug)]
pub struct Interface {
    /// Opens the named device. On failure it returns null, and writes a zero-terminated reason.
    pub open: unsafe extern "C" fn(
        device: *const c_char,
        reason: *mut c_char,
        size: usize,
    ) -> *mut c_void,
    /// Answers an ioctl.
    pub ioctl:
        unsafe extern "C" fn(node: *mut c_void, request: u32, argument: *mut c_void) -> c_int,
    /// Maps the buffer at `offset` for reading and writing, and stores its address in `start`.
    pub map: unsafe extern "C" fn(
        node: *mut c_void,
        offset: u64,
        size: usize,
        start: *mut *mut c_void,
    ) -> c_int,
    /// Ends one whole mapping.
    pub unmap: unsafe extern "C" fn(node: *mut c_void, start: *mut c_void, size: usize) -> c_int,
    /// Closes a node that has no mappings left.
    pub close: unsafe extern "C" fn(node: *mut c_void),
}
