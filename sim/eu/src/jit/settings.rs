//! Whether and how kernels are compiled for the host.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// When kernels are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JitMode {
    /// Never.
    Off,
    /// In the background, once they have run for a while.
    Auto,
    /// Before their first thread.
    Eager,
    /// As `Eager`, but only as drafts, whatever their size.
    Draft,
}

/// Whether and how kernels are compiled for the host.
#[derive(Clone, Debug)]
pub struct JitSettings {
    /// When.
    pub mode: JitMode,
    /// `ferrule-jit`.
    pub program: Option<PathBuf>,
    /// LLVM's name for the level of instructions to use, which the host must have.
    pub cpu: Option<&'static str>,
    /// The folder of compiled code.
    pub cache: Option<PathBuf>,
}

impl JitSettings {
    /// The settings that `FERRULE_SIM_JIT`, `FERRULE_SIM_AVX512` and `XDG_CACHE_HOME` ask for.
    pub fn from_environment() -> JitSettings {
        let variable = |name| std::env::var(name).unwrap_or_default().trim().to_ascii_lowercase();
        let mode = match variable("FERRULE_SIM_JIT").as_str() {
            "off" => JitMode::Off,
            "eager" => JitMode::Eager,
            "draft" => JitMode::Draft,
            "" | "auto" => JitMode::Auto,
            other => {
                tracing::warn!(
                    "FERRULE_SIM_JIT is {other:?}, not off, auto, eager or draft; using auto"
                );
                JitMode::Auto
            }
        };
        let folder =
            |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
        JitSettings {
            mode,
            program: find_program(),
            cpu: host_cpu(variable("FERRULE_SIM_AVX512") != "off"),
            cache: cache
                .map(|cache| cache.join(format!("ferrule/jit/v{}", sim_ir::abi::FORMAT_VERSION))),
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn host_cpu(allow_avx512: bool) -> Option<&'static str> {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    let avx512 = allow_avx512 && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe").then_some(if avx512 {
        "x86-64-v4"
    } else {
        "x86-64-v3"
    })
}

#[cfg(not(target_arch = "x86_64"))]
fn host_cpu(_allow_avx512: bool) -> Option<&'static str> {
    None
}

/// Looks beside the file that holds this code, above it, and in the `bin` beside its folder.
fn find_program() -> Option<PathBuf> {
    // SAFETY: all zeros is a valid `Dl_info`, and on success its name is a C string of the loader's.
    let file = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(find_program as *const libc::c_void, &mut info) != 0;
        (found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))?
    };
    let file = Path::new(OsStr::from_bytes(file.to_bytes())).canonicalize().ok()?;
    let folder = file.parent()?;
    ["ferrule-jit", "../ferrule-jit", "../bin/ferrule-jit"]
        .into_iter()
        .map(|path| folder.join(path))
        .find(|path| path.is_file())
}
