//! Emulated doubles, whose SPIR-V the driver edits.

use ferrule_tests::Gpu;
use opencl3::kernel::Kernel;
use opencl3::program::Program;

const FUNCTIONS: &str = "kernel ATTRIBUTE void k(global double8 *all) {
    global double8 *x = all + get_global_id(0);
    *x = sin(*x) * pown(*x, (int8)(0, 1, 2, 3, 0, 1, 2, 3)) + exp((*x).s1); }";

fn check_functions(gpu: &Gpu, program: &Program) {
    let input: Vec<[f64; 8]> = (0..40)
        .map(|item| std::array::from_fn(|lane| 1.0 + (item * 8 + lane) as f64 / 99.0))
        .collect();
    let output = gpu.transform(&Kernel::create(program, "k").unwrap(), &input);
    for (x, results) in input.iter().zip(output) {
        for (lane, result) in results.into_iter().enumerate() {
            let expected = x[lane].sin() * x[lane].powi(lane as i32 % 4) + x[1].exp();
            assert!((result - expected).abs() < 1e-12, "{result} is not {expected}");
        }
    }
    assert_eq!(program.get_kernel_names().unwrap(), "k");
    assert_eq!(program.get_num_kernels().unwrap(), 1);
}

#[test]
fn long_functions_of_vectors_stay_small() {
    let gpu = Gpu::new();
    let program = gpu.build(FUNCTIONS, "-DATTRIBUTE=");
    check_functions(&gpu, &program);
    let binary = program.get_binaries().unwrap().remove(0);
    assert!(binary.len() < 500 << 10, "{} bytes", binary.len());
    let loaded = Program::create_and_build_from_binary(&gpu.context, &[&binary], "").unwrap();
    check_functions(&gpu, &loaded);
}

#[test]
fn they_work_in_sub_groups_of_each_size() {
    let gpu = Gpu::new();
    for size in [16, 32] {
        let options = format!("-DATTRIBUTE=__attribute__((intel_reqd_sub_group_size({size})))");
        check_functions(&gpu, &gpu.build(FUNCTIONS, &options));
    }
}

#[test]
fn a_negated_zero_has_the_other_sign() {
    let gpu = Gpu::new();
    let kernel = gpu.kernel("kernel void k(global double4 *x) { *x = -*x; }", "");
    let input = [0.0, -0.0, 1.5, f64::NEG_INFINITY];
    let output = gpu.transform(&kernel, &[input])[0];
    assert_eq!(output.map(f64::to_bits), input.map(|x| (-x).to_bits()));
}
