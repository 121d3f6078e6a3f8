//! The compiler's process, and what can go wrong with it.

use ferrule_tests::{Gpu, finish, is_rerun, rerun, succeed};
use opencl_sys::CL_BUILD_PROGRAM_FAILURE;

use super::{TRIPLE, apply, failure, fake_ocloc};

/// In a rerun, prints the log of a build that must fail.
fn print_failure() {
    let (code, log) = failure(&Gpu::new(), TRIPLE, "");
    assert_eq!(code, CL_BUILD_PROGRAM_FAILURE);
    println!("{log}");
}

fn log_with(script: &str, time_limit: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    succeed(
        rerun()
            .env("FERRULE_OCLOC", fake_ocloc(dir.path(), script))
            .env("FERRULE_COMPILE_TIMEOUT", time_limit),
    )
}

#[test]
fn a_missing_compiler_names_the_fix() {
    if is_rerun() {
        return print_failure();
    }
    let output = finish(rerun().env("FERRULE_OCLOC", "/no/such/ocloc"));
    assert!(output.status.success());
    for stream in [output.stdout, output.stderr] {
        assert!(String::from_utf8_lossy(&stream).contains("ferrule setup-compiler"));
    }
}

#[test]
fn a_crash_a_hang_and_silence_are_build_errors() {
    if is_rerun() {
        return print_failure();
    }
    assert!(log_with("kill -SEGV $$", "100").contains("crashed (signal: 11"));
    assert!(log_with("sleep 1000", "1").contains("was stopped after 1 s"));
    assert!(log_with("exit 0", "100").contains("wrote no output"));
    assert!(
        log_with("mkdir -p .out; echo junk | tee .out/program > .out/program.spv", "100")
            .contains("malformed")
    );
}

#[test]
fn the_application_may_ignore_sigchld() {
    if !is_rerun() {
        succeed(rerun().env("FERRULE_CACHE_MIB", "0"));
        return;
    }
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    let gpu = Gpu::new();
    assert_eq!(apply(&gpu, &gpu.build(TRIPLE, ""), 2), 6);
    assert!(failure(&gpu, "nonsense", "").1.contains("unknown type name"));
}

#[test]
fn preloaded_libraries_stay_out_of_the_compiler() {
    if is_rerun() {
        return print_failure();
    }
    let dir = tempfile::tempdir().unwrap();
    let ocloc = fake_ocloc(dir.path(), "echo \"preloaded: [$LD_PRELOAD]\"; exit 1");
    assert!(
        succeed(rerun().env("FERRULE_OCLOC", ocloc).env("LD_PRELOAD", "libm.so.6"))
            .contains("preloaded: []")
    );
}
