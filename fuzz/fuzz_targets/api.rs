//! Any sequence of OpenCL calls ends, with no panic, and accepts no garbage handle.

#![no_main]

#[path = "../../tests/tests/opencl/robustness/calls/mod.rs"]
mod calls;

use std::ptr::null_mut;

thread_local! {
    // SAFETY: there is room for one platform, which is then a platform's handle.
    static STAGE: calls::Stage = unsafe {
        let mut platform = null_mut();
        linked_icd::clIcdGetPlatformIDsKHR(1, &mut platform, null_mut());
        calls::Stage::new(platform)
    };
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    STAGE.with(|stage| stage.play(bytes));
});
