//! `ferrule inspect`.

mod report;
mod table;

use anyhow::Result;
use gpu_binfmt::Container;

use crate::binary::{self, Input};

#[derive(clap::Args)]
pub(crate) struct Inspect {
    #[command(flatten)]
    input: Input,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub(crate) fn run(self) -> Result<()> {
        self.input.open(|bytes, programs| {
            let describe =
                |program| report::Program::new(program, &self.input.code_indices(program, false));
            let report = report::File {
                container: Container::detect(bytes).map(|container| container.to_string()),
                programs: programs.iter().map(describe).collect::<gpu_binfmt::Result<_>>()?,
            };
            binary::print(|out| {
                if !self.json {
                    return table::write(out, &report);
                }
                serde_json::to_writer_pretty(&mut *out, &report)?;
                writeln!(out)
            })
        })
    }
}
