//! Lists piglit's tests, and reads their verdicts.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::results::{Case, Outcome};

/// piglit prints its programs' paths from the folder that it is in itself.
const FOLDER: &str = "/usr/bin";

pub(crate) fn cases() -> Result<Vec<Case>> {
    let list = Command::new(Path::new(FOLDER).join("piglit"))
        .args(["print-cmd", "cl"])
        .current_dir(FOLDER)
        .output()
        .context("cannot run piglit, which Debian has in the package `piglit`")?;
    ensure!(list.status.success(), "piglit fails: {}", String::from_utf8_lossy(&list.stderr));
    let mut cases: Vec<Case> =
        String::from_utf8_lossy(&list.stdout).lines().filter_map(case).collect();
    cases.sort_by_key(Case::id);
    Ok(cases)
}

/// A line is `group@name ::: program arguments`.
fn case(line: &str) -> Option<Case> {
    let (id, command) = line.split_once(" ::: ")?;
    let (suite, name) = match id.strip_prefix("program@execute@") {
        Some(name) => ("program@execute", name),
        None => id.split_once('@')?,
    };
    let mut words = command.split_whitespace();
    Some(Case {
        suite: suite.into(),
        name: name.into(),
        program: Path::new(FOLDER).join(words.next()?),
        arguments: words.map(Into::into).collect(),
        judge,
    })
}

fn judge(_: &Case, output: &str) -> Outcome {
    let reports = output.lines().rev().filter_map(|line| line.strip_prefix("PIGLIT: "));
    let mut reports =
        reports.filter_map(|json| serde_json::from_str::<serde_json::Value>(json).ok());
    match reports.next().as_ref().and_then(|report| report["result"].as_str()) {
        Some("pass") => Outcome::Pass,
        Some("skip") => Outcome::Skip,
        _ => Outcome::Fail,
    }
}
