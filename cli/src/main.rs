//! The ferrule command.

mod binary;
mod disasm;
mod extract;
mod inspect;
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
    /// List the kernels, arguments and symbols of a GPU binary
    Inspect(inspect::Inspect),
    /// Print the machine code of a GPU binary, with its source lines
    Disasm(disasm::Disasm),
    /// Take one device's binary, a kernel's code or the SPIR-V out of a GPU binary
    Extract(extract::Extract),
}

fn main() -> ExitCode {
    let result = match Ferrule::parse() {
        Ferrule::Run(command) => command.run(),
        Ferrule::Sim(command) => command.run(),
        Ferrule::Inspect(command) => command.run(),
        Ferrule::Disasm(command) => command.run(),
        Ferrule::Extract(command) => command.run(),
    };
    if let Err(error) = &result {
        eprintln!("ferrule: {error:#}");
    }
    u8::from(result.is_err()).into()
}
