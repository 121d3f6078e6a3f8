//! Runs a program, and outlives it.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Context, Result};

static CHILD: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int) {
    // SAFETY: `kill` may be called in a handler, which is installed only while the child is ours.
    unsafe { libc::kill(CHILD.load(Ordering::Relaxed), signal) };
}

/// Returns the exit status as a shell gives it.
pub(super) fn run(command: &mut Command) -> Result<u8> {
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    CHILD.store(child.id() as i32, Ordering::Relaxed);
    let pass_on = pass_on as extern "C" fn(c_int) as libc::sighandler_t;
    // The terminal sends its own signals to the child too.
    let handlers = [
        (libc::SIGINT, libc::SIG_IGN),
        (libc::SIGQUIT, libc::SIG_IGN),
        (libc::SIGTERM, pass_on),
        (libc::SIGHUP, pass_on),
    ];
    // SAFETY: each handler is a disposition, or a function of the right type.
    let install = |(signal, handler)| (signal, unsafe { libc::signal(signal, handler) });
    let before = handlers.map(install);
    let status = child.wait();
    let _ = before.map(install);
    let status = status.context("cannot wait for the program")?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
