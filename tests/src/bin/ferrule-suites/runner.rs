//! Runs tests under a time limit, several at once, and goes on where the last run stopped.

use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use crate::results::{Case, Journal, Outcome, excuse};

const INTEL_ICD: &str = "/etc/OpenCL/vendors/intel.icd";
/// The exit status of `timeout` when the time is up.
const TIMED_OUT: i32 = 124;

#[derive(Args)]
pub(crate) struct Options {
    /// Run only the tests whose `suite/name` starts with one of these
    only: Vec<String>,
    /// Test Intel's driver on the simulator, instead of Ferrule's
    #[arg(long)]
    intel: bool,
    /// Run the tests again that already have a result
    #[arg(long)]
    again: bool,
    /// Run the tests again that failed or ran out of time
    #[arg(long)]
    retry: bool,
    /// Give each test this argument too
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    with: Vec<String>,
    /// How many tests run at once
    #[arg(long, short, default_value = "1")]
    jobs: NonZeroUsize,
    /// The seconds that one test may take, or 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value = "3600")]
    time_limit: u32,
    /// Where the results and logs go [default: beside this program]
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
}

struct Runner<'a> {
    options: &'a Options,
    ferrule: PathBuf,
    folder: &'a Path,
    journal: Mutex<Journal>,
    progress: ProgressBar,
}

/// Returns whether some chosen test passed, and none failed without an excuse.
pub(crate) fn run(title: &str, cases: Vec<Case>, options: &Options) -> Result<bool> {
    let ferrule = env::current_exe()?.with_file_name("ferrule");
    ensure!(ferrule.exists(), "{} is missing; `cargo build` makes it", ferrule.display());
    let name = format!("{title}{}-results", if options.intel { "-intel" } else { "" });
    let folder = options.results.clone().unwrap_or_else(|| ferrule.with_file_name(name));
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let journal = Journal::open(&folder.join("results.tsv"))?;

    let is_chosen = |case: &&Case| {
        options.only.is_empty() || options.only.iter().any(|start| case.id().starts_with(start))
    };
    let chosen: Vec<&Case> = cases.iter().filter(is_chosen).collect();
    ensure!(!chosen.is_empty(), "no test's name starts with any of {:?}", options.only);
    let is_due = |case: &&Case| {
        journal.outcome(case).is_none_or(|old| options.again || options.retry && old.is_failure())
    };
    let due: Vec<&Case> = chosen.iter().copied().filter(is_due).collect();
    if due.len() < chosen.len() {
        eprintln!("keeping {} earlier results; --again runs them anew", chosen.len() - due.len());
    }

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::new(due.len() as u64).with_style(style);
    let runner = Runner { options, ferrule, folder: &folder, journal: journal.into(), progress };
    runner.run_all(&due)?;

    let journal = runner.journal.into_inner().expect("no worker panicked");
    fs::write(folder.join("results.md"), journal.table(&cases.iter().collect::<Vec<_>>()))?;
    println!("{}\nThe table and the logs are in {}", journal.table(&chosen), folder.display());
    let strict = || chosen.iter().filter(|case| excuse(case).is_none());
    let outcomes = || strict().filter_map(|case| journal.outcome(case));
    Ok(outcomes().any(|outcome| outcome == Outcome::Pass) && !outcomes().any(Outcome::is_failure))
}

impl Runner<'_> {
    fn run_all(&self, cases: &[&Case]) -> Result<()> {
        let queue = Mutex::new(cases.iter());
        let next = || queue.lock().expect("no worker panicked").next();
        let work = || std::iter::from_fn(next).try_for_each(|case| self.run_and_record(case));
        let result = thread::scope(|scope| {
            let workers: Vec<_> = (0..self.options.jobs.get()).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panicked"))
        });
        self.progress.finish_and_clear();
        result
    }

    fn run_and_record(&self, case: &Case) -> Result<()> {
        self.progress.set_message(case.id());
        let began = Instant::now();
        let outcome = self.run_one(case).with_context(|| format!("cannot run {}", case.id()))?;
        let seconds = began.elapsed().as_secs_f64();
        self.journal.lock().expect("no worker panicked").record(case, outcome, seconds)?;
        if outcome.is_failure() {
            self.progress.suspend(|| eprintln!("{}: {}", outcome.name(), case.id()));
        }
        self.progress.inc(1);
        Ok(())
    }

    fn run_one(&self, case: &Case) -> Result<Outcome> {
        let path = self.folder.join(&case.suite).join(format!("{}.log", case.name));
        fs::create_dir_all(self.folder.join(&case.suite))?;
        let log = File::create(&path)?;
        let mut command = Command::new("timeout");
        // In the foreground, an interrupt ends the test along with this program.
        command.args(["--foreground", "--kill-after=10", &self.options.time_limit.to_string()]);
        command.arg(&self.ferrule).arg(if self.options.intel { "sim" } else { "run" });
        command.arg("--").arg(&case.program).args(&self.options.with).args(&case.arguments);
        if self.options.intel {
            command.env("OCL_ICD_VENDORS", INTEL_ICD);
        }
        // Tests look for their data beside themselves.
        command.current_dir(case.program.with_file_name(""));
        let status = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).status()?;
        Ok(match status.code() {
            Some(0) => (case.judge)(case, &String::from_utf8_lossy(&fs::read(path)?)),
            Some(TIMED_OUT) => Outcome::Timeout,
            _ => Outcome::Fail,
        })
    }
}
