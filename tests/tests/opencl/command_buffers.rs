//! `cl_khr_command_buffer` and `cl_khr_command_buffer_mutable_dispatch`.

use std::ffi::c_void;
use std::ptr::null_mut;

use ferrule_tests::{
    Arg, CommandBuffer, Gpu, Setting, Update, call_extension, is_rerun, rerun, succeed,
};
use opencl_sys::*;
use opencl3::memory::ClMem;

use crate::memory::{fetch, set_pointer, svm};
use crate::queues::{Log, queue_with, signal, user_event};

const NONE: *mut c_void = null_mut();
const UPDATABLE_FIELDS: u64 = 0x12b1;
const LOCAL_SIZE_FIELD: u64 = 1 << 2;
const STATE: u32 = 0x1297;
const LOCAL_WORK_SIZE: u32 = 0x12a7;

fn record_digit(recorded: &CommandBuffer, log: &Log, digit: i32) -> *mut c_void {
    assert_eq!(digit.set(&log.kernel, 1), 0);
    recorded.launch(&log.kernel, &[1], &[], &[]).unwrap()
}

fn state(recorded: &CommandBuffer) -> u32 {
    CommandBuffer::query(c"clGetCommandBufferInfoKHR", recorded.raw, STATE)
}

#[test]
fn replays_run_in_order_with_other_commands_and_with_the_recorded_arguments() {
    let gpu = Gpu::new();
    let (log, recorded) = (Log::new(&gpu), CommandBuffer::new(&gpu.queue, 0));
    record_digit(&recorded, &log, 1);
    record_digit(&recorded, &log, 2);
    assert_eq!((state(&recorded), recorded.replay()), (0, Err(CL_INVALID_OPERATION)));
    recorded.finalize().unwrap();
    assert_eq!((state(&recorded), recorded.finalize()), (1, Err(CL_INVALID_OPERATION)));
    recorded.replay().unwrap();
    log.append(&gpu.queue, 9, &[]);
    recorded.replay().unwrap();
    drop(recorded);
    assert_eq!(log.read(&gpu), 12912);
}

#[test]
fn fills_copies_and_barriers_are_recorded_with_sync_points() {
    let gpu = Gpu::new();
    let queue = queue_with(&gpu, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (log, recorded, copy) =
        (Log::new(&gpu), CommandBuffer::new(&queue, 0), gpu.buffer(&[0u64; 2]));
    let (shared, mut host, mut point) = (svm::<u64>(&gpu, 1), 0u64, 0u32);
    let (raw, from, to, size) = (recorded.raw, log.buffer.get(), copy.get(), size_of::<u64>());
    // SAFETY: the types are those of the extension, and `host` outlives the replay.
    unsafe {
        let barrier = |point: u32| {
            call_extension!(
                c"clCommandBarrierWithWaitListKHR",
                i32,
                raw,
                NONE,
                NONE,
                1u32,
                &raw const point,
                NONE,
                NONE
            )
        };
        let fill = call_extension!(
            c"clCommandFillBufferKHR",
            i32,
            raw,
            NONE,
            NONE,
            from,
            [4u64].as_ptr(),
            size,
            0usize,
            size,
            0u32,
            NONE,
            &raw mut point,
            NONE
        );
        assert_eq!(
            [fill, barrier(point), barrier(99)],
            [0, 0, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR]
        );
        record_digit(&recorded, &log, 2);
        let codes = [
            call_extension!(
                c"clCommandSVMMemFillKHR",
                i32,
                raw,
                NONE,
                NONE,
                shared,
                [7u64].as_ptr(),
                size,
                size,
                0u32,
                NONE,
                NONE,
                NONE
            ),
            call_extension!(
                c"clCommandSVMMemcpyKHR",
                i32,
                raw,
                NONE,
                NONE,
                &raw mut host,
                shared,
                size,
                0u32,
                NONE,
                NONE,
                NONE
            ),
            call_extension!(
                c"clCommandCopyBufferKHR",
                i32,
                raw,
                NONE,
                NONE,
                from,
                to,
                0usize,
                size,
                size,
                0u32,
                NONE,
                NONE,
                NONE
            ),
        ];
        assert_eq!(codes, [0; 3]);
    }
    recorded.finalize().unwrap();
    recorded.replay_on(&queue, &[]).unwrap().wait().unwrap();
    assert_eq!((gpu.read(&copy), host), (vec![0, 42], 7));
}

#[test]
fn a_long_recording_with_scratch_space_replays_on_two_queues() {
    const LAUNCHES: u32 = 600;
    let gpu = Gpu::new();
    let source = "kernel void k(global uint *count, int at) {
        uint table[600];
        for (int i = 0; i < 4; i++) table[i * at] = i;
        atomic_add(count, table[at]);
    }";
    let (kernel, count, other) = (gpu.kernel(source, ""), gpu.buffer(&[0u32]), queue_with(&gpu, 0));
    assert_eq!(count.set(&kernel, 0), 0);
    let recorded = CommandBuffer::new(&gpu.queue, CommandBuffer::SIMULTANEOUS);
    for launch in 0..LAUNCHES {
        assert_eq!((1 + launch % 100).set(&kernel, 1), 0);
        recorded.launch(&kernel, &[64], &[64], &[]).unwrap();
    }
    recorded.finalize().unwrap();
    let replays = [&gpu.queue, &other].map(|queue| recorded.replay_on(queue, &[]).unwrap());
    replays.iter().for_each(|replay| replay.wait().unwrap());
    assert_eq!(gpu.read(&count), [2 * 64 * LAUNCHES]);
}

#[test]
fn each_replay_prints() {
    if !is_rerun() {
        return assert!(succeed(&mut rerun()).contains("a1;b2;a1;b2;"));
    }
    let gpu = Gpu::new();
    let recorded = CommandBuffer::new(&gpu.queue, 0);
    for source in
        ["kernel void k() { printf(\"a%d;\", 1); }", "kernel void k() { printf(\"b%d;\", 2); }"]
    {
        recorded.launch(&gpu.kernel(source, ""), &[1], &[], &[]).unwrap();
    }
    recorded.finalize().and(recorded.replay()).and(recorded.replay()).unwrap();
    gpu.queue.finish().unwrap();
}

#[test]
fn an_update_changes_the_local_size_the_global_size_and_the_offset() {
    let gpu = Gpu::new();
    let kernel = gpu.kernel(
        "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }",
        "",
    );
    let (out, recorded) =
        (gpu.buffer(&[0; 16]), CommandBuffer::new(&gpu.queue, CommandBuffer::MUTABLE));
    assert_eq!(out.set(&kernel, 0), 0);
    let command = recorded.launch(&kernel, &[16], &[8], &[]).unwrap();
    recorded.finalize().and(recorded.replay()).unwrap();
    recorded
        .update(&[(command, Update { global: &[8], local: &[4], ..Update::default() })])
        .unwrap();
    recorded.replay().unwrap();
    assert_eq!(
        CommandBuffer::query::<usize>(c"clGetMutableCommandInfoKHR", command, LOCAL_WORK_SIZE),
        4
    );
    assert_eq!(gpu.read(&out), [[4; 8], [8; 8]].concat());
    recorded
        .update(&[(command, Update { offset: &[4], local: &[2], ..Update::default() })])
        .unwrap();
    recorded.replay().unwrap();
    assert_eq!(gpu.read(&out), [[4; 4], [2; 4], [2; 4], [8; 4]].concat());
}

#[test]
fn an_update_leaves_a_replay_in_flight_and_the_other_commands_alone() {
    let gpu = Gpu::new();
    let (log, gate) = (Log::new(&gpu), user_event(&gpu));
    let recorded =
        CommandBuffer::new(&gpu.queue, CommandBuffer::MUTABLE | CommandBuffer::SIMULTANEOUS);
    let [_, middle, _] = [1, 2, 3].map(|digit| record_digit(&recorded, &log, digit));
    recorded.finalize().unwrap();
    recorded.replay_on(&gpu.queue, &[gate.get()]).unwrap();
    // Enough updates to fill several segments.
    for digit in (0..1008).map(|count| count % 10) {
        recorded
            .update(&[(middle, Update { args: &[Setting::of(1, &digit)], ..Update::default() })])
            .unwrap();
    }
    recorded.replay().unwrap();
    signal(&gate, CL_COMPLETE);
    assert_eq!(log.read(&gpu), 123_173);
}

#[test]
fn a_refused_update_changes_nothing() {
    let gpu = Gpu::new();
    let (log, recorded) = (Log::new(&gpu), CommandBuffer::new(&gpu.queue, CommandBuffer::MUTABLE));
    let free = record_digit(&recorded, &log, 1);
    let fixed =
        recorded.launch(&log.kernel, &[1], &[], &[UPDATABLE_FIELDS, LOCAL_SIZE_FIELD, 0]).unwrap();
    let nine = [Setting::of(1, &9)];
    let good = || Update { args: &nine, ..Update::default() };
    assert_eq!(recorded.update(&[(free, good())]), Err(CL_INVALID_OPERATION));
    recorded.finalize().unwrap();
    for (command, bad, code) in [
        (fixed, good(), CL_INVALID_OPERATION),
        (fixed, Update { local: &[3], ..Update::default() }, CL_INVALID_WORK_GROUP_SIZE),
        (free, Update { args: &[Setting::of(1, &9u8)], ..Update::default() }, CL_INVALID_ARG_SIZE),
        (recorded.raw, good(), CL_INVALID_MUTABLE_COMMAND_KHR),
    ] {
        assert_eq!(recorded.update(&[(free, good()), (command, bad)]), Err(code));
    }
    recorded.replay().unwrap();
    assert_eq!(log.read(&gpu), 11);
}

#[test]
fn missing_arguments_svm_pointers_and_execution_information_come_by_update() {
    let gpu = Gpu::new();
    let kernel = gpu.kernel(
        "kernel void k(global int *out, ulong hidden) { *out = 5; *(global int *)hidden = 6; }",
        "",
    );
    let (old, out, hidden) = (svm::<i32>(&gpu, 1), svm::<i32>(&gpu, 1), svm::<i32>(&gpu, 1 << 20));
    set_pointer(&kernel, 0, old);
    assert_eq!(
        CommandBuffer::new(&gpu.queue, 0).launch(&kernel, &[1], &[], &[]),
        Err(CL_INVALID_KERNEL_ARGS)
    );
    let recorded = CommandBuffer::new(&gpu.queue, CommandBuffer::MUTABLE);
    let command = recorded.launch(&kernel, &[1], &[], &[]).unwrap();
    recorded.finalize().unwrap();
    assert_eq!((state(&recorded), recorded.replay()), (2, Err(CL_INVALID_OPERATION)));
    let update = Update {
        args: &[Setting::of(1, &hidden)],
        svm_args: &[Setting(0, 0, out.cast())],
        exec_infos: &[Setting::of(CL_KERNEL_EXEC_INFO_SVM_PTRS, &hidden)],
        ..Update::default()
    };
    recorded.update(&[(command, update)]).and(recorded.replay()).unwrap();
    assert_eq!([fetch(&gpu, out, 1), fetch(&gpu, hidden, 1)], [[5], [6]]);
}
