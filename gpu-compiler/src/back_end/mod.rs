//! From SPIR-V to a device binary.

mod instruction;
mod listing;
mod wide_moves;

use std::ffi::OsString;

use gpu_binfmt::{ImplicitBuffer, KernelFlags, Program};
use spirv::Op;

use crate::cache::Output;
use crate::job::Job;
use crate::passes::{self, Remedies, libraries};
use crate::toolchain::Workspace;
use crate::{Error, Module, Options, front_end};

const BINARY_OUTPUTS: &[&str] = &[".out/program", ".out/program.bin"];

/// Which launches the code serves. Each is slower than the one before, and serves those launches too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    /// Buffers below 4 GiB, which it reaches through 32-bit offsets where the compiler can.
    Compact,
    /// Buffers of any size, which it reaches through 64-bit addresses.
    Stateless,
    /// Global offsets and sizes of 64 bits, which it reads from a [`RangeTable`](crate::contract::RangeTable).
    WideRange,
}

pub(crate) fn generate(
    job: &Job,
    modules: &[Module],
    options: &Options,
    variant: Variant,
) -> Result<Output, Error> {
    let mut key = job.key("back end");
    key.add(options.generator_flags()).add([variant as u8]);
    modules.iter().for_each(|module| _ = key.add(module.to_bytes()));
    job.cached(Some(key), || true, || plan(job, modules, &safe_options(modules, options), variant))
}

/// The runs that a program takes. Most take one. Where a run shows that a remedy is needed, the next has it.
fn plan(
    job: &Job,
    modules: &[Module],
    options: &Options,
    variant: Variant,
) -> Result<Output, Error> {
    let mut remedies = Remedies::empty();
    remedies.set(Remedies::WIDE_RANGE, variant == Variant::WideRange);
    let mut rewritten = passes::apply(modules, job.toolchain, remedies)?;
    let output = loop {
        let (output, needed) = match run(job, &rewritten, options, variant, remedies) {
            // Emulated doubles in an unrolled loop can take many gigabytes.
            Err(Error::OutOfMemory(_)) if !remedies.contains(Remedies::NO_UNROLLING) => {
                remedies |= Remedies::NO_UNROLLING;
                continue;
            }
            result => result?,
        };
        if (needed & remedies).contains(Remedies::HIDDEN_ROTATIONS) {
            return Err(Error::Unsupported(listing::LOST_MODIFIER.into()));
        }
        if remedies.contains(needed) {
            break output;
        }
        remedies |= needed;
        let remedied = passes::apply(modules, job.toolchain, remedies)?;
        if remedied == rewritten && !needed.contains(Remedies::HIDDEN_ROTATIONS) {
            break output;
        }
        rewritten = remedied;
    };
    Ok(Output { file: wide_moves::split(output.file)?, ..output })
}

/// The options without those that would make these modules go wrong. Both only permit something.
fn safe_options(modules: &[Module], options: &Options) -> Options {
    let mut options = options.clone();
    if modules.iter().any(Module::enqueues_kernels) {
        options.remove("-cl-opt-disable");
    }
    // The code generator would flush halves too, which OpenCL forbids.
    if modules.iter().any(has_halves) {
        options.remove("-cl-denorms-are-zero");
    }
    options
}

fn has_halves(module: &Module) -> bool {
    module.find(Op::TypeFloat).any(|operands| operands.get(1) == Some(&16))
}

/// One run of the code generator. It returns the remedies that its code calls for.
fn run(
    job: &Job,
    modules: &[Module],
    options: &Options,
    variant: Variant,
    remedies: Remedies,
) -> Result<(Output, Remedies), Error> {
    let workspace = Workspace::new(0)?;
    let (input, mut log) = lay_out(job, &workspace, modules, options)?;
    let mut internal = job.target.language_options(options.language);
    if variant >= Variant::Stateless {
        internal += " -cl-intel-greater-than-4GB-buffer-required";
    }
    let flags = options.generator_flags();
    let arguments = ["--format", "zebin", "-options", &flags];
    let arguments = [&arguments, &input[..], job.toolchain.binding_table_arguments()].concat();
    let mut settings = Vec::new();
    if modules.iter().any(passes::may_rotate) {
        settings.extend(listing::SETTINGS);
    }
    if remedies.contains(Remedies::NO_UNROLLING) {
        settings.push("DisableLoopUnroll");
    }
    log += &job.compile(&workspace, &internal, &arguments, &settings)?;
    let file = workspace.read_any(BINARY_OUTPUTS)?;

    let mut needed = Remedies::empty();
    needed.set(Remedies::HIDDEN_ROTATIONS, listing::has_rotation_with_modifier(&workspace)?);
    needed.set(
        Remedies::COMPUTED_LOCAL_SIZE,
        !options.uniform_work_groups() && has_stack_calls(&file),
    );
    Ok((Output { log, file }, needed))
}

/// Writes the modules, linked with each other and with the libraries that they call. It returns the
/// arguments that name the result, and the linker's messages.
fn lay_out(
    job: &Job,
    workspace: &Workspace,
    modules: &[Module],
    options: &Options,
) -> Result<([&'static str; 3], String), Error> {
    let translate = |source: String| {
        Ok(front_end::translate(job, source.as_bytes(), &[], &Options::default().for_spirv())?.0)
    };
    let libraries = libraries::called_by(modules, options).into_iter().map(translate);
    let libraries = libraries.collect::<Result<Vec<_>, Error>>()?;
    let mut link =
        Vec::from(["link", "-out", "linked.bc", "-out_format", "LLVM_BC"].map(OsString::from));
    for (index, module) in modules.iter().chain(&libraries).enumerate() {
        let name = format!("{index}.spv");
        workspace.write(&name, &module.to_bytes())?;
        link.extend(["-file".into(), name.into()]);
    }
    if modules.len() + libraries.len() == 1 {
        return Ok((["-spirv_input", "-file", "0.spv"], String::new()));
    }
    // The linker fails without saying why.
    let explain = |error| match Module::defined_twice(modules) {
        Some(name) => Error::Rejected(format!("error: `{name}` is defined more than once")),
        None => error,
    };
    let log = job.toolchain.run(workspace, &link, &[]).map_err(explain)?;
    Ok((["-llvm_input", "-file", "linked.bc"], log))
}

/// Whether a kernel passes its range to functions in memory, where there is one local size for all groups.
fn has_stack_calls(binary: &[u8]) -> bool {
    Program::parse(binary).is_ok_and(|program| {
        program.kernels().flatten().any(|kernel| {
            kernel.flags.contains(KernelFlags::IMPLICIT_ARGS_PREFIX)
                || kernel.payload.buffer(ImplicitBuffer::ImplicitArgs).is_some()
        })
    })
}
