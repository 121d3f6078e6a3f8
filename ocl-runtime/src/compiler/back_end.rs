//! From SPIR-V to a device binary.

use std::ffi::OsString;

use super::ocloc::Workspace;
use super::spirv::Shrinking;
use super::{
    Addressing, Compiler, Failure, Module, Options, Outputs, Source, internal_options, read_binary,
};

impl Compiler {
    /// Links modules and generates their device binary.
    pub(crate) fn generate(
        &mut self,
        modules: &[Module],
        options: &Options,
        addressing: Addressing,
    ) -> Result<Vec<u8>, Failure> {
        self.generate_as("zebin", modules, options, addressing)
    }

    /// As [`Compiler::generate`], in the format that `ocloc` knows by this name.
    pub(crate) fn generate_as(
        &mut self,
        format: &str,
        modules: &[Module],
        options: &Options,
        addressing: Addressing,
    ) -> Result<Vec<u8>, Failure> {
        // The code generator crashes on device-side enqueue, or emits code that cannot work.
        let lowered;
        let (modules, options) = if modules.iter().any(Module::enqueues_kernels) {
            lowered = (self.lower_enqueue(modules, options)?, options.optimized());
            (&lowered.0[..], &lowered.1)
        } else {
            (modules, options)
        };
        let modules = self.repaired(modules)?;
        let mut internal = internal_options(options.language, self.traits.extensions);
        if addressing == Addressing::Stateless {
            internal += " -cl-intel-greater-than-4GB-buffer-required";
        }
        let mut arguments = self.compile_arguments(&internal);
        let mut flags = options.generator_flags();
        // Newer releases ignore this as an internal option, and the front end refuses it.
        if crate::tool::any_attached() {
            flags += " -cl-intel-gtpin-grf-info";
        }
        arguments.extend(["--format", format, "-options", &flags].map(OsString::from));
        let mut key = self.key(&arguments);
        modules.iter().for_each(|module| _ = key.add(module.to_bytes()));

        let run = |compiler: &Self| {
            // Added functions would have no debug information.
            let may_shrink = modules.iter().any(Module::has_doubles) && !options.is_for_debugging();
            let ways = if may_shrink && compiler.is_old()? { &Shrinking::ALL[..] } else { &[] };
            for shrunk in ways.iter().filter_map(|way| Module::shrunk(&modules, *way)) {
                match compiler.run_back_end(&shrunk, arguments.clone()) {
                    // It crashes on some built-in functions in a subroutine, such as `atan`.
                    Err(Failure::Crashed { .. }) => {}
                    result => return result,
                }
            }
            compiler.run_back_end(&modules, arguments)
        };
        let [binary] = self.cached(Some(key), || true, run)?;
        Ok(binary)
    }

    fn run_back_end(
        &self,
        modules: &[Module],
        mut arguments: Vec<OsString>,
    ) -> Result<Outputs<1>, Failure> {
        let workspace = Workspace::new(0)?;
        let names: Vec<_> = (0..modules.len()).map(|index| format!("{index}.spv")).collect();
        for (name, module) in names.iter().zip(modules) {
            workspace.write(name, &module.to_bytes())?;
        }
        let mut log = String::new();
        if let [name] = &names[..] {
            arguments.extend(["-spirv_input", "-file", name].map(OsString::from));
        } else {
            let files = names.iter().flat_map(|name| ["-file", name]);
            let link =
                ["link", "-out", "linked.bc", "-out_format", "LLVM_BC"].into_iter().chain(files);
            // The linker fails without saying why.
            let explain = |failure| match Module::defined_twice(modules) {
                Some(name) => {
                    Failure::Rejected(format!("error: `{name}` is defined more than once"))
                }
                None => failure,
            };
            let link: Vec<_> = link.map(OsString::from).collect();
            log = self.ocloc.run(&workspace, &link).map_err(explain)?;
            arguments.extend(["-llvm_input", "-file", "linked.bc"].map(OsString::from));
        }
        log += &self.compile(&workspace, arguments)?;
        Ok((log, [read_binary(&workspace)?]))
    }

    /// The modules as the code generator gets them right.
    fn repaired(&mut self, modules: &[Module]) -> Result<Vec<Module>, Failure> {
        let (mut repaired, mut needs_library) = (Vec::new(), false);
        for module in modules {
            let calling = module.with_group_library();
            needs_library |= calling.is_some();
            let module = calling.unwrap_or_else(|| module.clone());
            repaired.push(module.repaired().unwrap_or(module));
        }
        if needs_library {
            repaired.push(self.library(include_str!("groups.cl"), "-cl-std=CL3.0")?);
        }
        Ok(repaired)
    }

    fn library(&mut self, text: &str, flags: &str) -> Result<Module, Failure> {
        let options =
            Options::for_compiling(flags).map_err(|error| Failure::Rejected(error.to_string()))?;
        self.translate(&Source::new(text.as_bytes(), &[], &options), &options)
    }

    /// The modules without device-side enqueue, and the library that they call in its place.
    fn lower_enqueue(
        &mut self,
        modules: &[Module],
        options: &Options,
    ) -> Result<Vec<Module>, Failure> {
        let mut lowered = Module::without_enqueue(modules)?;
        let (text, flags) = crate::device_queue::library(options.is_for_debugging());
        lowered.push(self.library(text, &flags)?);
        Ok(lowered)
    }
}
