//! The crate's front door.

use crate::job::Job;
use crate::{
    Error, Header, Module, Options, Target, Toolchain, Variant, back_end, cache, front_end,
};

/// The compiler for one kind of GPU. It gathers the messages of the steps that succeed.
pub struct Compiler {
    job: Job,
    log: String,
}

impl Compiler {
    /// With the toolchain that [`Toolchain::for_device`] chooses, and the user's cache.
    pub fn new(target: Target) -> Result<Self, Error> {
        let toolchain = Toolchain::for_device(&target.device)?;
        let job = Job { toolchain, target, cache: cache::of_programs() };
        Ok(Self { job, log: String::new() })
    }

    /// Compiles OpenCL C, in any encoding whose ASCII is ASCII, to SPIR-V.
    pub fn translate(
        &mut self,
        source: &[u8],
        headers: &[Header],
        options: &Options,
    ) -> Result<Module, Error> {
        let (module, log) = front_end::translate(&self.job, source, headers, options)?;
        self.log += &log;
        Ok(module)
    }

    /// Links modules and generates their device binary.
    pub fn generate(
        &mut self,
        modules: &[Module],
        options: &Options,
        variant: Variant,
    ) -> Result<Vec<u8>, Error> {
        let output = back_end::generate(&self.job, modules, options, variant)?;
        self.log += &output.log;
        Ok(output.file)
    }

    /// The warnings so far.
    pub fn log(&self) -> &str {
        &self.log
    }
}
