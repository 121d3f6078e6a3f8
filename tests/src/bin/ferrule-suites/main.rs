//! Runs other people's OpenCL test suites, and counts what passes.

mod khronos;
mod piglit;
mod results;
mod runner;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Runs an OpenCL test suite, each test in a process of its own
#[derive(Parser)]
enum Suites {
    /// piglit's OpenCL tests, from Debian's package
    Piglit {
        /// Run only every Nth test
        #[arg(long, value_name = "N", default_value = "1")]
        every: std::num::NonZeroUsize,
        #[command(flatten)]
        options: runner::Options,
    },
    /// The Khronos conformance tests
    Conformance {
        /// The folder that they were built in
        folder: PathBuf,
        #[command(flatten)]
        options: runner::Options,
    },
}

fn run() -> Result<bool> {
    match Suites::parse() {
        Suites::Piglit { every, options } => {
            let cases = piglit::cases()?.into_iter().step_by(every.get());
            runner::run("piglit", cases.collect(), &options)
        }
        Suites::Conformance { folder, options } => {
            runner::run("conformance", khronos::cases(&folder)?, &options)
        }
    }
}

fn main() -> ExitCode {
    let passed = run().inspect_err(|error| eprintln!("ferrule-suites: {error:#}"));
    u8::from(!passed.unwrap_or(false)).into()
}
