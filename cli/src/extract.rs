//! `ferrule extract`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gpu_binfmt::{Program, ZebinWriter};

use crate::binary::{self, Input};

#[derive(clap::Args)]
pub(crate) struct Extract {
    #[command(flatten)]
    input: Input,
    /// Take the SPIR-V that the program was compiled from
    #[arg(long, conflicts_with_all = ["kernel", "zebin"])]
    spirv: bool,
    /// Convert the program to zebin
    #[arg(long, conflicts_with = "kernel")]
    zebin: bool,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Extract {
    pub(crate) fn run(self) -> Result<()> {
        self.input.open(|_, programs| {
            let bytes = match programs {
                [program] => self.part_of(program)?,
                [] => bail!("it holds no machine code"),
                _ => {
                    bail!("choose one of its programs with --device: {}", binary::targets(programs))
                }
            };
            if self.output == Path::new("-") {
                return binary::print(|out| out.write_all(&bytes));
            }
            let is_input = self.output.canonicalize().is_ok_and(|output| {
                self.input.file.canonicalize().is_ok_and(|input| input == output)
            });
            ensure!(!is_input, "the output would replace it");
            std::fs::write(&self.output, bytes)
                .with_context(|| format!("cannot write {}", self.output.display()))
        })
    }

    fn part_of<'a>(&self, program: &Program<'a>) -> Result<Cow<'a, [u8]>> {
        Ok(match self.input.code_indices(program, false)[..] {
            _ if self.spirv => program.spirv.context("it holds no SPIR-V")?.into(),
            _ if self.zebin => ZebinWriter::from(program.clone()).write()?.into(),
            [index] if self.input.kernel.is_some() => program.code()[index].bytes.into(),
            _ => program.bytes.into(),
        })
    }
}
