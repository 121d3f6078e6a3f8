//! What a child is given: captured values, ranges and local memory.

use ferrule_tests::Gpu;
use opencl_sys::*;
use opencl3::kernel::Kernel;
use opencl3::memory::{ClMem, Pipe};

use super::{DEFAULT, DeviceQueue, parent, results};
use crate::images::{Picture, flat};
use crate::memory::{fetch, svm};

#[test]
fn a_quicksort_sorts_a_million_keys() {
    const COUNT: usize = 1_000_000;
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    let program = gpu.build(include_str!("quicksort.cl"), "-cl-std=CL3.0");
    let mut random = fastrand::Rng::with_seed(8);
    // The shifts make many keys equal.
    let mut keys: Vec<_> = (0..COUNT).map(|_| random.u32(..) >> random.u32(..20)).collect();
    let [sorted, spare] = [(); 2].map(|()| gpu.buffer(&keys));
    let kernel = Kernel::create(&program, "quicksort").unwrap();
    gpu.launch(&kernel, &[&sorted, &spare, &(COUNT as u32)], &[1], &[]);
    keys.sort_unstable();
    assert!(gpu.read(&sorted) == keys);
}

#[test]
fn values_are_captured_as_they_are_at_the_enqueue() {
    let source = "
        typedef struct { char tag; long values[3]; } Pair;
        global int counter = 40;
        constant int table[] = {5, 6, 7};
        kernel void k(global int *out) {
            char small = -3; long16 wide = (long16)(1L << 40); float3 point = (float3)(1, 2, 3);
            Pair pair = {9, {10, 11, 12}}; double ratio = 0.25; constant int *entry = table + 2;
            ONCE(^{
                out[0] = small; out[1] = wide.sf >> 38; out[2] = point.z; out[3] = pair.tag + pair.values[2];
                out[4] = 8 * ratio; out[5] = *entry; out[6] = ++counter;
            });
            small = 0;
            counter++;
            for (int i = 7; i < 10; i++)
                ONCE(^{ out[i] = i * i + small; });
        }";
    for options in ["", "-cl-opt-disable"] {
        assert_eq!(results(source, options), [-3, 4, 3, 21, 2, 7, 42, 49, 64, 81], "{options}");
    }
}

#[test]
fn a_block_may_be_a_variable_and_be_called_too() {
    let source = "
        global int total;
        void (^const count)(void) = ^{ atomic_inc(&total); };
        kernel void k(global int *out) {
            int step = 5;
            void (^add)(void) = ^{ atomic_add(out, step); };
            add();
            count();
            clk_event_t counted;
            ENQUEUE(ndrange_1D(3), add);
            ENQUEUE(ndrange_1D(7), 0, NULL, &counted, count);
            ONCE(1, &counted, NULL, ^{ out[1] = total; });
            release_event(counted);
        }";
    assert_eq!(results(source, "-cl-std=CL2.1"), [20, 8]);
}

#[test]
fn children_get_their_ranges() {
    let source = "
        void note(global int *out) {
            atomic_inc(out);
            if (get_global_linear_id() + 1 != get_global_size(0) * get_global_size(1) * get_global_size(2))
                return;
            out[1] = get_work_dim();
            for (int axis = 0; axis < 3; axis++) {
                out[2] = 100 * out[2] + get_global_id(axis);
                out[3] = 100 * out[3] + get_enqueued_local_size(axis);
                out[4] = 100 * out[4] + get_local_size(axis);
            }
        }
        kernel void k(global int *out) {
            size_t offset[] = {10, 20, 30}, size[] = {6, 5, 4}, group[] = {3, 2, 4};
            ENQUEUE(ndrange_1D(7, 50, 16), ^{ note(out); });
            ENQUEUE(ndrange_2D(size, group), ^{ note(out + 5); });
            ENQUEUE(ndrange_3D(offset, size, group), ^{ note(out + 10); });
            ENQUEUE(ndrange_3D(size), ^{ atomic_inc(out + 15); });
            ENQUEUE(ndrange_1D(1009), ^{ atomic_inc(out + 16); });
        }";
    let expected: [&[i32]; 4] = [
        &[50, 1, 56_00_00, 16_01_01, 2_01_01],
        &[30, 2, 5_04_00, 3_02_01, 3_01_01],
        &[120, 3, 15_24_33, 3_02_04, 3_01_04],
        &[120, 1009],
    ];
    assert_eq!(results::<17>(source, "")[..], expected.concat());
}

#[test]
fn local_arguments_are_apart_and_aligned() {
    let source = "kernel void k(global int *out) {
        ENQUEUE(ndrange_1D(8, 4), ^(local void *first, local void *second) {
            local char *bytes = first;
            local long16 *vectors = second;
            int item = get_local_id(0);
            bytes[item] = item;
            vectors[item] = 10 * get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = bytes[3 - item] + vectors[3 - item].s9 + (size_t)second % 128;
        }, 5u, (uint)(4 * sizeof(long16)));
    }";
    assert_eq!(results(source, ""), [33, 22, 11, 0, 73, 62, 51, 40]);
}

#[test]
fn with_each_flag_a_child_sees_what_it_has_waited_for() {
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    let source = "kernel void k(global int *values, global int *sums) {
        int id = get_global_id(0), group = get_group_id(0);
        queue_t queue = get_default_queue();
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ atomic_add(sums, id); });
        if (id == 0)
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(96),
                           ^{ atomic_add(sums + 1, values[get_global_id(0)]); });
        if (get_local_id(0) == 0)
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, ndrange_1D(32 * group, 32, 32),
                           ^{ atomic_add(sums + 2 + group, values[get_global_id(0)]); });
        values[id] = group + 1;
    }";
    let (values, sums) = (gpu.buffer(&[0; 96]), gpu.buffer(&[0; 5]));
    gpu.launch(&parent(&gpu, source, ""), &[&values, &sums], &[96], &[32]);
    assert_eq!(gpu.read(&sums), [95 * 96 / 2, 192, 32, 64, 96]);
}

#[test]
fn blocks_nest_deeply_and_widely() {
    let source = "
        void chain(global int *out, int left) { ++*out; if (left) ONCE(^{ chain(out, left - 1); }); }
        void tree(global int *out, int left) {
            atomic_inc(out);
            if (left) ENQUEUE(ndrange_1D(3), ^{ tree(out, left - 1); });
        }
        kernel void k(global int *out) {
            chain(out, 499);
            tree(out + 1, 6);
            int a = 1;
            ONCE(^{ int b = 20; ONCE(^{ int c = 300; ONCE(^{ out[2] = a + b + c; }); }); });
        }";
    assert_eq!(results(source, ""), [500, 1093, 321]);
}

#[test]
fn the_queries_tell_what_a_block_can_run_with() {
    let source = "kernel void k(global int *out) {
        void (^child)(void) = ^{
            atomic_inc(out + 4);
            out[5] = get_max_sub_group_size();
            out[6] = get_num_sub_groups();
        };
        size_t most = out[0] = get_kernel_work_group_size(child);
        ndrange_t range = ndrange_1D(most, most);
        out[1] = get_kernel_preferred_work_group_size_multiple(child);
        out[2] = get_kernel_max_sub_group_size_for_ndrange(range, child);
        out[3] = get_kernel_sub_group_count_for_ndrange(range, child);
        ENQUEUE(range, child);
        out[7] = get_kernel_work_group_size(^(local void *memory) { *out = *(local int *)memory; });
    }";
    let [most, multiple, size, count, ran, real_size, real_count, with_local] =
        results(source, "-cl-std=CL3.0");
    assert!(most >= 64 && with_local >= 64, "{most} {with_local}");
    assert_eq!([ran, multiple, size, count], [most, real_size, real_size, real_count]);
}

#[test]
fn a_launch_that_cannot_run_is_refused_with_its_reason() {
    let source = "kernel void k(global int *out) {
        void (^child)(void) = ^{ out[0] = -1; };
        void (^with_local)(local void *) = ^(local void *memory) { out[0] = -2; };
        size_t too_many = get_kernel_work_group_size(child) + 1;
        clk_event_t none = CLK_NULL_EVENT;
        int codes[][2] = {
            {ENQUEUE(ndrange_1D(too_many, too_many), child), CLK_INVALID_NDRANGE},
            {ENQUEUE(ndrange_1D(10, 4), child), CLK_INVALID_NDRANGE},
            {ENQUEUE(ndrange_1D(1UL << 32), child), CLK_INVALID_NDRANGE},
            {ONCE(with_local, (uint)out[0]), CLK_INVALID_ARG_SIZE},
            {ONCE(with_local, 1u << 20), CLK_OUT_OF_RESOURCES},
            {ONCE(1, &none, NULL, child), CLK_INVALID_EVENT_WAIT_LIST},
            {ONCE(1, NULL, NULL, child), CLK_INVALID_EVENT_WAIT_LIST},
            {enqueue_marker(get_default_queue(), 0, NULL, &none), CLK_INVALID_EVENT_WAIT_LIST},
            {enqueue_kernel(CLK_NULL_QUEUE, 0, ndrange_1D(1), child), CLK_INVALID_QUEUE},
        };
        for (int i = 0; i < 9; i++)
            out[i + 1] = codes[i][0] == EXPECTED;
    }";
    // Only a build for debugging tells the reasons apart.
    for options in ["-DEXPECTED=CLK_ENQUEUE_FAILURE", "-DEXPECTED=codes[i][1] -g"] {
        let options = format!("{options} -cl-uniform-work-group-size");
        assert_eq!(results(source, &options), [0, 1, 1, 1, 1, 1, 1, 1, 1, 1], "{options}");
    }
}

#[test]
fn descendants_reach_images_pipes_and_shared_memory() {
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    let source = "kernel void k(read_only image2d_t unused, read_only image2d_t from, write_only image2d_t to,
                                write_only pipe int packets, ulong hidden) {
        global int *out = (global int *)hidden;
        out[0] = get_image_channel_order(from) == CLK_R;
        ONCE(^{
            out[1] = get_image_channel_order(to) == CLK_R;
            out[2] = get_pipe_max_packets(packets);
            ENQUEUE(ndrange_1D(get_image_width(from)), ^{
                int2 at = (int2)(get_global_id(0), 0);
                write_imagei(to, at, 2 * read_imagei(from, at));
            });
        });
    }";
    let kernel = parent(&gpu, source, "-cl-opt-disable");
    let [unused, from, to] = [[7; 3], [1, 2, 3], [0; 3]]
        .map(|pixels| Picture::of(&gpu, (CL_R, CL_SIGNED_INT32), &flat(3, 1), &pixels));
    // SAFETY: pipes involve no host memory.
    let pipe = unsafe { Pipe::create(&gpu.context, 0, 4, 12) }.unwrap();
    // It has a block of its own, which only the execution information makes resident.
    let hidden = svm::<i32>(&gpu, 1 << 20);
    // SAFETY: the value is a pointer, as the name asks.
    unsafe { kernel.set_exec_info(CL_KERNEL_EXEC_INFO_SVM_PTRS, &hidden) }.unwrap();
    gpu.launch(&kernel, &[&unused, &from, &to, &pipe.get(), &(hidden as u64)], &[1], &[]);
    assert_eq!(to.read(&[0; 3], [3, 1, 1]), Ok(vec![2, 4, 6]));
    assert_eq!(fetch(&gpu, hidden, 3), [1, 1, 12]);
}
