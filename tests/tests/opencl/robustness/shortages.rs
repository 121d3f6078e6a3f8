//! The process's own limits: addresses, descriptors and disk.

use std::ptr::null_mut;

use ferrule_tests::{Gpu, is_rerun, rerun};
use opencl_sys::*;
use opencl3::memory::Buffer;
use opencl3::program::Program;

use super::{open_descriptors, survive};
use crate::queues::Log;

const SOURCE: &str = "kernel void k(global int *x) { *x += 5; }";

/// Runs `action` under a lower limit.
fn limited<T>(resource: u32, limit: u64, action: impl FnOnce() -> T) -> T {
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call is given one limit.
    unsafe {
        assert_eq!(libc::getrlimit(resource, &mut usual), 0);
        assert_eq!(libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, ..usual }), 0);
        let result = action();
        assert_eq!(libc::setrlimit(resource, &usual), 0);
        result
    }
}

fn build(gpu: &Gpu) -> Result<Program, String> {
    Program::create_and_build_from_source(&gpu.context, SOURCE, "")
}

/// Runs `test` in a process of its own, with an empty folder for temporary files and no cache.
/// Work from before it stays right, and the driver works after it.
fn alone(test: impl FnOnce(&Gpu)) {
    if !is_rerun() {
        let folder = tempfile::tempdir().unwrap();
        survive(rerun().env("FERRULE_DEVICES", "sim:tgl").env("TMPDIR", folder.path()));
        return assert_eq!(folder.path().read_dir().unwrap().count(), 0, "files were left");
    }
    let gpu = Gpu::new();
    let log = Log::new(&gpu);
    log.append(&gpu.queue, 1, &[]).wait().unwrap();
    // SAFETY: the driver's other threads are idle.
    unsafe { std::env::set_var("FERRULE_CACHE_MIB", "0") };
    let descriptors = open_descriptors();
    test(&gpu);
    log.append(&gpu.queue, 2, &[]);
    assert_eq!((log.read(&gpu), open_descriptors()), (12, descriptors));
}

#[test]
fn addresses_run_out_and_come_back() {
    alone(|gpu| {
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
        let used = 4096 * sizes.split(' ').next().unwrap().parse::<u64>().unwrap();
        // SAFETY: there is no host pointer.
        let create = || unsafe { Buffer::<u8>::create(&gpu.context, 0, 100 << 20, null_mut()) };
        limited(libc::RLIMIT_AS, used + (560 << 20), || {
            for _ in 0..2 {
                let buffers = Vec::from_iter(std::iter::from_fn(|| create().ok()).take(10));
                assert_eq!(buffers.len(), 5);
                assert_eq!(create().unwrap_err().0, CL_MEM_OBJECT_ALLOCATION_FAILURE);
            }
        });
    });
}

#[test]
fn descriptors_run_out_at_any_point_of_a_build() {
    alone(|gpu| {
        let build_with = |limit| limited(libc::RLIMIT_NOFILE, limit, || build(gpu));
        let logs = Vec::from_iter((0..64).map_while(|limit| build_with(limit).err()));
        assert!((1..64).contains(&logs.len()), "{logs:?}");
        assert!(logs.iter().all(|log| log.contains("Too many open files")), "{logs:#?}");
    });
}

#[test]
fn a_full_disk_is_a_build_error() {
    alone(|gpu| {
        // SAFETY: ignoring a signal installs no handler. Writes past the limit then fail instead.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        let log = limited(libc::RLIMIT_FSIZE, 0, || build(gpu)).unwrap_err();
        assert!(log.contains("File too large"), "{log}");
        // The source fits, and the compiler's output is cut short.
        assert!(limited(libc::RLIMIT_FSIZE, 1024, || build(gpu)).is_err());
        build(gpu).unwrap();
    });
}
