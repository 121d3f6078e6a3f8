//! Pipes, which the driver lowers to plain code.

use ferrule_tests::{Arg, Gpu};
use opencl_sys::*;
use opencl3::kernel::Kernel;
use opencl3::memory::{ClMem, Pipe};
use opencl3::program::Program;

fn pipe(gpu: &Gpu, packet_size: u32, packets: u32) -> Pipe {
    // SAFETY: pipes involve no host memory.
    unsafe { Pipe::create(&gpu.context, 0, packet_size, packets) }.unwrap()
}

fn kernels(program: &Program) -> [Kernel; 2] {
    ["produce", "consume"].map(|name| Kernel::create(program, name).unwrap())
}

#[test]
fn many_work_items_pass_each_packet_once_and_round_the_end() {
    let source = "typedef struct { uchar low, high, check; } packet;
        kernel void produce(write_only pipe packet out, global int *refused) {
            packet p = {get_global_id(0), get_global_id(0) >> 8, ~get_global_id(0)};
            if (write_pipe(out, &p)) atomic_inc(refused);
        }
        kernel void consume(read_only pipe packet in, global int *seen) {
            packet p;
            if (!read_pipe(in, &p) && p.check == (uchar)~p.low) atomic_inc(seen + upsample(p.high, p.low));
        }";
    let gpu = Gpu::new();
    for options in ["-cl-std=CL2.0", "-cl-std=CL3.0 -cl-opt-disable"] {
        let ([produce, consume], pipe) = (kernels(&gpu.build(source, options)), pipe(&gpu, 3, 500));
        for (items, refusals) in [(400, 0), (512, 12)] {
            let (refused, seen) = (gpu.buffer(&[0]), gpu.buffer(&[0; 512]));
            gpu.launch(&produce, &[&pipe.get(), &refused], &[items], &[]);
            gpu.launch(&consume, &[&pipe.get(), &seen], &[640], &[]);
            let once = gpu.read(&seen).into_iter().filter(|&count| count == 1).count();
            assert_eq!((gpu.read(&refused)[0], once), (refusals, items.min(500)), "{options}");
        }
    }
}

#[test]
fn a_reservation_keeps_its_packets_together() {
    let source = "
        #define EACH(verb) \\
            reserve_id_t id = CLK_NULL_RESERVE_ID; \\
            if (!is_valid_reserve_id(id)) id = NAME(reserve_##verb##_pipe)(p, COUNT); \\
            if (is_valid_reserve_id(id)) { \\
                verb##_pipe(p, id, INDEX, x + get_global_id(0)); \\
                NAME(commit_##verb##_pipe)(p, id); \\
            }
        kernel void produce(write_only pipe long p, global long *x) { EACH(write) }
        kernel void consume(read_only pipe long p, global long *x) { EACH(read) }";
    let gpu = Gpu::new();
    for scope in [
        "-DNAME(f)=f -DCOUNT=1 -DINDEX=0",
        "-DNAME(f)=sub_group_##f -DCOUNT=get_sub_group_size() -DINDEX=get_sub_group_local_id()",
        "-DNAME(f)=work_group_##f -DCOUNT=8 -DINDEX=get_local_id(0)",
    ] {
        let [produce, consume] = kernels(&gpu.build(source, &format!("-cl-std=CL3.0 {scope}")));
        let (pipe, from) = (pipe(&gpu, 8, 70), gpu.buffer(&Vec::from_iter(0..64_i64)));
        for _ in 0..2 {
            let to = gpu.buffer(&[-1_i64; 80]);
            gpu.launch(&produce, &[&pipe.get(), &from], &[64], &[8]);
            gpu.launch(&consume, &[&pipe.get(), &to], &[80], &[8]);
            let mut read = gpu.read(&to);
            read.retain(|&value| value >= 0);
            let is_in_order = |group: &[i64]| group.iter().copied().eq(group[0]..group[0] + 8);
            assert!(
                scope.contains("COUNT=1") || read.chunks(8).all(is_in_order),
                "{scope}: {read:?}"
            );
            read.sort_unstable();
            assert_eq!(read, Vec::from_iter(0..64), "{scope}");
        }
    }
}

#[test]
fn a_kernel_counts_packets_and_declares_its_pipes() {
    let source = "kernel void produce(write_only pipe int out, read_only pipe float unused) {
            for (int i = 0; i < 3; i++) write_pipe(out, &i);
        }
        kernel void consume(read_only pipe int in, global uint *x) {
            *x = 100 * get_pipe_max_packets(in) + 10 * get_pipe_num_packets(in) + is_valid_reserve_id(reserve_read_pipe(in, 4));
        }";
    let gpu = Gpu::new();
    let [produce, consume] = kernels(&gpu.build(source, "-cl-std=CL2.0 -cl-kernel-arg-info"));
    let (pipe, x) = (pipe(&gpu, 4, 7), gpu.buffer(&[0]));
    assert_eq!(x.set(&produce, 0), CL_INVALID_MEM_OBJECT);
    gpu.launch(&produce, &[&pipe.get(), &pipe.get()], &[1], &[]);
    gpu.launch(&consume, &[&pipe.get(), &x], &[1], &[]);
    assert_eq!(gpu.read(&x), [730]);
    let declared = [
        ("int out", CL_KERNEL_ARG_ACCESS_WRITE_ONLY),
        ("float unused", CL_KERNEL_ARG_ACCESS_READ_ONLY),
    ];
    for (index, (text, access)) in (0..).zip(declared) {
        let (kind, name) = (produce.get_arg_type_name(index), produce.get_arg_name(index));
        assert_eq!(format!("{} {}", kind.unwrap(), name.unwrap()), text);
        assert_eq!(produce.get_arg_access_qualifier(index).unwrap(), access);
        assert_eq!(
            produce.get_arg_type_qualifier(index).unwrap(),
            u64::from(CL_KERNEL_ARG_TYPE_PIPE)
        );
    }
}

#[test]
fn another_tools_binary_gets_its_pipes_back() {
    let source =
        "kernel void k(write_only pipe int out, global int *x) { *x = get_pipe_max_packets(out); }";
    let arguments = ["-device", &ferrule_tests::compiler_target(), "-options", "-cl-std=CL2.0"];
    let binary = crate::programs::compile_by(
        crate::programs::current_ocloc(),
        source,
        &arguments,
        "out.bin",
    );
    let gpu = Gpu::new();
    let program = Program::create_and_build_from_binary(&gpu.context, &[&binary], "").unwrap();
    let (pipe, x) = (pipe(&gpu, 4, 9), gpu.buffer(&[0]));
    gpu.launch(&Kernel::create(&program, "k").unwrap(), &[&pipe.get(), &x], &[1], &[]);
    assert_eq!(gpu.read(&x), [9]);
}
