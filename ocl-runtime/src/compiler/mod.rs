//! Turns OpenCL C and SPIR-V into device binaries, by way of `ocloc` and a cache on disk.

mod back_end;
mod cache;
mod includes;
mod ocloc;
mod options;
mod precompiled;
mod source;
mod spirv;
mod wide_moves;

use std::ffi::OsString;
use std::sync::{Arc, LazyLock};

use cache::{Cache, KeyBuilder};
use ocloc::{Ocloc, Workspace};
use options::Language;
pub(crate) use options::{InvalidOption, Options};
use precompiled::Precompiled;
pub(crate) use source::Source;
pub(crate) use spirv::{BALLAST_KERNEL, Module};

use crate::dispatch::Traits;
use crate::extensions::{EXTENSIONS, Extension, LANGUAGE_FEATURES};

const OUTPUT_ARGUMENTS: [&str; 5] = ["-out_dir", ".out", "-output", "program", "-output_no_suffix"];
const BINARY_OUTPUTS: &[&str] = &[".out/program", ".out/program.bin"];
const SPIRV_OUTPUTS: &[&str] = &[".out/program.spv", ".out/program"];
/// Asks for code that is not bindless. Releases that make no other code do not know the option.
const BINDING_TABLES: [&str; 2] = ["-stateful_address_mode", "bindful"];

/// A run's messages and files.
type Outputs<const N: usize> = (String, [Vec<u8>; N]);

/// A file that a source may include, given by the application instead of the file system.
#[derive(Debug, Clone)]
pub struct Header {
    /// The name in the `#include` directive.
    pub name: String,
    /// The file's contents.
    pub text: Arc<[u8]>,
}

/// Why there is no result. Its text ends the build log.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(
        "error: Intel's offline compiler, ocloc, was not found. Install the package intel-opencl-icd \
         (intel-ocloc in newer distributions), or name the program in FERRULE_OCLOC."
    )]
    Missing,
    #[error("{0}")]
    Rejected(String),
    #[error("{log}error: the compiler, ocloc, crashed ({how})")]
    Crashed { how: String, log: String },
    #[error(
        "error: the compiler, ocloc, was stopped after {0} s. FERRULE_COMPILE_TIMEOUT sets this limit."
    )]
    TimedOut(u64),
    #[error(transparent)]
    Enqueue(#[from] spirv::Unsupported),
    #[error("error: cannot run the compiler, ocloc: {0}")]
    Io(#[from] std::io::Error),
}

/// How generated code reaches its buffer arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Addressing {
    /// Through 32-bit offsets where the compiler can: shorter code, for buffers below 4 GiB.
    Compact,
    /// Through 64-bit addresses only.
    Stateless,
}

/// The compiler for one kind of GPU. It gathers the messages of the steps that it runs.
pub(crate) struct Compiler {
    ocloc: Ocloc,
    cache: Option<Cache>,
    /// The GPU's name for `ocloc`.
    device: &'static str,
    traits: &'static Traits,
    log: String,
}

impl Compiler {
    pub(crate) fn new(device: &'static str, traits: &'static Traits) -> Result<Self, Failure> {
        Ok(Self {
            ocloc: Ocloc::find()?,
            cache: Cache::from_environment(),
            device,
            traits,
            log: String::new(),
        })
    }

    pub(crate) fn into_log(self) -> String {
        self.log
    }

    /// Compiles OpenCL C all the way, and returns its SPIR-V and its device binary.
    pub(crate) fn build(
        &mut self,
        source: &Source,
        options: &Options,
    ) -> Result<(Module, Vec<u8>), Failure> {
        let suit_both_halves = options.suit_both_halves() && !crate::tool::any_attached();
        if suit_both_halves && source.key_is_known() && !source.seems_to_need_edits {
            // One run saves the second start-up, a third of a small kernel's time.
            let outputs = |workspace: &Workspace| {
                Ok([workspace.read_any(SPIRV_OUTPUTS)?, read_binary(workspace)?])
            };
            match self.run_front_end(source, options, &["--format", "zebin"], outputs) {
                Ok([spirv, binary]) => {
                    let module = parse(&spirv)?;
                    let edited = module.repaired().or_else(|| module.with_group_library());
                    if !module.enqueues_kernels() && edited.is_none() {
                        return Ok((module, binary));
                    }
                    return self.finish(module, options);
                }
                // The SPIR-V may show what the code generator crashed on.
                Err(Failure::Crashed { .. }) => {}
                Err(failure) => return Err(failure),
            }
        }
        let module = self.translate(source, options)?;
        self.finish(module, options)
    }

    fn finish(&mut self, module: Module, options: &Options) -> Result<(Module, Vec<u8>), Failure> {
        let binary = self.generate(std::slice::from_ref(&module), options, Addressing::Compact)?;
        Ok((module, binary))
    }

    /// Compiles OpenCL C to SPIR-V.
    pub(crate) fn translate(
        &mut self,
        source: &Source,
        options: &Options,
    ) -> Result<Module, Failure> {
        let [spirv] = self.run_front_end(source, options, &["-spv_only"], |files| {
            Ok([files.read_any(SPIRV_OUTPUTS)?])
        })?;
        parse(&spirv)
    }

    fn run_front_end<const N: usize>(
        &mut self,
        source: &Source,
        options: &Options,
        mode: &[&str],
        outputs: impl FnOnce(&Workspace) -> Result<[Vec<u8>; N], Failure>,
    ) -> Result<[Vec<u8>; N], Failure> {
        let internal = internal_options(options.language, self.traits.extensions);
        let flags = options.front_end_flags();
        let mut key = self.key(&self.compile_arguments(&internal));
        key.add(mode.join(" ")).add(&flags);
        self.cached(
            source.add_to(key),
            || source.headers_are_unchanged(),
            |compiler| {
                let (workspace, include_flags) = source.lay_out()?;
                let all_flags = format!("{flags}{include_flags}");
                let run = |internal: &str| {
                    let mut arguments = compiler.compile_arguments(internal);
                    let input = ["-file", source::FILE_NAME, "-options", &all_flags];
                    arguments.extend(mode.iter().chain(&input).map(OsString::from));
                    compiler.compile(&workspace, arguments)
                };
                // Errors and debug information would name the folder that the header was made in.
                let header = (!options.is_for_debugging())
                    .then(|| Precompiled::find(compiler, &internal, &flags));
                let quick = match header.flatten() {
                    Some(header) => Some(run(&header.lay_out(&workspace, &internal)?)),
                    None => None,
                };
                let quick = quick.filter(|result| !matches!(result, Err(Failure::Rejected(_))));
                match quick.unwrap_or_else(|| run(&internal)) {
                    Ok(log) => Ok((source.with_real_paths(&log), outputs(&workspace)?)),
                    Err(Failure::Rejected(log)) => {
                        Err(Failure::Rejected(source.with_real_paths(&log)))
                    }
                    Err(failure) => Err(failure),
                }
            },
        )
    }

    fn compile_arguments(&self, internal_options: &str) -> Vec<OsString> {
        let fixed = ["compile", "-device", self.device, "-internal_options", internal_options];
        fixed.into_iter().chain(OUTPUT_ARGUMENTS).map(OsString::from).collect()
    }

    /// Runs the compiler for code that uses binding tables, and returns its log.
    fn compile(
        &self,
        workspace: &Workspace,
        mut arguments: Vec<OsString>,
    ) -> Result<String, Failure> {
        if self.traits.is_bindless_by_default && !self.is_old()? {
            arguments.extend(BINDING_TABLES.map(OsString::from));
        }
        self.ocloc.run(workspace, &arguments)
    }

    /// Whether this release is from before bindless code, as Debian 12's is.
    fn is_old(&self) -> Result<bool, Failure> {
        let arguments = ["compile", "--help"].map(OsString::from);
        let run = |compiler: &Self| match compiler.ocloc.run(&Workspace::new(0)?, &arguments) {
            // Some releases exit with a failure after their help.
            Err(Failure::Rejected(help)) if help.contains("Usage") => Ok((help, [])),
            result => result.map(|help| (help, [])),
        };
        let (help, []) = self.stored_or_run(Some(self.key(&arguments)), || true, run)?;
        Ok(!help.contains(BINDING_TABLES[0]))
    }

    fn key(&self, arguments: &[OsString]) -> KeyBuilder {
        let mut key = KeyBuilder::default();
        key.add(env!("CARGO_PKG_VERSION"));
        self.ocloc.add_to_key(&mut key);
        arguments.iter().for_each(|argument| _ = key.add(argument.as_encoded_bytes()));
        key
    }

    /// The outputs of [`Compiler::stored_or_run`], whose messages go to the log.
    fn cached<const N: usize>(
        &mut self,
        key: Option<KeyBuilder>,
        key_still_holds: impl FnOnce() -> bool,
        run: impl FnOnce(&Self) -> Result<Outputs<N>, Failure>,
    ) -> Result<[Vec<u8>; N], Failure> {
        let (log, outputs) = self.stored_or_run(key, key_still_holds, run)?;
        self.log += &log;
        Ok(outputs)
    }

    /// What the cache has under `key`, or else what `run` gives.
    fn stored_or_run<const N: usize>(
        &self,
        key: Option<KeyBuilder>,
        key_still_holds: impl FnOnce() -> bool,
        run: impl FnOnce(&Self) -> Result<Outputs<N>, Failure>,
    ) -> Result<Outputs<N>, Failure> {
        let slot = self.cache.as_ref().zip(key.map(|key| key.finish()));
        if let Some(hit) = slot.and_then(|(cache, key)| cache.load(&key)) {
            return Ok(hit);
        }
        let (log, outputs) = run(self)?;
        if let Some((cache, key)) = slot.filter(|_| key_still_holds()) {
            cache.store(&key, &log, &outputs);
        }
        Ok((log, outputs))
    }
}

fn read_binary(workspace: &Workspace) -> Result<Vec<u8>, Failure> {
    let mut binary = workspace.read_any(BINARY_OUTPUTS)?;
    wide_moves::narrow(&mut binary);
    Ok(binary)
}

fn parse(spirv: &[u8]) -> Result<Module, Failure> {
    Module::parse(spirv)
        .ok_or_else(|| Failure::Rejected("error: ocloc wrote malformed SPIR-V".into()))
}

/// Makes the language's extensions and features those that the device reports.
fn internal_options(language: Language, extensions: &[Extension]) -> String {
    static EXTENSION_LIST: LazyLock<String> =
        LazyLock::new(|| EXTENSIONS.iter().flat_map(|extension| [",+", extension.name]).collect());
    let mut options = format!(
        "-fpreserve-vec3-type -cl-ext=-all,+__cl_clang_function_pointers{}",
        *EXTENSION_LIST
    );
    // The compiler's headers take a feature macro as the sign of OpenCL C 3.0.
    if language == Language::V3_0 {
        options.extend(LANGUAGE_FEATURES.iter().flat_map(|feature| [",+", feature]));
    }
    // The compiler's headers know some of Intel's own only by their macros.
    let names = EXTENSIONS.iter().chain(extensions).map(|extension| extension.name);
    options
        .extend(names.filter(|name| name.starts_with("cl_intel_")).flat_map(|name| [" -D", name]));
    options
}
