//! `ferrule doctor`: follows an application's way to a kernel's result, and names what blocks it.

mod compiler;
mod devices;
mod loader;

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::Result;

use crate::binary;

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    has_problems: bool,
}

impl Report {
    fn add(&mut self, label: &str, text: impl Display) {
        let text = text.to_string().trim_end().replace('\n', "\n         ");
        self.lines.push(format!("{label:<8} {text}"));
    }

    fn ok(&mut self, text: impl Display) {
        self.add("ok", text);
    }

    /// Something that is worth knowing, and stops nothing.
    fn note(&mut self, text: impl Display) {
        self.add("note", text);
    }

    fn problem(&mut self, cause: impl Display, fix: impl Display) {
        self.has_problems = true;
        self.add("problem", cause);
        self.add("    fix", fix);
    }
}

pub(crate) fn run() -> Result<ExitCode> {
    // A cached program would hide a broken compiler.
    // SAFETY: this process has no other thread yet.
    unsafe { std::env::set_var("FERRULE_CACHE_MIB", "0") };
    let mut report = Report::default();
    loader::examine(&mut report);
    devices::examine(&mut report);
    binary::print(|out| report.lines.iter().try_for_each(|line| writeln!(out, "{line}")))?;
    Ok(u8::from(report.has_problems).into())
}
