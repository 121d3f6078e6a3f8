//! `make install` and `make deb`, with the files that `cargo build --workspace` makes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn built() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_ferrule")).parent().unwrap()
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn make(target: &str, variable: &str, folder: &Path) -> Command {
    let mut make = Command::new("make");
    make.args(["-C", concat!(env!("CARGO_MANIFEST_DIR"), "/.."), target]).env_remove("MAKEFLAGS");
    make.arg(format!("BUILT={}", built().display())).env_remove("DESTDIR").env_remove("VENDORS");
    make.arg(format!("{variable}={}", folder.display()));
    make
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn an_installed_copy_works_by_itself_and_leaves_nothing_behind() {
    let folder = tempfile::Builder::new().prefix("two words").tempdir().unwrap();
    let prefix = folder.path();
    // As under sudo, where the compiler is not in the user's folder. Nor may it be fetched.
    let mut install = make("install", "PREFIX", prefix);
    succeed(install.env("XDG_DATA_HOME", "/no/such/folder").arg("MIRROR=file:/no/such/mirror"));
    assert!(files(prefix).iter().all(|file| !file.is_symlink()));
    let run = |program: &Path, argument| {
        let mut command = Command::new(program);
        command.env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors"));
        command.env("XDG_DATA_HOME", "/no/such/folder").env_remove("FERRULE_OCLOC");
        succeed(command.arg(argument).env("FERRULE_DEVICES", "sim:tgl"))
    };
    assert!(run(Path::new("clinfo"), "--list").contains("(simulated)"));
    let report = run(&prefix.join("bin/ferrule"), "doctor");
    assert!(report.contains("has its compiler") && report.contains("runs a kernel"), "{report}");
    let compiler = prefix.canonicalize().unwrap().join("lib/ferrule/compilers/current/ocloc");
    assert!(report.contains(compiler.to_str().unwrap()), "{report}");
    let share = |name| fs::read_to_string(prefix.join("share").join(name)).unwrap();
    assert!(share("man/man1/ferrule-run.1").contains(r"\-\-check"));
    assert!(share("bash-completion/completions/ferrule").contains("--stats"));

    succeed(&mut make("uninstall", "PREFIX", prefix));
    assert_eq!(files(prefix), [] as [PathBuf; 0]);
}

#[test]
fn the_drivers_package_has_the_compiler_and_needs_no_llvm() {
    let folder = tempfile::tempdir().unwrap();
    succeed(make("deb", "DEB_DIR", folder.path()).env("DPKG_DEB_COMPRESSOR_TYPE", "none"));
    let mut packages = files(folder.path());
    packages.sort();
    let describe = |package: &PathBuf| {
        let ask = |option| succeed(Command::new("dpkg-deb").arg(option).arg(package));
        ask("--field") + &ask("--contents")
    };
    let [simulator, driver] = [0, 1].map(|index| describe(&packages[index]));
    for part in [
        "libc6 (>=",
        "compilers/current/lib/libigc.so.2",
        "/etc/OpenCL/vendors/ferrule.icd",
        "ferrule.1.gz",
    ] {
        assert!(driver.contains(part), "{part} is not in {driver}");
    }
    for part in ["llvm", "libgpu_shim", "intel-opencl-icd", "intel-ocloc (>=", "zlib1g (>=", " -> "]
    {
        assert!(!driver.contains(part), "{part} is in {driver}");
    }
    assert!(simulator.contains("libllvm19") && simulator.contains("ferrule-jit"), "{simulator}");
}
