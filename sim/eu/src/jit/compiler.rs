//! Runs `ferrule-jit`, and reads its cache.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use ferrule_host::cache::{Cache, KeyBuilder};
use rustix::fs::{MemfdFlags, memfd_create};
use sim_ir::Routine;
use sim_ir::abi::{self, Compiled, Form, Request};

use super::{JitMode, JitSettings};
use crate::host_code::HostCode;
use crate::tiers;

pub(super) struct Compiler {
    program: PathBuf,
    cpu: &'static str,
    cache: Option<Cache>,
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
    /// # Safety
    /// As for [`CodeCache::new`](crate::CodeCache::new).
    pub(super) unsafe fn new(settings: JitSettings) -> Option<Compiler> {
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
        let key = || KeyBuilder::default().add(&self.version).add(&job).finish();
        let cache_entry = self.cache.clone().map(|cache| (cache, key()));
        Job { program: &self.program, routine, form, request: Request { job, cache_entry } }
    }
}

impl Job<'_> {
    fn map(&self, compiled: &Compiled) -> io::Result<HostCode> {
        // SAFETY: the code is the answer to this job, from the program or the cache that the caller
        // of `Compiler::new` vouched for.
        unsafe { HostCode::map(compiled, self.routine) }
    }

    pub(super) fn cached(&self) -> Option<HostCode> {
        let (cache, key) = self.request.cache_entry.as_ref()?;
        let code = self.map(&cache.load(key)?);
        code.inspect_err(|error| tracing::warn!("cannot map a kernel's cached code: {error}")).ok()
    }

    pub(super) fn cached_or_compiled(&self) -> Option<HostCode> {
        self.cached().or_else(|| self.compile())
    }

    fn compile(&self) -> Option<HostCode> {
        let start = Instant::now();
        let code = self.run().and_then(|answer| {
            self.map(&abi::decode(&answer).ok_or_else(|| io::Error::other("no valid code"))?)
        });
        code.inspect(|_| {
            let size = tiers::size_of(self.routine);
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
