//! The start and the end of the driver's life in a process.

use ocl_runtime::Platform;

/// Opens the devices, and arranges for their work to end with the process.
pub(crate) fn open_platform() -> &'static Platform {
    extern "C" fn shut_down() {
        let _ = std::panic::catch_unwind(Platform::shut_down);
    }
    let platform = Platform::get();
    let is_simulated = |device: &ocl_runtime::Device| device.info().simulated;
    let stands_in = !platform.devices().is_empty() && platform.devices().iter().all(is_simulated);
    let outcome = if stands_in { "using a simulated GPU, because " } else { "" };
    for problem in platform.problems() {
        ferrule_host::user::tell(format_args!("{outcome}{problem}"));
    }
    // SAFETY: the library is linked with `-z nodelete`, so the function outlives the process's exit.
    unsafe { libc::atexit(shut_down) };
    platform
}
