//! The reference: the same source, compiled for the host by clang without optimisation.
//!
//! The files beside this one supply OpenCL's built-in functions and run the work-items. The programs are built
//! with traps for undefined behaviour, so a fault of the generator is not taken for one of the device.

use std::ffi::c_void;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use crate::kernel::{self, Executor, ITEMS, Kernel, Role};

const CLANG: &str = "clang-19";
const FLAGS: &str = "-w -shared -fPIC -ffp-contract=off -cl-std=CL2.0 \
    -Dcl_khr_subgroup_extended_types -Dcl_khr_subgroup_ballot -Dcl_khr_subgroup_shuffle \
    -Dcl_khr_subgroup_non_uniform_arithmetic -Dcl_khr_subgroup_clustered_reduce";
const PROGRAM_FLAGS: &str = "-O0 -nostdlib -fsanitize-trap=all \
    -fsanitize=signed-integer-overflow,integer-divide-by-zero,float-cast-overflow,array-bounds";

const LIBRARY: [(&str, &str); 6] = [
    ("overloads.h", include_str!("overloads.h")),
    ("arithmetic.cl", include_str!("arithmetic.cl")),
    ("conversions.cl", include_str!("conversions.cl")),
    ("memory.cl", include_str!("memory.cl")),
    ("groups.cl", include_str!("groups.cl")),
    ("work_items.c", include_str!("work_items.c")),
];

fn clang(folder: &Path, flags: &str, files: &[&str]) -> Result<()> {
    let mut command = Command::new(CLANG);
    command.current_dir(folder).args(flags.split_whitespace()).args(files);
    let output = command.output().with_context(|| format!("cannot run {CLANG}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// The built-in functions as a shared library. It takes some seconds to compile, so it is kept in `cache`.
pub(crate) fn library(cache: &Path) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (LIBRARY, FLAGS).hash(&mut hasher);
    let path = cache.join(format!("built-ins-{:016x}.so", hasher.finish()));
    if !path.exists() {
        let folder = tempfile::tempdir_in(cache)?;
        for (name, text) in LIBRARY {
            fs::write(folder.path().join(name), text)?;
        }
        clang(folder.path(), "-O1 -fPIC -c", &["work_items.c"])?;
        let mut files: Vec<_> =
            LIBRARY.iter().map(|file| file.0).filter(|name| name.ends_with(".cl")).collect();
        files.extend(["work_items.o", "-lm", "-o", "library.so"]);
        clang(folder.path(), &format!("{FLAGS} -O0"), &files)?;
        fs::rename(folder.path().join("library.so"), &path)?;
    }
    Ok(path)
}

/// A function that calls a kernel with the arguments at the given addresses.
fn entry_source(index: usize, kernel: &Kernel) -> String {
    let arguments = kernel.parameters.iter().enumerate().map(|(position, parameter)| {
        let load = if parameter.role == Role::Value { "*" } else { "" };
        format!("{load}(global {} *)addresses[{position}]", parameter.ty)
    });
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    format!("void entry{index}(ulong *addresses) {{ k{index}({arguments}); }}\n")
}

/// Memory that is aligned for the largest vector.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Aligned([u8; 128]);

fn aligned(bytes: &[u8]) -> Vec<Aligned> {
    let mut blocks = vec![Aligned([0; 128]); bytes.len().div_ceil(128)];
    for (block, chunk) in blocks.iter_mut().zip(bytes.chunks(128)) {
        block.0[..chunk.len()].copy_from_slice(chunk);
    }
    blocks
}

pub(crate) struct Host {
    programs: Library,
    built_ins: Library,
}

impl Host {
    pub(crate) fn build(kernels: &[Kernel], library: &Path, folder: &Path) -> Result<Self> {
        let entries = kernels.iter().enumerate().map(|(index, kernel)| entry_source(index, kernel));
        fs::write(folder.join("host.cl"), kernel::join(kernels) + &entries.collect::<String>())?;
        clang(folder, &format!("{FLAGS} {PROGRAM_FLAGS}"), &["host.cl", "-lgcc", "-o", "host.so"])?;
        // SAFETY: neither library runs anything when it is loaded.
        unsafe {
            let built_ins = Library::open(Some(library), RTLD_NOW | RTLD_GLOBAL)?;
            Ok(Self { programs: Library::open(Some(folder.join("host.so")), RTLD_NOW)?, built_ins })
        }
    }
}

impl Executor for Host {
    fn run(&self, index: usize, kernel: &Kernel) -> Result<Vec<u8>> {
        type Launch = unsafe extern "C" fn(*const c_void, *const *mut Aligned, usize, usize, usize);
        let mut memory: Vec<_> = kernel.parameters.iter().map(|p| aligned(&p.contents())).collect();
        let addresses: Vec<_> = memory.iter_mut().map(|blocks| blocks.as_mut_ptr()).collect();
        let sub_group_size = kernel.sub_group_size.unwrap_or(1);
        // SAFETY: this is `launch` of work_items.c, and each buffer has an element for each work-item. A
        // kernel that strays can only harm this worker process.
        unsafe {
            let entry = self.programs.get::<*const c_void>(format!("entry{index}").as_bytes())?;
            let launch = self.built_ins.get::<Launch>(b"launch")?;
            launch(*entry, addresses.as_ptr(), ITEMS, kernel.group_size, sub_group_size);
        }
        let outputs = kernel.parameters.iter().zip(&memory).filter(|(p, _)| p.role == Role::Output);
        let bytes = outputs.flat_map(|(parameter, blocks)| {
            blocks.iter().flat_map(|block| block.0).take(ITEMS * parameter.ty.size())
        });
        Ok(bytes.collect())
    }
}
