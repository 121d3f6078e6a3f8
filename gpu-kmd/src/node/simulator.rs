//! A render node in a library.

use std::ffi::{CStr, CString, c_int, c_void};
use std::path::Path;
use std::ptr::{self, NonNull};

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
use rustix::io::Errno;

use gpu_sim_abi::node::{ENTRY_POINT, EntryPoint, Interface, VERSION};

#[derive(Debug)]
pub(super) struct Simulator {
    interface: &'static Interface,
    node: NonNull<c_void>,
}

// SAFETY: the interface lets any thread use a node at any time.
unsafe impl Send for Simulator {}
// SAFETY: as for `Send`.
unsafe impl Sync for Simulator {}

impl Simulator {
    pub(super) unsafe fn open(library: &Path, device: &str) -> Result<Self, String> {
        // SAFETY: the caller vouches for the library.
        let interface = unsafe { load(library) }?;
        let device = CString::new(device).map_err(|error| error.to_string())?;
        let mut message = [0_u8; 256];
        // SAFETY: the name ends in a zero, and the message comes with its size.
        let node = unsafe {
            (interface.open)(device.as_ptr(), message.as_mut_ptr().cast(), message.len())
        };
        let message = || CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy();
        Ok(Self { interface, node: NonNull::new(node).ok_or_else(message)? })
    }

    pub(super) unsafe fn ioctl(&self, request: u32, argument: *mut c_void) -> Result<(), Errno> {
        // SAFETY: the node is open, and the caller vouches for the argument.
        check(unsafe { (self.interface.ioctl)(self.node.as_ptr(), request, argument) })
    }

    pub(super) fn map(&self, offset: u64, size: usize) -> Result<*mut c_void, Errno> {
        let mut start = ptr::null_mut();
        // SAFETY: the node is open, and `start` has room for the answer.
        check(unsafe { (self.interface.map)(self.node.as_ptr(), offset, size, &raw mut start) })?;
        Ok(start)
    }

    pub(super) unsafe fn unmap(&self, start: *mut c_void, size: usize) -> Result<(), Errno> {
        // SAFETY: the node is open, and the caller gives the range up.
        check(unsafe { (self.interface.unmap)(self.node.as_ptr(), start, size) })
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        // SAFETY: the node is open, and nothing uses it after this.
        unsafe { (self.interface.close)(self.node.as_ptr()) }
    }
}

unsafe fn load(path: &Path) -> Result<&'static Interface, String> {
    // The simulator has threads, so its code must never be unmapped.
    let flags = RTLD_LAZY | RTLD_LOCAL | libc::RTLD_NODELETE;
    // SAFETY: the caller vouches for the library, and so for its entry point's type. What that
    // returns is null or lasts as long as the library, which is for ever.
    let interface = unsafe {
        let library = Library::open(Some(path), flags).map_err(|error| error.to_string())?;
        let entry = library.get::<EntryPoint>(ENTRY_POINT.to_bytes_with_nul());
        entry.map_err(|error| error.to_string())?(VERSION).as_ref()
    };
    interface.ok_or_else(|| format!("{} lacks version {VERSION} of the interface", path.display()))
}

fn check(errno: c_int) -> Result<(), Errno> {
    if errno == 0 { Ok(()) } else { Err(Errno::from_raw_os_error(errno)) }
}
