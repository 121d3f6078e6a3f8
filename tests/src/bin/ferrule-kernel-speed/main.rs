//! Times kernels on the simulator and on a CPU driver, and checks that they agree.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ferrule_tests::comparison::{Report, Row, median};
use ferrule_tests::{Gpu, platform};
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::kernel::Kernel;

/// The name, the global size and the local size of each kernel.
const KERNELS: [(&str, &[usize], &[usize]); 11] = [
    ("scale", &[1 << 23], &[256]),
    ("transpose", &[2048, 2048], &[16, 16]),
    ("matrix_product", &[512, 512], &[32, 4]),
    ("heat_step", &[2048, 2048], &[64, 4]),
    ("fir_filter", &[1 << 20], &[128]),
    ("prefix_sum", &[1 << 21], &[128]),
    ("option_price", &[1 << 21], &[256]),
    ("monte_carlo", &[1 << 18], &[64]),
    ("nearest_point", &[1 << 18], &[64]),
    ("collatz", &[1 << 19], &[64]),
    ("table_lookup", &[1 << 20], &[128]),
];
const LAUNCHES: usize = 9;
/// Every this many results are compared.
const SAMPLING: usize = 997;

/// A kernel's milliseconds, and a sample of its results.
type Measurement = (f64, Vec<f32>);

/// Times kernels on the simulator and on a CPU driver, and checks that they agree.
#[derive(Parser)]
struct Options {
    /// The ICD file of the driver to compare with.
    #[arg(long, default_value = "/etc/OpenCL/vendors/pocl.icd")]
    peer: PathBuf,
    /// The simulated GPU, such as dg2 or dg2:xe.
    #[arg(long, default_value = "tgl")]
    device: String,
    /// How often the two drivers take turns. Each figure is the median.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    #[command(flatten)]
    report: Report,
    /// Measure the driver that the environment selects, in this process.
    #[arg(long, hide = true)]
    child: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if options.child {
        println!("{}", serde_json::to_string(&measure()?)?);
        return Ok(());
    }
    ensure!(
        options.peer.exists(),
        "{} is missing: install pocl-opencl-icd",
        options.peer.display()
    );
    let program = std::env::current_exe()?;
    let drivers = [program.with_file_name("libocl_icd.so"), options.peer];
    let run = |driver| run(&program, driver, &options.device);
    let turn = |_| Ok([run(&drivers[0])?, run(&drivers[1])?]);
    let turns = (0..options.runs).map(turn).collect::<Result<Vec<_>>>()?;

    let mut rows = Vec::new();
    for (index, (name, ..)) in KERNELS.into_iter().enumerate() {
        let close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-4 * b.abs().max(1.0);
        let agree = |[ours, peer]: &[Vec<Measurement>; 2]| {
            ours[index].1.iter().zip(&peer[index].1).all(close)
        };
        ensure!(turns.iter().all(agree), "the drivers' results for {name} differ");
        let [ours, peer] =
            [0, 1].map(|driver| median(turns.iter().map(|turn| turn[driver][index].0).collect()));
        rows.push(Row { name: name.into(), unit: "ms".into(), ours, peer });
    }
    let mean = |figure: fn(&Row) -> f64| {
        (rows.iter().map(|row| figure(row).ln()).sum::<f64>() / rows.len() as f64).exp()
    };
    rows.push(Row {
        name: "geometric mean".into(),
        unit: "ms".into(),
        ours: mean(|row| row.ours),
        peer: mean(|row| row.peer),
    });
    options.report.show("Kernels on the simulator: times as fast as PoCL", "PoCL", &rows)
}

fn run(program: &Path, driver: &Path, device: &str) -> Result<Vec<Measurement>> {
    let mut child = Command::new(program);
    child.arg("--child").stderr(Stdio::inherit()).env(ferrule_tests::RERUN, "1");
    // The peer compiles before its first launch, and so does the simulator here.
    child
        .env("OCL_ICD_VENDORS", driver)
        .env("FERRULE_DEVICES", format!("sim:{device}"))
        .env("FERRULE_SIM_JIT", "eager");
    let output = child.output()?;
    ensure!(output.status.success(), "measuring {} ended with {}", driver.display(), output.status);
    serde_json::from_slice(&output.stdout).context("the measurement's output")
}

fn measure() -> Result<Vec<Measurement>> {
    let device =
        Device::new(*platform().get_devices(CL_DEVICE_TYPE_ALL)?.first().context("no device")?);
    let gpu = Gpu::in_context(opencl3::context::Context::from_device(&device)?);
    let program = gpu.build(include_str!("kernels.cl"), "");
    let scrambled = |index: u32| {
        (index.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 8) as f32
            / (1 << 24) as f32
    };
    let input = gpu.buffer(&(0..(1 << 23) + 64).map(scrambled).collect::<Vec<_>>());
    let mut measurements = Vec::new();
    for (name, global, local) in KERNELS {
        let kernel = Kernel::create(&program, name)?;
        let output = gpu.buffer(&vec![0f32; global.iter().product()]);
        let launch = |_| {
            let start = Instant::now();
            gpu.launch(&kernel, &[&output, &input, &(global[0] as i32)], global, local);
            gpu.queue.finish().map(|()| start.elapsed().as_secs_f64() * 1e3)
        };
        let times = (0..LAUNCHES).map(launch).collect::<Result<_, _>>()?;
        measurements
            .push((median(times), gpu.read(&output).into_iter().step_by(SAMPLING).collect()));
    }
    Ok(measurements)
}
