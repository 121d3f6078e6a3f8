//! `ferrule run --check`, `--trace` and `--stats`.
//!
//! The driver in each of the program's processes appends events to one journal. This waits for the
//! program to end, however it does, and then reads them.

mod child;
mod stats;

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde::Deserialize;

use self::stats::Stats;

#[derive(clap::Args)]
#[command(next_help_heading = "Tools")]
pub(crate) struct Tools {
    /// Report accesses outside a buffer, uses after release and missed barriers, and then exit with 1
    ///
    /// Each report names the kernel, the work-item and the argument, and the source line if the
    /// program was built with -g. This runs on the simulator.
    #[arg(long)]
    check: bool,
    /// Write a timeline of calls and simulated launches, for https://ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print each kernel's launches, time, instructions, lane use, bytes moved and spills
    ///
    /// This runs on the simulator. The table goes to standard error.
    #[arg(long)]
    stats: bool,
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    cat: String,
    name: String,
    #[serde(default)]
    dur: f64,
    #[serde(default)]
    args: stats::Walker,
}

impl Tools {
    pub(crate) fn need_simulator(&self) -> bool {
        self.check || self.stats
    }

    pub(crate) fn are_wanted(&self) -> bool {
        self.need_simulator() || self.trace.is_some()
    }

    pub(crate) fn run(self, mut command: Command) -> Result<ExitCode> {
        let trace = self.trace.as_ref().map(|path| {
            File::create(path).with_context(|| format!("cannot create {}", path.display()))
        });
        let trace = trace.transpose()?;
        let journal = tempfile::NamedTempFile::new().context("cannot create a temporary file")?;
        let tools = [("check", self.check), ("trace", trace.is_some()), ("stats", self.stats)];
        let tools = Vec::from_iter(tools.iter().filter(|tool| tool.1).map(|tool| tool.0));
        command.env("FERRULE_OBSERVE", tools.join(","));
        let status = child::run(command.env("FERRULE_JOURNAL", journal.path()))?;

        let (mut stats, mut mistakes, mut was_simulated) = (Stats::default(), 0, false);
        let mut trace = trace.map(BufWriter::new);
        let mut write = |text: &[&[u8]]| {
            let write = |trace: &mut BufWriter<File>| trace.write_all(&text.concat());
            trace.as_mut().map_or(Ok(()), write).context("cannot write the trace")
        };
        write(&[br#"{"traceEvents": ["#])?;
        let mut separator: &[u8] = b"\n";
        for line in BufReader::new(journal.as_file()).split(b'\n') {
            let line = line.context("cannot read the events")?;
            // A full disk can leave part of one.
            let Ok(event) = serde_json::from_slice::<Event>(&line) else { continue };
            write(&[std::mem::replace(&mut separator, b",\n"), &line])?;
            match event.cat.as_str() {
                "launch" => stats.add(event.name, event.dur, &event.args),
                "mistake" => mistakes += 1,
                "simulator" => was_simulated = true,
                _ => {}
            }
        }
        write(&[b"\n]}\n"])?;
        trace.as_mut().map_or(Ok(()), Write::flush).context("cannot write the trace")?;

        if self.need_simulator() && !was_simulated {
            eprintln!("ferrule: the program opened no simulated device, so no kernel was seen");
            return Ok(status.into());
        }
        if self.stats {
            stats.print(std::io::stderr()).context("cannot print the table")?;
        }
        if self.check {
            let plural = if mistakes == 1 { "" } else { "s" };
            eprintln!("ferrule: the check found {mistakes} mistake{plural}");
        }
        Ok(if status == 0 { u8::from(mistakes > 0) } else { status }.into())
    }
}
