//! The start and the end of the driver's life in a process.

use std::io::Write;

use ocl_runtime::Platform;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

/// Sends what `FERRULE_LOG` selects to standard error.
pub(crate) fn start_logging() {
    let Ok(filter) = std::env::var("FERRULE_LOG") else { return };
    let (targets, problem) = match filter.parse::<Targets>() {
        Ok(targets) => (targets, None),
        Err(problem) => (Targets::new().with_default(tracing::Level::WARN), Some(problem)),
    };
    let writer =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    // The dispatcher is this library's own, not the application's.
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(targets).with(writer),
    );
    if let Some(problem) = problem {
        tracing::warn!("FERRULE_LOG={filter} is not a filter: {problem}");
    }
}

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
        let _ = std::io::stderr().write_all(format!("ferrule: {outcome}{problem}\n").as_bytes());
    }
    // SAFETY: the library is linked with `-z nodelete`, so the function outlives the process's exit.
    unsafe { libc::atexit(shut_down) };
    platform
}
