//! What the commands that read a GPU binary share.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gpu_binfmt::{Container, Program, Target};

/// Enough of a file to tell its format.
const HEADER_SIZE: u64 = 64;

/// A file, and the part of it to look at.
#[derive(clap::Args)]
pub(crate) struct Input {
    /// A zebin, patchtokens or a fat archive
    pub file: PathBuf,
    /// Only the program for this GPU, named as for ocloc: tgllp, dg2-g10, 12.55.8
    #[arg(long, value_name = "GPU")]
    device: Option<String>,
    /// Only this kernel
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
}

impl Input {
    /// Passes the file's bytes and its chosen programs to `command`, and names the file in any error.
    pub(crate) fn open(
        &self,
        command: impl FnOnce(&[u8], &[Program<'_>]) -> Result<()>,
    ) -> Result<()> {
        let bytes =
            read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let result = self.programs(&bytes).and_then(|programs| command(&bytes, &programs));
        result.with_context(|| self.file.display().to_string())
    }

    fn programs<'a>(&self, bytes: &'a [u8]) -> Result<Vec<Program<'a>>> {
        let mut programs = gpu_binfmt::programs(bytes)?;
        if let Some(name) = &self.device {
            let device = Target::named(name)
                .with_context(|| format!("`{name}` is no GPU that ocloc knows"))?;
            let present = targets(&programs);
            programs.retain(|program| program.target.runs_on(&device));
            ensure!(!programs.is_empty(), "no program for {name}, only for {present}");
        }
        if let Some(name) = &self.kernel {
            let present = programs.first().map(|program| {
                Vec::from_iter(program.kernel_names().take(20).map(printable)).join(", ")
            });
            programs.retain(|program| !self.code_indices(program, true).is_empty());
            if programs.is_empty() {
                bail!("no kernel `{name}`; its kernels include: {}", present.unwrap_or_default());
            }
        }
        Ok(programs)
    }

    /// The chosen pieces of a program's code. Helpers count if they are named, or with `helpers`.
    pub(crate) fn code_indices(&self, program: &Program<'_>, helpers: bool) -> Vec<usize> {
        let is_chosen = |&index: &usize| match &self.kernel {
            Some(name) => program.code()[index].name == *name,
            None => helpers || index < program.kernel_count(),
        };
        (0..program.code().len()).filter(is_chosen).collect()
    }
}

/// Reads only the start of what is no GPU binary, which may be huge or endless.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(HEADER_SIZE).read_to_end(&mut bytes)?;
    if Container::detect(&bytes).is_some() {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// The GPUs of these programs, for a message.
pub(crate) fn targets(programs: &[Program<'_>]) -> String {
    Vec::from_iter(programs.iter().map(|program| program.target.to_string())).join(", ")
}

/// Text from a binary, with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// Writes to standard output. A reader that stops early, such as `head`, is not an error.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}
