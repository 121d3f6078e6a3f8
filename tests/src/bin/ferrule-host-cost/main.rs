//! Measures what this driver and Intel's cost the host, on a render node with no GPU behind it.

mod workloads;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ferrule_tests::comparison::{self, Report, Row};

use workloads::Figure;

/// Measures what this driver and Intel's cost the host, on a render node with no GPU behind it.
#[derive(Parser)]
struct Options {
    /// The ICD file of the driver to compare with.
    #[arg(long, default_value = "/etc/OpenCL/vendors/intel.icd")]
    peer: PathBuf,
    /// How often the two drivers take turns. Each figure is the median.
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The microseconds that the node spends in each submission, as a kernel would.
    #[arg(long, default_value_t = 0)]
    submit_us: u32,
    #[command(flatten)]
    report: Report,
    /// Measure the driver that the environment selects, in this process.
    #[arg(long, hide = true)]
    child: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if options.child {
        println!("{}", serde_json::to_string(&workloads::measure())?);
        return Ok(());
    }
    let program = std::env::current_exe()?;
    ensure!(
        options.peer.exists(),
        "{} is missing: install intel-opencl-icd",
        options.peer.display()
    );
    let (mut ours, mut peer) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        ours.push(run(&options, &program, &program.with_file_name("libocl_icd.so"))?);
        peer.push(run(&options, &program, &options.peer)?);
    }
    let row = |(index, (name, unit, _)): (usize, &Figure)| Row {
        name: name.clone(),
        unit: unit.clone(),
        ours: median(&ours, index),
        peer: median(&peer, index),
    };
    let rows: Vec<_> = ours[0].iter().enumerate().map(row).collect();
    options.report.show("Host cost: times lower than Intel's driver", "Intel", &rows)
}

fn run(options: &Options, program: &Path, driver: &Path) -> Result<Vec<Figure>> {
    // With an empty cache the compiler runs, so that its memory is seen.
    let cache = tempfile::tempdir()?;
    let mut child = Command::new(program);
    child
        .arg("--child")
        .env("LD_PRELOAD", program.with_file_name("libnull_node.so"))
        .stderr(Stdio::inherit());
    child
        .env("OCL_ICD_VENDORS", driver)
        .env("FERRULE_DEVICES", "hw")
        .env("XDG_CACHE_HOME", cache.path());
    child.env(ferrule_tests::RERUN, "1").envs(
        (options.submit_us > 0).then(|| ("NULL_NODE_SUBMIT_US", options.submit_us.to_string())),
    );
    let output = child.output()?;
    ensure!(output.status.success(), "measuring {} ended with {}", driver.display(), output.status);
    serde_json::from_slice(&output.stdout).context("the measurement's output")
}

fn median(runs: &[Vec<Figure>], row: usize) -> f64 {
    comparison::median(runs.iter().map(|figures| figures[row].2).collect())
}
