//! Work-groups that wait for each other, one for each compute unit.

use ferrule_tests::{Gpu, is_rerun, rerun, succeed};

use super::assert_all;

/// The ways in which a group waits until all have begun round `round`, and so `arrived` is `goal`.
const WAITS: [&str; 7] = [
    "if (l == 0) while (atomic_add(arrived, 0) < goal);",
    "while (*arrived < goal);",
    "if (l == 0) for (int i = 0; i < groups; i += rounds[i] >= round);",
    "if (l == 0) while (*arrived < goal) rounds[groups + g] = (f = f * 0.5f + 1);",
    "if (l == 0) for (int i = 0; i < groups; i++) while (rounds[i] < round);",
    "if (l == 0) for (int all = 0; !all;) { all = 1; for (int i = 0; i < groups; i++) all &= rounds[i] >= round; }",
    "for (int done = 0; !done;) {
        if (l == 0) seen = *arrived >= goal;
        barrier(CLK_LOCAL_MEM_FENCE); done = seen; barrier(CLK_LOCAL_MEM_FENCE);
    }",
];

/// In each round a group takes its neighbour's value. What it has in local memory must last.
fn source(wait: &str) -> String {
    format!(
        "kernel void k(global int *out, volatile global int *arrived, volatile global int *rounds,
                       volatile global int *values) {{
            local int seen, own[1024];
            int l = get_local_id(0), g = get_group_id(0), groups = get_num_groups(0), value = g;
            float f = l;
            own[l] = 1000 * get_global_id(0);
            for (int round = 1; round <= 3; round++) {{
                int goal = round * groups;
                if (l == 0) {{
                    values[goal + g] = value;
                    mem_fence(CLK_GLOBAL_MEM_FENCE);
                    rounds[g] = round;
                    atomic_inc(arrived);
                }}
                {wait}
                barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
                value = values[goal + (g + 1) % groups];
            }}
            out[get_global_id(0)] = own[l ^ 1] + value;
        }}"
    )
}

#[test]
fn all_make_progress_at_any_size_on_any_number_of_threads() {
    if !is_rerun() {
        for device in ["sim:tgl", "sim:dg2"] {
            for (jit, threads) in [("off", "1"), ("eager", "3")] {
                let settings = [("FERRULE_SIM_JIT", jit), ("FERRULE_SIM_THREADS", threads)];
                succeed(rerun().env("FERRULE_DEVICES", device).envs(settings));
            }
        }
        return;
    }
    let gpu = Gpu::new();
    let groups = gpu.device.max_compute_units().unwrap() as usize;
    for wait in WAITS {
        let kernel = gpu.kernel(&source(wait), "");
        for size in [32, kernel.get_work_group_size(gpu.device.id()).unwrap()] {
            let [out, arrived, rounds, values] =
                [size * groups, 1, 2 * groups, 4 * groups].map(|count| gpu.buffer(&vec![0; count]));
            gpu.launch(&kernel, &[&out, &arrived, &rounds, &values], &[size * groups], &[size]);
            assert_all(&gpu.read(&out), |id| (1000 * (id ^ 1) + (id / size + 3) % groups) as i32);
        }
    }
}

/// A host thread takes quick groups in long runs, so the last ones may be all in one thread's hands.
#[test]
fn the_last_of_many_quick_groups_can_wait_for_each_other_and_keep_their_private_memory() {
    let source = "kernel void k(global int *x, volatile global int *arrived) {
        int g = get_group_id(0), first = get_num_groups(0) - 8, own[600];
        if (g < first) return;
        for (int i = 0; i < 600; i++) own[(i + x[g]) % 600] = g + i;
        atomic_inc(arrived);
        while (*arrived < 8);
        x[g] = own[*arrived];
    }";
    let gpu = Gpu::new();
    let (x, arrived) = (gpu.buffer(&[0; 20_000]), gpu.buffer(&[0]));
    gpu.launch(&gpu.kernel(source, ""), &[&x, &arrived], &[20_000], &[1]);
    assert_all(&gpu.read(&x), |g| if g < 19_992 { 0 } else { g as i32 + 8 });
}
