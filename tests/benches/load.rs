//! The time to load a zebin of 1,000 kernels and create one of them, with our driver and with Intel's.
//!
//! `cargo build --release && cargo bench -p ferrule-tests --bench load`. Both drivers take their hardware path, on
//! the simulator's render node, or on the one that `LD_PRELOAD` supplies.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use ferrule_tests::{artifact, succeed};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_GPU, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::program::Program;

const KERNELS: usize = 1000;
const PROCESSES: usize = 15;
const LOADS: usize = 5;

/// Compiles the program, the first time.
fn zebin() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let name = format!("load-{KERNELS}");
    if !folder.join(&name).exists() {
        let kernel = |number| {
            format!(
                "kernel void k{number}(global float *y, global const float *x, float a) {{ size_t i = get_global_id(0); y[i] += a * x[i] + {number}; }}\n"
            )
        };
        fs::write(folder.join("load.cl"), (0..KERNELS).map(kernel).collect::<String>()).unwrap();
        let arguments =
            "compile -file load.cl -device tgllp --format zebin -output_no_suffix -output";
        succeed(Command::new("ocloc").current_dir(folder).args(arguments.split(' ')).arg(&name));
    }
    folder.join(name)
}

/// Prints the milliseconds of each load.
fn load(path: &str) {
    let binary = fs::read(path).unwrap();
    let context =
        Context::from_device(&Device::new(get_all_devices(CL_DEVICE_TYPE_GPU).unwrap()[0]))
            .unwrap();
    for _ in 0..LOADS {
        let start = Instant::now();
        let program = Program::create_and_build_from_binary(&context, &[&binary], "").unwrap();
        let kernel = Kernel::create(&program, &format!("k{}", KERNELS / 2)).unwrap();
        println!("{}", start.elapsed().as_secs_f64() * 1e3);
        assert_eq!(kernel.num_args().unwrap(), 3);
    }
}

fn times_in_new_process(driver: &Path, zebin: &Path) -> Vec<f64> {
    let mut command = Command::new(if env::var_os("LD_PRELOAD").is_some() {
        "env".into()
    } else {
        artifact("ferrule")
    });
    if env::var_os("LD_PRELOAD").is_none() {
        command.args(["sim", "--device", "tgl", "--"]);
    }
    command.arg(env::current_exe().unwrap()).arg("--load").arg(zebin);
    let output = succeed(command.env("OCL_ICD_VENDORS", driver).env("FERRULE_DEVICES", "hw"));
    output.lines().map(|line| line.parse().unwrap()).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    if let [_, flag, path] = &env::args().collect::<Vec<_>>()[..]
        && flag == "--load"
    {
        return load(path);
    }
    let (zebin, drivers) =
        (zebin(), [artifact("libocl_icd.so"), "/etc/OpenCL/vendors/intel.icd".into()]);
    let runs: Vec<_> = (0..PROCESSES)
        .map(|_| drivers.each_ref().map(|driver| times_in_new_process(driver, &zebin)))
        .collect();
    println!("{:<12}{:>12}{:>12}{:>8}", "", "Ferrule ms", "Intel ms", "ratio");
    for (label, loads) in [("first load", 0..1), ("later loads", 1..LOADS)] {
        let [ours, intel] = [0, 1]
            .map(|driver| median(runs.iter().flat_map(|run| run[driver][loads.clone()].to_vec())));
        println!("{label:<12}{ours:>12.2}{intel:>12.2}{:>8.1}", intel / ours);
    }
}
