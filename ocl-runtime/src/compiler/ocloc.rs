//! Runs Intel's offline compiler as a child process.
//!
//! The application owns the process: it may ignore `SIGCHLD` or reap every child itself. So the
//! exit status is only a hint, and success is read from what `ocloc` prints and leaves behind.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use super::Failure;
use super::cache::KeyBuilder;

const DEFAULT_TIME_LIMIT_S: u64 = 900;
/// The child is looked at ever less often: after a run's first moments, this share of its time so far.
const POLL_DIVISOR: u32 = 64;
const POLL_INTERVALS: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(50)];
const MAX_LOG_BYTES: u64 = 1 << 20;

/// Searched after `PATH`, which services and test runners often empty.
const PROGRAM_DIRS: &[&str] = &["/usr/local/bin", "/usr/bin"];
const LIBRARY_DIRS: &[&str] =
    &["/usr/local/lib", "/usr/local/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];
/// The compiler proper: `ocloc` is a stub that loads these.
const LIBRARIES: &[&str] =
    &["libocloc.so", "libigc.so.1", "libigc.so.2", "libigdfcl.so.1", "libigdfcl.so.2"];

const SUCCESS_LINES: &[&str] = &["Build succeeded", "Linker execution has succeeded"];
/// Lines about `ocloc`'s own progress, which are no part of a build log.
const CHATTER: &[&str] = &[
    "Auto-detected target",
    "Build failed with error",
    "Command was:",
    "Compilation from IR",
    // A build with `-g` succeeds with this if a kernel has no debug information, as that of a block has not.
    "<unknown>:0: error: Undefined temporary symbol",
];

pub(super) struct Ocloc {
    program: PathBuf,
}

impl Ocloc {
    pub(super) fn find() -> Result<Self, Failure> {
        let candidates: Vec<PathBuf> = match env::var_os("FERRULE_OCLOC") {
            Some(program) => vec![program.into()],
            None => search_path("PATH", PROGRAM_DIRS).map(|dir| dir.join("ocloc")).collect(),
        };
        let is_program = |path: &PathBuf| {
            fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
        };
        let program = candidates.into_iter().find(is_program).ok_or(Failure::Missing)?;
        Ok(Self { program: std::path::absolute(program)? })
    }

    /// Adds what identifies this compiler. Asking for its version would start it.
    pub(super) fn add_to_key(&self, key: &mut KeyBuilder) {
        let own_dirs = self.program.ancestors().skip(1).take(2).map(|dir| dir.join("lib"));
        let dirs = own_dirs.chain(search_path("LD_LIBRARY_PATH", LIBRARY_DIRS));
        let libraries = dirs.flat_map(|dir| LIBRARIES.iter().map(move |name| dir.join(name)));
        for file in std::iter::once(self.program.clone())
            .chain(libraries)
            .filter_map(|path| fs::metadata(path).ok())
        {
            key.add(format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec()));
        }
        let mut settings: Vec<_> = env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().starts_with(b"IGC_"))
            .collect();
        settings.sort();
        for (name, value) in settings {
            key.add(name.as_encoded_bytes()).add(value.as_encoded_bytes());
        }
    }

    /// Runs in `workspace`, and returns the log of a successful run.
    pub(super) fn run(
        &self,
        workspace: &Workspace,
        arguments: &[OsString],
    ) -> Result<String, Failure> {
        tracing::debug!("running {} {arguments:?}", self.program.display());
        let log_path = workspace.root.join("log");
        let log = File::create(&log_path)?;
        let child = Command::new(&self.program)
            .args(arguments)
            .current_dir(&workspace.dir)
            // Whatever is loaded into the application, the simulator for one, is not meant for the compiler.
            .env_remove("LD_PRELOAD")
            .env_remove("LD_AUDIT")
            .env_remove("NEOReadDebugKeys")
            .env("IGC_EnableDPEmulation", "1")
            // Huge pages save a fifth of a small build, which goes in page faults.
            .env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
            // What a compiler that crashes leaves there goes with the workspace.
            .env("TMPDIR", &workspace.root)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn()?;
        let status = wait(child)?;

        let mut printed = Vec::new();
        File::open(log_path)?.take(MAX_LOG_BYTES).read_to_end(&mut printed)?;
        let (log, verdict) = read_log(&String::from_utf8_lossy(&printed));
        match (status, verdict) {
            (Some(status), _) if status.success() => Ok(log),
            (None, Some(true)) => Ok(log),
            (Some(status), _) if status.signal().is_some() => {
                Err(Failure::Crashed { how: status.to_string(), log })
            }
            (None, None) if log.is_empty() => {
                Err(Failure::Crashed { how: "status unknown".into(), log })
            }
            (Some(status), _) if log.is_empty() => {
                Err(Failure::Rejected(format!("error: ocloc failed ({status})")))
            }
            _ => Err(Failure::Rejected(log)),
        }
    }
}

fn search_path(variable: &str, defaults: &'static [&'static str]) -> impl Iterator<Item = PathBuf> {
    let listed: Vec<_> = env::var_os(variable).iter().flat_map(env::split_paths).collect();
    listed.into_iter().chain(defaults.iter().map(PathBuf::from))
}

/// Waits for the child's end. Its status is `None` where the application has taken it.
fn wait(mut child: Child) -> Result<Option<ExitStatus>, Failure> {
    let limit = Duration::from_secs(crate::environment::number(
        "FERRULE_COMPILE_TIMEOUT",
        DEFAULT_TIME_LIMIT_S,
    ));
    let start = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if start.elapsed() < limit => {
                let [least, most] = POLL_INTERVALS;
                std::thread::sleep((start.elapsed() / POLL_DIVISOR).clamp(least, most));
            }
            Ok(None) => break,
            ended => return Ok(ended.ok().flatten()),
        }
    }
    // The whole group, as `ocloc` may be a wrapper script.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let _ = child.wait();
    Err(Failure::TimedOut(limit.as_secs()))
}

/// Splits the output into the compiler's messages, and whether it said that it succeeded.
fn read_log(printed: &str) -> (String, Option<bool>) {
    let mut log = String::new();
    let mut verdict = None;
    for line in printed.lines().map(|line| line.trim_matches('\0')) {
        let starts_with =
            |openings: &[&str]| openings.iter().any(|opening| line.starts_with(opening));
        if starts_with(SUCCESS_LINES) {
            verdict = Some(true);
        } else if line.starts_with("Build failed") {
            verdict = Some(false);
        } else if !line.is_empty() && !starts_with(CHATTER) {
            log.extend([line, "\n"]);
        }
    }
    (log, verdict)
}

/// A private folder for one run's files, removed when dropped.
pub(super) struct Workspace {
    root: PathBuf,
    dir: PathBuf,
}

impl Drop for Workspace {
    /// Removing a folder takes descriptors. With none left, it waits for the end of the next run.
    fn drop(&mut self) {
        static LEFTOVERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        let mut folders = std::mem::take(&mut *LEFTOVERS.lock());
        folders.push(std::mem::take(&mut self.root));
        folders.retain(|folder| fs::remove_dir_all(folder).is_err() && folder.exists());
        LEFTOVERS.lock().append(&mut folders);
    }
}

impl Workspace {
    /// `depth` is how many `..` a file name may hold and still stay inside.
    pub(super) fn new(depth: usize) -> io::Result<Self> {
        let root = tempfile::tempdir_in(std::path::absolute(env::temp_dir())?)?.keep();
        let workspace = Self { dir: root.join("w/".repeat(depth + 1)), root };
        fs::create_dir_all(&workspace.dir)?;
        Ok(workspace)
    }

    pub(super) fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> io::Result<()> {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
        fs::write(path, contents)
    }

    pub(super) fn link(&self, name: &str, target: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, self.dir.join(name))
    }

    /// Reads an output, which releases of `ocloc` name differently.
    pub(super) fn read_any(&self, names: &[&str]) -> Result<Vec<u8>, Failure> {
        let output = names
            .iter()
            .find_map(|name| fs::read(self.dir.join(name)).ok().filter(|bytes| !bytes.is_empty()));
        output.ok_or_else(|| {
            Failure::Rejected("error: ocloc reported success, but wrote no output".into())
        })
    }
}
