//! Ferrule's installable client driver: the C ABI of OpenCL over `ocl-runtime`.
//!
//! The library exports only what an ICD loader looks for. Everything else is reached through the
//! dispatch table at the start of every object.

mod abi;
mod api;
mod dispatch;
mod entry;
mod extension;
mod lifecycle;
mod logging;
mod names;

use std::ffi::{c_char, c_void};

use dispatch::DISPATCH;

/// Exports a slot of the dispatch table under a name.
macro_rules! export {
    ($name:ident = $slot:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        /// An entry point by which the ICD loader finds the driver.
        ///
        /// # Safety
        /// The arguments must be as OpenCL requires them.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            dispatch::publish();
            // SAFETY: by this function's contract.
            DISPATCH.$slot.map_or_else(Default::default, |function| unsafe { function($($argument),*) })
        }
    };
}

export!(clIcdGetPlatformIDsKHR = clGetPlatformIDs(room: u32, platforms: *mut *mut c_void, count: *mut u32) -> i32);
export!(clGetExtensionFunctionAddress = clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void);
export!(clGetPlatformInfo = clGetPlatformInfo(platform: *mut c_void, name: u32, size: usize, value: *mut c_void, size_ret: *mut usize) -> i32);
