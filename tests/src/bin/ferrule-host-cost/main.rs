//! Measures what this driver and Intel's cost the host, on a render node with no GPU behind it.

mod workloads;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::json;

use workloads::Figure;

/// Measures what this driver and Intel's cost the host, on a render node with no GPU behind it.
#[derive(Parser)]
struct Options {
    /// The ICD file of the driver to compare with.
    #[arg(long, default_value = "/etc/OpenCL/vendors/intel.icd")]
    peer: PathBuf,
    /// How often the two drivers take turns. Each figure is the median.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The microseconds that the node spends in each submission, as a kernel would.
    #[arg(long, default_value_t = 0)]
    submit_us: u32,
    /// Print JSON in place of a table.
    #[arg(long)]
    json: bool,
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
    let rows = ours[0]
        .iter()
        .enumerate()
        .map(|(row, (name, unit, _))| (name, unit, median(&ours, row), median(&peer, row)));
    if options.json {
        let rows: Vec<_> = rows.map(|(name, unit, ours, peer)| json!({"name": name, "unit": unit, "ours": ours, "peer": peer})).collect();
        println!("{}", json!(rows));
        return Ok(());
    }
    println!("{:<16}{:>12}{:>12}{:>6}{:>14}", "", "Ferrule", "Intel", "", "times lower");
    for (name, unit, ours, peer) in rows {
        let ratio = if peer > 0.0 { format!("{:.1}", peer / ours) } else { "-".into() };
        println!("{name:<16}{ours:>12.3}{peer:>12.3} {unit:<5}{ratio:>14}");
    }
    Ok(())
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
    workloads::median(runs.iter().map(|figures| figures[row].2).collect())
}
