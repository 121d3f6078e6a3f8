//! What the driver sees of the machine's GPUs.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use gpu_kmd::uapi::Ioctl;
use gpu_kmd::uapi::i915::{GetParam, PARAM_CHIPSET_ID};

use crate::{fail, next};

const NODE: &CStr = c"/dev/dri/renderD128";
const PCI_DEVICES: &[u8] = b"/sys/bus/pci/devices";

fn number(variable: &str) -> Option<i32> {
    std::env::var(variable).ok()?.parse().ok()
}

/// # Safety
/// `argument` must be that of this request, which has succeeded.
pub(crate) unsafe fn disguise(request: u32, argument: *mut c_void) {
    // SAFETY: by this function's contract.
    unsafe {
        if request == GetParam::REQUEST
            && let GetParam { param: PARAM_CHIPSET_ID, value } = *argument.cast()
            && let Some(id) = number("FAULTS_PCI_ID")
        {
            *(value as *mut i32) = id;
        }
    }
}

fn redirect(path: &CStr) -> CString {
    let moved = path.to_bytes().strip_prefix(PCI_DEVICES).and_then(|rest| {
        CString::new([std::env::var_os("FAULTS_SYSFS")?.as_encoded_bytes(), rest].concat()).ok()
    });
    moved.unwrap_or_else(|| path.into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut c_void {
    // SAFETY: the argument is that of libc's `opendir`.
    unsafe {
        let moved = redirect(CStr::from_ptr(path));
        let path = moved.as_ptr();
        next!(opendir(path: *const c_char) -> *mut c_void)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn access(path: *const c_char, mode: c_int) -> c_int {
    // SAFETY: the arguments are those of libc's `access`.
    unsafe {
        if CStr::from_ptr(path) == NODE {
            return number("FAULTS_OPEN").map_or(0, |errno| fail(errno, -1));
        }
        next!(access(path: *const c_char, mode: c_int) -> c_int)
    }
}

macro_rules! interpose_open {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, flags: c_int, mode: u32) -> c_int {
            // SAFETY: the arguments are those of libc's `open`.
            unsafe {
                let moved = redirect(CStr::from_ptr(path));
                let path = moved.as_ptr();
                match (*moved == *NODE).then(|| number("FAULTS_OPEN")).flatten() {
                    Some(errno) => fail(errno, -1),
                    None => next!($name(path: *const c_char, flags: c_int, mode: u32) -> c_int),
                }
            }
        }
    )*};
}
interpose_open!(open open64);
