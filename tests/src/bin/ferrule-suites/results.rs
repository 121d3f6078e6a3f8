//! The tests, their outcomes so far, on disk, and the table of them.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// One test.
pub(crate) struct Case {
    pub(crate) suite: String,
    pub(crate) name: String,
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
    /// Reads the outcome from the output of a run that exited with success.
    pub(crate) judge: fn(&Case, &str) -> Outcome,
}

impl Case {
    pub(crate) fn id(&self) -> String {
        format!("{}/{}", self.suite, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Pass,
    Fail,
    Skip,
    Timeout,
}

impl Outcome {
    const ALL: [Self; 4] = [Self::Pass, Self::Fail, Self::Skip, Self::Timeout];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Skip => "skip",
            Self::Timeout => "timeout",
        }
    }

    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Timeout)
    }
}

/// Why a test fails, if the fault has been shown to lie in the test or in Intel's compiler.
pub(crate) fn excuse(case: &Case) -> Option<&'static str> {
    let id = case.id();
    include_str!("excused.tsv").lines().find_map(|line| line.strip_prefix(&id)?.strip_prefix('\t'))
}

/// One line for each finished test: outcome, seconds and name, with tabs between. A test's last
/// line counts.
pub(crate) struct Journal {
    file: File,
    outcomes: HashMap<String, Outcome>,
}

impl Journal {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(path);
        let file = file.with_context(|| format!("cannot open {}", path.display()))?;
        let parse = |line: &str| {
            let [outcome, _, id] = line.splitn(3, '\t').collect::<Vec<_>>().try_into().ok()?;
            Some((id.into(), Outcome::ALL.into_iter().find(|known| known.name() == outcome)?))
        };
        Ok(Self { file, outcomes: fs::read_to_string(path)?.lines().filter_map(parse).collect() })
    }

    pub(crate) fn outcome(&self, case: &Case) -> Option<Outcome> {
        self.outcomes.get(&case.id()).copied()
    }

    pub(crate) fn record(&mut self, case: &Case, outcome: Outcome, seconds: f64) -> Result<()> {
        self.outcomes.insert(case.id(), outcome);
        let line = format!("{}\t{seconds:.1}\t{}\n", outcome.name(), case.id());
        Ok(self.file.write_all(line.as_bytes())?)
    }

    /// A Markdown table with a row for each suite, and the failures below it.
    pub(crate) fn table(&self, cases: &[&Case]) -> String {
        let mut table = String::from("| suite | pass | fail | skip | timeout | not run |\n");
        table.push_str("| --- | ---: | ---: | ---: | ---: | ---: |\n");
        let suites =
            cases.chunk_by(|a, b| a.suite == b.suite).map(|cases| (&*cases[0].suite, cases));
        for (suite, cases) in suites.chain([("all", cases)]) {
            let count = |outcome| cases.iter().filter(|case| self.outcome(case) == outcome).count();
            let [pass, fail, skip, timeout] = Outcome::ALL.map(Some).map(count);
            let _ = writeln!(
                table,
                "| {suite} | {pass} | {fail} | {skip} | {timeout} | {} |",
                count(None)
            );
        }
        for case in cases {
            if let Some(outcome) = self.outcome(case).filter(|outcome| outcome.is_failure()) {
                let cause = excuse(case).map(|cause| format!(". {cause}")).unwrap_or_default();
                let _ = write!(table, "\n- {}: `{}`{cause}", outcome.name(), case.id());
            }
        }
        table + "\n"
    }
}
