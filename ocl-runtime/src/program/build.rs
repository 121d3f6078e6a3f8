//! The steps of a build, for one device.

use std::io::Write;
use std::sync::{Arc, Once};

use gpu_binfmt::{LineTable, OwnedProgram};
use parking_lot::Mutex;

use super::binary::{Binary, BinaryKind, compiler_name};
use super::executable::Executable;
use crate::compiler::{
    Addressing, Compiler, Failure, Header, InvalidOption, Module, Options, Source,
};
use crate::{Device, Error, Result, observe};

/// Why a step left nothing. Its text ends the build log.
#[derive(Debug, thiserror::Error)]
pub(super) enum BuildError {
    #[error(transparent)]
    Options(#[from] InvalidOption),
    #[error(transparent)]
    Compiler(#[from] Failure),
    #[error("error: cannot load the program: {0}")]
    Resources(#[from] Error),
    #[error("{0}")]
    Message(String),
}

impl From<gpu_binfmt::Error> for BuildError {
    fn from(error: gpu_binfmt::Error) -> Self {
        Self::Message(match error {
            gpu_binfmt::Error::Unresolved { symbol, .. } => {
                format!("error: undefined reference to `{symbol}`")
            }
            other => format!("error: cannot load the device binary: {other}"),
        })
    }
}

/// What a step starts from.
pub(super) enum Input {
    Source(Arc<[u8]>, Vec<Header>),
    Spirv(Module),
    Binary(Binary),
    Objects(Vec<Binary>),
}

/// What a step leaves.
pub(super) struct Output {
    pub(super) binary: Binary,
    pub(super) executable: Option<Executable>,
    /// The same program for buffers of 4 GiB and more.
    stateless: Mutex<Option<Arc<Executable>>>,
}

impl From<Binary> for Output {
    fn from(binary: Binary) -> Self {
        Self { binary, executable: None, stateless: Mutex::default() }
    }
}

impl Output {
    /// Builds the stateless variant the first time: most programs never need it, and it is slower.
    pub(super) fn stateless(&self) -> Result<Arc<Executable>> {
        let mut known = self.stateless.lock();
        if let Some(known) = &*known {
            return Ok(known.clone());
        }
        let Binary { device, options, .. } = &self.binary;
        let build = || {
            let (mut builder, addressing) = (Builder::new(device), Addressing::Stateless);
            let code = builder.generate(&self.binary.all_modules(), options, addressing)?;
            let code = builder.with_lines(&code, &self.binary, addressing).unwrap_or(code);
            Executable::load(device, code, options.uniform_work_groups(), self.executable.as_ref())
        };
        let executable = build().map_err(|error| {
            tracing::error!("cannot rebuild a program for a buffer of 4 GiB or more: {error}");
            Error::OutOfResources
        })?;
        Ok(known.insert(Arc::new(executable)).clone())
    }
}

/// Runs steps for one device, and gathers their log.
pub(super) struct Builder {
    device: &'static Device,
    /// Looked for on first use: a device binary loads without one.
    compiler: Option<Compiler>,
}

impl Builder {
    pub(super) fn new(device: &'static Device) -> Self {
        Self { device, compiler: None }
    }

    pub(super) fn into_log(self) -> String {
        self.compiler.map(Compiler::into_log).unwrap_or_default()
    }

    fn compiler(&mut self) -> Result<&mut Compiler, Failure> {
        let compiler = match self.compiler.take() {
            Some(compiler) => compiler,
            None => Compiler::new(compiler_name(self.device), self.device.family().traits())
                .inspect_err(report_once)?,
        };
        Ok(self.compiler.insert(compiler))
    }

    /// Takes `input` as far as `goal`.
    pub(super) fn run(
        &mut self,
        input: Input,
        options: &Options,
        goal: BinaryKind,
    ) -> Result<Output, BuildError> {
        let mut binary = Binary {
            device: self.device,
            kind: goal,
            options: options.clone(),
            modules: Vec::new(),
            code: None,
        };
        match input {
            Input::Source(text, headers) => {
                let source = Source::new(&text, &headers, options);
                if goal == BinaryKind::Executable {
                    let (module, code) = self.compiler()?.build(&source, options)?;
                    binary.code = Some(Arc::new(OwnedProgram::parse(code)?));
                    binary.modules.push(module);
                } else {
                    binary.modules.push(self.compiler()?.translate(&source, options)?);
                }
            }
            Input::Spirv(module) => {
                binary.modules.push(module);
                binary.options = binary.options.for_spirv();
            }
            Input::Binary(given) if given.kind == BinaryKind::Executable => {
                binary = given;
                binary.options.inherit(options);
            }
            Input::Binary(object) => absorb(&mut binary, object),
            Input::Objects(objects) => {
                objects.into_iter().for_each(|object| absorb(&mut binary, object))
            }
        }
        if goal == BinaryKind::Executable { self.load(binary) } else { Ok(binary.into()) }
    }

    fn load(&mut self, mut binary: Binary) -> Result<Output, BuildError> {
        let code = match binary.code.take() {
            Some(code) => code,
            None => self.generate(&binary.modules, &binary.options, Addressing::Compact)?,
        };
        if code.program().spirv.is_some() {
            binary.modules = Vec::new();
        }
        binary.code = Some(code.clone());
        let code = self.with_lines(&code, &binary, Addressing::Compact).unwrap_or(code);
        let executable =
            Executable::load(self.device, code, binary.options.uniform_work_groups(), None)?;
        Ok(Output { executable: Some(executable), ..binary.into() })
    }

    /// What to run in the place of `code`, if the check wants source lines that it lacks. Debian 12's
    /// compiler leaves them out of a zebin that has several kernels, but not out of patchtokens.
    fn with_lines(
        &self,
        code: &OwnedProgram,
        binary: &Binary,
        addressing: Addressing,
    ) -> Option<Arc<OwnedProgram>> {
        let has_lines =
            |code: &OwnedProgram| LineTable::new(code.program()).is_ok_and(|all| !all.is_empty());
        if !observe::is_checking() || !binary.options.is_for_debugging() || has_lines(code) {
            return None;
        }
        let modules = Some(binary.all_modules()).filter(|modules| !modules.is_empty())?;
        let mut builder = Self::new(self.device);
        let compiler = builder.compiler().ok()?;
        let other = compiler.generate_as("patchtokens", &modules, &binary.options, addressing);
        OwnedProgram::parse(other.ok()?).ok().filter(has_lines).map(Arc::new)
    }

    fn generate(
        &mut self,
        modules: &[Module],
        options: &Options,
        addressing: Addressing,
    ) -> Result<Arc<OwnedProgram>, BuildError> {
        if modules.is_empty() {
            return Err(BuildError::Message("error: the program's binary holds no SPIR-V".into()));
        }
        Ok(Arc::new(OwnedProgram::parse(self.compiler()?.generate(modules, options, addressing)?)?))
    }

    /// Builds kernels of the driver's own, which must reach buffers of any size.
    pub(super) fn internal(mut self, source: &str) -> Result<Output> {
        let mut build = || {
            let options =
                Options::for_compiling("-cl-std=CL3.0 -cl-intel-greater-than-4GB-buffer-required")?;
            let input = Input::Source(source.as_bytes().into(), Vec::new());
            self.run(input, &options, BinaryKind::Executable)
        };
        build().map_err(|error| {
            tracing::error!("cannot build the driver's own kernels: {error}");
            Error::OutOfResources
        })
    }
}

fn absorb(linked: &mut Binary, object: Binary) {
    linked.options.inherit(&object.options);
    linked.modules.extend(object.modules);
}

/// Many applications never show a build log, and without a compiler none of them works.
fn report_once(failure: &Failure) {
    static REPORT: Once = Once::new();
    REPORT.call_once(|| _ = writeln!(std::io::stderr(), "ferrule: {failure}"));
}
