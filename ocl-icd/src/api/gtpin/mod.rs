//! GT-Pin's C interface, as a [`Tool`](ocl_runtime::Tool) of each context.

mod interface;
mod services;
mod session;

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use interface::{Callbacks, Events, Services, Status, Version};
pub(crate) use session::{Session, context_created, watch};

const LIBRARY: &CStr = c"libgtpin.so";
const OPEN_FUNCTION: &CStr = c"OpenGTPinOCL";

static CALLBACKS: OnceLock<Callbacks> = OnceLock::new();

/// The handshake: reports the interface's version, takes the tool's callbacks and gives it the driver's services.
///
/// # Safety
/// Each pointer must be null or valid, and the callbacks must be as `gtpin_ocl_interface.h` describes them.
#[unsafe(export_name = "GTPin_Init")]
pub(crate) unsafe extern "C" fn init(
    events: *const Events,
    services: *mut Services,
    version: *mut Version,
) -> Status {
    if CALLBACKS.get().is_some() {
        return Status::InstanceAlreadyCreated;
    }
    if !version.is_null() {
        // SAFETY: by this function's contract.
        unsafe { version.write(interface::VERSION) };
    }
    // SAFETY: by this function's contract.
    let Some(events) = unsafe { events.as_ref() }.filter(|_| !services.is_null()) else {
        return if version.is_null() { Status::InvalidArgument } else { Status::Success };
    };
    let Some(callbacks) = events.callbacks() else { return Status::InvalidArgument };
    // SAFETY: by this function's contract.
    unsafe { services.write(services::ALL) };
    CALLBACKS.set(callbacks).map_or(Status::InstanceAlreadyCreated, |()| Status::Success)
}

/// Starts the tool that `ZET_ENABLE_PROGRAM_INSTRUMENTATION` asks for, before the first context is made.
pub(crate) fn load_tool() {
    // Not a `Once`: the tool may itself create a context.
    static TRIED: AtomicBool = AtomicBool::new(false);
    let is_wanted = || {
        std::env::var("ZET_ENABLE_PROGRAM_INSTRUMENTATION")
            .is_ok_and(|value| value.trim().parse::<i64>().is_ok_and(|value| value != 0))
    };
    if !TRIED.swap(true, Ordering::Relaxed)
        && is_wanted()
        && let Err(problem) = open_library()
    {
        tracing::warn!("ZET_ENABLE_PROGRAM_INSTRUMENTATION is set, but {problem}");
    }
}

fn open_library() -> Result<(), String> {
    // SAFETY: the user asked for this library, which stays loaded for the sake of its callbacks.
    let library = unsafe { libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_NOW) };
    if library.is_null() {
        // SAFETY: `dlopen` has just failed on this thread, so there is a message.
        return Err(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into());
    }
    // SAFETY: the library is open, and GT-Pin gives the function this type.
    let open: Option<unsafe extern "C" fn(*mut c_void) -> u32> =
        unsafe { std::mem::transmute(libc::dlsym(library, OPEN_FUNCTION.as_ptr())) };
    let open = open.ok_or_else(|| format!("{LIBRARY:?} has no {OPEN_FUNCTION:?}"))?;
    // SAFETY: its argument is reserved, and null.
    match unsafe { open(ptr::null_mut()) } {
        0 => Ok(()),
        status => Err(format!("{OPEN_FUNCTION:?} failed with {status}")),
    }
}
