//! The ways in which a parent's code arrives and is launched.

use std::ptr::null_mut;

use ferrule_tests::{Arg, CommandBuffer, Gpu, Setting, Update};
use opencl_sys::*;
use opencl3::kernel::Kernel;
use opencl3::program::Program;

use super::{DEFAULT, DeviceQueue, parent, with_macros};
use crate::programs::linking::{compile_with, link};
use crate::programs::{apply, apply_raw, failure, ocloc};
use crate::queues::Log;

const TRIPLE: &str = "kernel void k(global int *x) { int n = *x; ONCE(^{ *x = 3 * n; }); }";

#[test]
fn the_application_sees_only_what_the_source_declares() {
    let gpu = Gpu::new();
    let source = "kernel void k(queue_t jobs, global int *x) {
        enqueue_kernel(jobs, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ *x = 1; });
    }";
    let program = gpu.build(source, "-cl-std=CL3.0 -cl-kernel-arg-info");
    assert_eq!(program.get_build_log(gpu.device.id()).unwrap().trim(), "");
    assert_eq!((program.kernel_names(), program.get_num_kernels().unwrap()), ("k", 1));
    let kernel = Kernel::create(&program, "k").unwrap();
    assert_eq!((kernel.num_args().unwrap(), 0u64.set(&kernel, 2)), (2, CL_INVALID_ARG_INDEX));
    let declared = |index| {
        let (name, type_name) = (kernel.get_arg_name(index), kernel.get_arg_type_name(index));
        (
            format!("{} {}", type_name.unwrap(), name.unwrap()),
            kernel.get_arg_address_qualifier(index).unwrap(),
        )
    };
    assert_eq!(declared(0), ("queue_t jobs".into(), CL_KERNEL_ARG_ADDRESS_PRIVATE));
    assert_eq!(declared(1), ("int* x".into(), CL_KERNEL_ARG_ADDRESS_GLOBAL));
}

#[test]
fn parents_come_from_binaries_and_from_spirv() {
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    let source = with_macros(TRIPLE);
    let binary = gpu.build(&source, "-cl-std=CL2.0").get_binaries().unwrap().remove(0);
    let loaded = Program::create_and_build_from_binary(&gpu.context, &[&binary], "").unwrap();
    assert_eq!(apply(&gpu, &loaded, 5), 15);

    let arguments = ["-device", "skl", "-spv_only", "-options", "-cl-std=CL2.0"];
    let spirv = ocloc(&source, &arguments, "out.spv");
    let mut program = Program::create_from_il(&gpu.context, &spirv).unwrap();
    program.build(&[gpu.device.id()], "").unwrap();
    assert_eq!(apply(&gpu, &program, 6), 18);
}

#[test]
fn objects_enqueue_each_others_functions() {
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    let objects = [
        "void first(global int *x); kernel void k(global int *x) { first(x); }",
        "void second(global int *x); void first(global int *x) { ONCE(^{ *x += 1; second(x); }); }",
        "void second(global int *x) { ONCE(^{ *x *= 10; }); }",
    ];
    let objects =
        objects.map(|source| compile_with(&gpu, &with_macros(source), &[], c"-cl-std=CL2.0"));
    let (program, code) = link(&gpu, &objects, c"");
    assert_eq!((code, apply_raw(&gpu, program, 4)), (CL_SUCCESS, 50));
}

#[test]
fn a_captured_sampler_is_a_build_error() {
    let source = "kernel void k(global float4 *out, read_only image2d_t image, sampler_t sampler) {
        ONCE(^{ *out = read_imagef(image, sampler, (float2)0); });
    }";
    let (code, log) = failure(&Gpu::new(), &with_macros(source), "-cl-std=CL2.0");
    assert!(code == CL_BUILD_PROGRAM_FAILURE && log.contains("sampler"), "{log}");
}

#[test]
fn a_command_buffer_replays_and_updates_a_parent() {
    let gpu = Gpu::new();
    let (_queue, log) = (DeviceQueue::new(&gpu, DEFAULT), Log::new(&gpu));
    let source =
        "kernel void k(global ulong *log, int digit) { ONCE(^{ *log = *log * 10 + digit; }); }";
    let kernel = parent(&gpu, source, "");
    assert_eq!([log.buffer.set(&kernel, 0), 2.set(&kernel, 1), 1.set(&log.kernel, 1)], [0; 3]);
    let commands = CommandBuffer::new(&gpu.queue, CommandBuffer::MUTABLE);
    let mut handle = null_mut();
    for kernel in [&log.kernel, &kernel] {
        handle = commands.launch(kernel, &[1], &[], &[]).unwrap();
    }
    commands.launch(&log.kernel, &[1], &[], &[]).unwrap();
    commands.finalize().unwrap();
    commands.replay().unwrap();
    assert_eq!(log.read(&gpu), 121);
    let update = Update { args: &[Setting::of(1, &3)], ..Update::default() };
    commands.update(&[(handle, update)]).unwrap();
    commands.replay().unwrap();
    assert_eq!(log.read(&gpu), 121_131);
}
