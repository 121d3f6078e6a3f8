//! Binaries of format version 1, as Ferrule 0.1.0 stored them for Tiger Lake with the compiler 22.43.

use ferrule_tests::{Gpu, is_rerun, rerun, succeed};
use opencl_sys::CL_SUCCESS;
use opencl3::kernel::Kernel;
use opencl3::memory::{ClMem, Pipe};
use opencl3::program::Program;

use super::linking::link;
use super::{apply, apply_raw};
use crate::device_enqueue::{DEFAULT, DeviceQueue};

/// `double d = *x; *x = (d / 5 + d / 10) / (d / 20) / (d / 40) + 0.5;`, with a kernel of the driver's own.
const DOUBLES: &[u8] = include_bytes!("stored/doubles.executable");
/// Writes the `int`s from 1 to 4 to its pipe.
const PIPES: &[u8] = include_bytes!("stored/pipes.executable");
/// Enqueues a block that triples `*x`.
const ENQUEUE: &[u8] = include_bytes!("stored/enqueue.executable");
/// `*x = twice(*x) + get_global_size(*x);`, and that function.
const CALLER: &[u8] = include_bytes!("stored/caller.object");
const TWICE: &[u8] = include_bytes!("stored/twice.library");

fn load(gpu: &Gpu, binary: &[u8]) -> Program {
    Program::create_and_build_from_binary(&gpu.context, &[binary], "").unwrap()
}

fn run_executables() {
    let gpu = Gpu::new();
    let doubles = load(&gpu, DOUBLES);
    assert_eq!((apply(&gpu, &doubles, 80), doubles.kernel_names()), (3, "k"));
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    assert_eq!(apply(&gpu, &load(&gpu, ENQUEUE), 5), 15);
}

#[test]
fn executables_need_no_compiler() {
    if is_rerun() {
        return run_executables();
    }
    succeed(rerun().env("FERRULE_DEVICES", "sim:tgl").env("FERRULE_OCLOC", "/no/such/ocloc"));
}

#[test]
fn executables_are_rebuilt_for_another_gpu() {
    if is_rerun() {
        return run_executables();
    }
    succeed(rerun().env("FERRULE_DEVICES", "sim:dg2"));
}

#[test]
fn a_stored_kernel_shares_a_pipe_with_a_new_one() {
    let gpu = Gpu::new();
    let produce = Kernel::create(&load(&gpu, PIPES), "k").unwrap();
    let source = "kernel void k(read_only pipe int in, global int *digits) {
        for (int i; !read_pipe(in, &i);) *digits = 10 * *digits + i; }";
    let consume = gpu.kernel(source, "-cl-std=CL2.0");
    // SAFETY: pipes involve no host memory.
    let (pipe, digits) =
        (unsafe { Pipe::create(&gpu.context, 0, 4, 3) }.unwrap(), gpu.buffer(&[0]));
    for _ in 0..2 {
        gpu.launch(&produce, &[&pipe.get()], &[1], &[]);
        gpu.launch(&consume, &[&pipe.get(), &digits], &[1], &[]);
    }
    assert_eq!(gpu.read(&digits), [123_123]);
}

#[test]
fn an_object_links_with_a_library() {
    let gpu = Gpu::new();
    let parts = [CALLER, TWICE].map(|binary| {
        // SAFETY: the device is the context's.
        unsafe { Program::create_from_binary(&gpu.context, &[gpu.device.id()], &[binary]) }.unwrap()
    });
    let (program, code) = link(&gpu, &parts.each_ref().map(Program::get), c"");
    assert_eq!((code, apply_raw(&gpu, program, 7)), (CL_SUCCESS, 15));
}
