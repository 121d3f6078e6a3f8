//! The ferrule command.

mod launch;

use std::process::ExitCode;

use clap::Parser;

/// An OpenCL driver for Intel GPUs, and a software Intel GPU
#[derive(Parser)]
#[command(version)]
enum Ferrule {
    /// Run a program on Ferrule's OpenCL driver
    Run(launch::Run),
    /// Run a program with a simulated GPU as /dev/dri/renderD128, whatever driver it uses
    Sim(launch::Sim),
}

fn main() -> ExitCode {
    let result = match Ferrule::parse() {
        Ferrule::Run(command) => command.run(),
        Ferrule::Sim(command) => command.run(),
    };
    if let Err(error) = &result {
        eprintln!("ferrule: {error:#}");
    }
    u8::from(result.is_err()).into()
}
