//! Whether and how kernels are compiled for the host.

use std::path::PathBuf;

use ferrule_host::cache::Cache;
use ferrule_host::installation;

/// Releases share this folder. Its number is not that of the format, which the keys cover.
const CACHE_FOLDER: &str = "jit/v3";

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
    /// When kernels are compiled.
    pub mode: JitMode,
    /// The path of `ferrule-jit`.
    pub program: Option<PathBuf>,
    /// LLVM's name for the level of instructions to use, which the host must have.
    pub cpu: Option<&'static str>,
    /// The disk cache of compiled code.
    pub cache: Option<Cache>,
}

impl JitSettings {
    /// The settings that `FERRULE_SIM_JIT`, `FERRULE_SIM_AVX512` and the cache's variables ask for.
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
        JitSettings {
            mode,
            program: installation::find("ferrule-jit"),
            cpu: host_cpu(variable("FERRULE_SIM_AVX512") != "off"),
            cache: Cache::of_user(CACHE_FOLDER),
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
