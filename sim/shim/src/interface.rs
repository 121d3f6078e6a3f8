//! The functions that a driver gets with `dlopen`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;
use std::{ptr, slice};

use gpu_sim_abi::node::{Interface, VERSION};
use rustix::io::Errno;
use sim_device::{Node, Sharing};

use crate::{guard, open_node};

static INTERFACE: Interface = Interface { open, ioctl, map, unmap, close };

#[unsafe(no_mangle)]
extern "C" fn gpu_shim_interface(version: u32) -> *const Interface {
    if version == VERSION { &INTERFACE } else { ptr::null() }
}

unsafe extern "C" fn open(device: *const c_char, reason: *mut c_char, size: usize) -> *mut c_void {
    // SAFETY: the interface takes a C string, and a buffer with its size.
    let (device, reason) =
        unsafe { (CStr::from_ptr(device), slice::from_raw_parts_mut(reason.cast::<u8>(), size)) };
    match open_node(&device.to_string_lossy(), Sharing::Lent) {
        Ok(node) => Box::into_raw(Box::new(node)).cast(),
        Err(error) => {
            reason.fill(0);
            // A long reason is cut short.
            let _ = write!(&mut reason[..size.saturating_sub(1)], "{error}");
            ptr::null_mut()
        }
    }
}

/// # Safety
/// `node` must have come from `open`, and not be closed.
unsafe fn with_node(node: *mut c_void, call: impl FnOnce(&Node) -> Result<(), Errno>) -> c_int {
    // SAFETY: the caller vouches for the node.
    guard(|| call(unsafe { &*node.cast() })).err().map_or(0, Errno::raw_os_error)
}

unsafe extern "C" fn ioctl(node: *mut c_void, request: u32, argument: *mut c_void) -> c_int {
    // SAFETY: the interface takes an open node, and an argument that suits the request.
    unsafe { with_node(node, |node| node.ioctl(request, argument)) }
}

unsafe extern "C" fn map(
    node: *mut c_void,
    offset: u64,
    size: usize,
    start: *mut *mut c_void,
) -> c_int {
    // SAFETY: the interface takes an open node, and room for the answer.
    unsafe { with_node(node, |node| node.lend(offset, size).map(|lent| start.write(lent))) }
}

unsafe extern "C" fn unmap(node: *mut c_void, start: *mut c_void, _size: usize) -> c_int {
    // SAFETY: the interface takes an open node.
    unsafe { with_node(node, |node| node.take_back(start)) }
}

unsafe extern "C" fn close(node: *mut c_void) {
    // SAFETY: the interface takes an open node, and gives it up.
    let node = unsafe { Box::from_raw(node.cast::<Node>()) };
    let _ = guard(|| {
        drop(node);
        Ok(())
    });
}
