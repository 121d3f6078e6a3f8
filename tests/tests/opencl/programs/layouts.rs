//! Arrays whose length is 0 or is not given, and packed structures.

use ferrule_tests::Gpu;
use opencl_sys::CL_SUCCESS;

use super::apply_raw;
use super::linking::{compile_with, link};

#[test]
fn an_array_of_no_length_takes_no_room() {
    let source = "typedef struct { int first, none[0], one[1], grid[2][0], last; } record;
        typedef struct { char tag; int rest[]; } open;
        constant record fixed = {1, {}, {2}, {}, 3};
        kernel void k(global int *x) {
            global record *r = (global record *)x;
            global open *o = (global open *)x;
            int found[] = {r[1].last, r[1].none[1], r->one[0], o[2].rest[1], sizeof *r, (&fixed + x[0])->last};
            for (int i = 0; i < 6; i++) x[i] = found[i];
        }";
    let gpu = Gpu::new();
    for options in ["", "-cl-opt-disable -g"] {
        let x = gpu.buffer(&[0, 11, 12, 13, 14, 15]);
        gpu.launch(&gpu.kernel(source, options), &[&x], &[1], &[]);
        assert_eq!(gpu.read(&x), [15, 15, 11, 14, 12, 3], "{options}");
    }
}

#[test]
fn another_unit_gives_an_array_its_length() {
    let gpu = Gpu::new();
    let units = [
        "extern constant int steps[]; kernel void k(global int *x) { *x = steps[*x]; }",
        "constant int steps[] = {3, 1, 4, 1};",
    ];
    let (program, code) = link(&gpu, &units.map(|unit| compile_with(&gpu, unit, &[], c"")), c"");
    assert_eq!((code, apply_raw(&gpu, program, 2)), (CL_SUCCESS, 4));
}

#[test]
fn a_packed_structure_holds_vectors_of_longs() {
    let source = "typedef struct __attribute__((packed)) { short tag; long2 pairs[2]; } record;
        kernel void k(global long2 *x) { int i = get_global_id(0);
            record s = {i, {x[i], x[i].yx}}; x[i] = s.pairs[x[i].x % 2]; }";
    let gpu = Gpu::new();
    assert_eq!(
        gpu.transform(&gpu.kernel(source, ""), &[[2_i64, 1 << 40], [3, -9]]),
        [[2, 1 << 40], [-9, 3]]
    );
}
