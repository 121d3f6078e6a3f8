//! Ranges and arguments.

use ferrule_tests::{Gpu, Plain};

use super::assert_all;

const IDS: &str = "kernel void k(global uint8 *out) {
    size_t at = 0;
    for (int d = 2; d >= 0; d--) at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    for (int d = 0; d < 3; d++)
        out[3 * at + d] = (uint8)(get_global_id(d), get_local_id(d), get_group_id(d), get_local_size(d),
                                  get_num_groups(d), get_global_size(d), get_global_offset(d), get_work_dim());
}";

fn check_ids(gpu: &Gpu, options: &str, shapes: &[[&[usize]; 3]]) {
    let kernel = gpu.kernel(IDS, options);
    for &[offset, global, local] in shapes {
        let out = gpu.buffer(&vec![[u32::MAX; 8]; 3 * global.iter().product::<usize>()]);
        gpu.launch_at(&kernel, &[&out], offset, global, local);
        assert_all(&gpu.read(&out), |index| {
            let (item, d) = (index / 3, index % 3);
            let of = |sizes: &[usize], default| sizes.get(d).copied().unwrap_or(default);
            let (start, size, group) = (of(offset, 0), of(global, 1), of(local, 1));
            let id = item / global.iter().take(d).product::<usize>() % size;
            let own_group = group.min(size - id / group * group);
            [
                start + id,
                id % group,
                id / group,
                own_group,
                size.div_ceil(group),
                size,
                start,
                global.len(),
            ]
            .map(|n| n as u32)
        });
    }
}

pub(super) fn ranges_with_offsets(gpu: &Gpu) {
    check_ids(
        gpu,
        "",
        &[
            [&[], &[1], &[1]],
            [&[1_000_000], &[512], &[256]],
            [&[5], &[99], &[33]],
            [&[3, 70], &[20, 9], &[5, 3]],
            [&[1, 2, 3], &[6, 10, 14], &[3, 5, 7]],
            [&[], &[2, 2, 64], &[1, 1, 32]],
        ],
    );
}

pub(super) fn uneven_work_groups(gpu: &Gpu) {
    check_ids(gpu, "-cl-std=CL3.0", &[[&[9], &[101], &[32]], [&[1, 2, 3], &[7, 9, 5], &[4, 4, 2]]]);
}

pub(super) fn by_value_arguments(gpu: &Gpu) {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Settings {
        wide: i64,
        table: [i16; 6],
        scale: f32,
    }
    impl Plain for Settings {}

    let source = "typedef struct { long wide; short table[6]; float scale; } Settings;
        kernel void k(char c, global long *out, ushort s, int3 v, Settings settings, ulong l, uchar16 bytes,
                      global int *absent, constant int *factors) {
            int i = get_global_id(0);
            long values[] = {c, s, v.x - v.y * v.z, settings.wide, settings.table[i], settings.scale * 4,
                             l >> 8, bytes.s0 + bytes.sf, absent == 0, factors[i]};
            for (int n = 0; n < 10; n++) out[10 * i + n] = values[n];
        }";
    let settings = Settings { wide: -1 << 40, table: [1, -2, 3, -4, 5, -6], scale: 2.25 };
    let bytes: [u8; 16] = std::array::from_fn(|index| 200 + index as u8);
    let (out, factors) = (gpu.buffer(&[[0i64; 10]; 6]), gpu.buffer(&[10, 11, 12, 13, 14, 15]));
    let absent = std::ptr::null_mut::<std::ffi::c_void>();
    gpu.launch(
        &gpu.kernel(source, ""),
        &[
            &-7i8,
            &out,
            &60_000u16,
            &[100, 6, 7, 0],
            &settings,
            &u64::MAX,
            &bytes,
            &absent,
            &factors,
        ],
        &[6],
        &[],
    );
    assert_all(&gpu.read(&out), |i| {
        [
            -7,
            60_000,
            58,
            -1 << 40,
            settings.table[i].into(),
            9,
            (1 << 56) - 1,
            415,
            1,
            10 + i as i64,
        ]
    });
}
