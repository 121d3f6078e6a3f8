//! Runs `ferrule-jit`, and reads its cache.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use rustix::fs::{MemfdFlags, memfd_create};
use sim_ir::Routine;
use sim_ir::abi::{self, Form, Request};

use super::{HostCode, JitMode, JitSettings};

pub(super) struct Compiler {
    program: PathBuf,
    cpu: &'static str,
    cache: Option<PathBuf>,
    /// Changes when the program does, and with it what it would compile.
    version: String,
}

/// One routine to compile.
pub(super) struct Job<'a> {
    program: &'a PathBuf,
    routine: &'a Routine,
    form: Form,
    request: Request,
}

impl Compiler {
    pub(super) fn new(settings: JitSettings) -> Option<Compiler> {
        if settings.mode == JitMode::Off {
            return None;
        }
        let Some(cpu) = settings.cpu else {
            tracing::warn!("the host is not x86-64 with AVX2, so kernels are interpreted");
            return None;
        };
        let Some((file, program)) =
            settings.program.and_then(|path| Some((path.metadata().ok()?, path)))
        else {
            tracing::warn!("ferrule-jit is missing, so kernels are interpreted");
            return None;
        };
        let version = format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec());
        Some(Compiler { program, cpu, cache: settings.cache, version })
    }

    pub(super) fn job<'a>(&'a self, routine: &'a Routine, form: Form) -> Job<'a> {
        let job = abi::encode(&abi::Job { routine, form, cpu: self.cpu.into() });
        let key =
            blake3::Hasher::new().update(self.version.as_bytes()).update(&job).finalize().to_hex();
        let cache_file = self.cache.as_ref().map(|cache| cache.join(&key[..1]).join(key.as_str()));
        Job { program: &self.program, routine, form, request: Request { job, cache_file } }
    }
}

impl Job<'_> {
    fn map(&self, answer: &[u8]) -> io::Result<HostCode> {
        let compiled = abi::decode(answer).ok_or_else(|| io::Error::other("no valid code"))?;
        HostCode::map(&compiled, self.routine)
    }

    pub(super) fn cached(&self) -> Option<HostCode> {
        let path = self.request.cache_file.as_ref()?;
        let code = self.map(&std::fs::read(path).ok()?);
        // The time of its last use decides which entry is evicted.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        code.inspect_err(|error| tracing::warn!("{} will be rebuilt: {error}", path.display())).ok()
    }

    pub(super) fn cached_or_compiled(&self) -> Option<HostCode> {
        self.cached().or_else(|| self.compile())
    }

    fn compile(&self) -> Option<HostCode> {
        let start = Instant::now();
        let code = self.run().and_then(|answer| self.map(&answer));
        code.inspect(|_| {
            let size = super::size_of(self.routine);
            tracing::debug!(
                "compiled {size} operations as {:?} in {:?}",
                self.form,
                start.elapsed()
            )
        })
        .inspect_err(|error| {
            tracing::warn!("ferrule-jit failed, so a kernel stays interpreted: {error}")
        })
        .ok()
    }

    /// The streams are files, not pipes: a pipe could raise SIGPIPE in the application, or be held
    /// open by a child that it forks.
    fn run(&self) -> io::Result<Vec<u8>> {
        let stream = || memfd_create("ferrule-jit", MemfdFlags::CLOEXEC).map(File::from);
        let (mut input, output, errors) = (stream()?, stream()?, stream()?);
        input.write_all(&abi::encode(&self.request))?;
        input.rewind()?;
        let mut child = Command::new(self.program)
            .env_remove("LD_PRELOAD")
            // Fewer page faults.
            .env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
            .stdin(input)
            .stdout(Stdio::from(output.try_clone()?))
            .stderr(Stdio::from(errors.try_clone()?))
            .spawn()?;
        // An application that ignores SIGCHLD leaves no status, so the output alone counts.
        let _ = child.wait();
        let contents = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        match contents(output)? {
            answer if answer.is_empty() => {
                Err(io::Error::other(String::from_utf8_lossy(&contents(errors)?)))
            }
            answer => Ok(answer),
        }
    }
}
