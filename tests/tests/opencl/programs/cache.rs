//! The compile cache, seen by how often `ocloc` starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferrule_tests::{Gpu, is_rerun, rerun, succeed};
use tempfile::TempDir;

use super::{apply, current_ocloc, fake_ocloc};

/// A cache of its own, and a compiler that notes each run: `?` asks what it is, `H` precompiles the
/// headers, `h` translates with those, `.` translates without, and `g` generates code.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.install_compiler("");
        sandbox
    }

    fn install_compiler(&self, comment: &str) {
        fake_ocloc(
            self.0.path(),
            &format!(
                "case $* in *--help* | query*) run='?';; *-spirv_input*) run=g;;
                  *-emit-pch*) run=H;; *-include-pch*) run=h;; *) run=.;; esac
                 printf $run >> '{}'; exec '{}' \"$@\" # {comment}",
                self.path("runs").display(),
                current_ocloc().display(),
            ),
        );
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, prelude: &str, options: &str) -> Command {
        let mut command = rerun();
        command
            .current_dir(&self.0)
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env("FERRULE_OCLOC", self.path("ocloc"));
        command.env("PRELUDE", prelude).env("OPTIONS", options);
        command
    }

    /// The kernel's `VALUE` in a new process, and how often the compiler ran on its source.
    fn run(&self, command: &mut Command) -> (i32, usize) {
        self.write("runs", "");
        let output = succeed(command);
        let value = output.split(['<', '>']).nth(1).unwrap().parse().unwrap();
        (value, self.runs().matches(['h', '.']).count())
    }

    fn runs(&self) -> String {
        fs::read_to_string(self.path("runs")).unwrap()
    }

    fn build(&self, prelude: &str, options: &str) -> (i32, usize) {
        self.run(&mut self.command(prelude, options))
    }
}

fn print_value() {
    let [prelude, options] = ["PRELUDE", "OPTIONS"].map(|name| std::env::var(name).unwrap());
    let gpu = Gpu::new();
    let program =
        gpu.build(&format!("{prelude}\nkernel void k(global int *x) {{ *x = VALUE; }}"), &options);
    println!("<{}>", apply(&gpu, &program, 0));
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { entries(&path) } else { vec![path] }).collect()
}

#[test]
fn a_second_run_starts_no_compiler_unless_something_changed() {
    if is_rerun() {
        return print_value();
    }
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.build("", "-DVALUE=1"), (1, 1));
    assert_eq!((sandbox.build("", "-DVALUE=1").0, &*sandbox.runs()), (1, ""));
    assert_eq!(sandbox.build("", "-DVALUE=2"), (2, 1));
    assert_eq!(sandbox.build("", "-DVALUE=1 -cl-opt-disable"), (1, 1));
    sandbox.install_compiler("a newer release");
    assert_eq!(sandbox.build("", "-DVALUE=1"), (1, 1));
}

#[test]
fn the_second_build_precompiles_the_headers_for_later_ones() {
    if is_rerun() {
        return print_value();
    }
    let sandbox = Sandbox::new();
    let build = |value: &str, options: &str| {
        (sandbox.build(&format!("#define VALUE {value}"), options).0, sandbox.runs())
    };
    assert_eq!(build("1", "").1, "??.g");
    assert_eq!(build("abs(-2)", ""), (2, "Hhg".into()));
    assert_eq!(build("convert_int_rtn(M_PI_F)", ""), (3, "hg".into()));

    // A header that is damaged, or has made room for other entries, is made again.
    let header = || {
        let files = entries(&sandbox.path("cache/ferrule/programs"));
        files.into_iter().max_by_key(|path| path.metadata().unwrap().len()).unwrap()
    };
    let (path, mut bytes) = (header(), fs::read(header()).unwrap());
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(path, bytes).unwrap();
    assert_eq!(build("abs(-6)", ""), (6, "Hhg".into()));
    while header().metadata().unwrap().len() > 1 << 20 {
        fs::remove_file(header()).unwrap();
    }
    assert_eq!(build("abs(-7)", ""), (7, "Hhg".into()));

    // Other options mean other declarations and macros.
    for (value, runs) in [(4, ".g"), (5, "Hhg")] {
        let expression = format!("ctz(1 << {value}) * __FAST_RELAXED_MATH__");
        let built = build(&expression, "-cl-std=CL2.0 -cl-fast-relaxed-math");
        assert_eq!(built, (value, runs.into()));
    }
}

#[test]
fn included_headers_are_part_of_the_key() {
    if is_rerun() {
        return print_value();
    }
    let sandbox = Sandbox::new();
    let build = || sandbox.build("# include \"outer.h\"", "-I first -Isecond");
    sandbox.write("second/outer.h", "#include \"nested/inner.h\"");
    sandbox.write("second/nested/inner.h", "#define VALUE 1");
    assert_eq!([build(), build()], [(1, 1), (1, 0)]);
    sandbox.write("second/nested/inner.h", "#define VALUE 2");
    assert_eq!(build(), (2, 1));
    sandbox.write("first/outer.h", "#define VALUE 3");
    assert_eq!(build(), (3, 1), "a new header hides the one that was found before");

    for value in [4, 5] {
        sandbox.write("named.h", &format!("#define VALUE {value}"));
        assert_eq!(sandbox.build("#define NAME \"named.h\"\n#include NAME", "").0, value);
    }
}

#[test]
fn damaged_entries_are_rebuilt() {
    if is_rerun() {
        return print_value();
    }
    let sandbox = Sandbox::new();
    sandbox.build("", "-DVALUE=7");
    let damages: [fn(&mut Vec<u8>); 2] =
        [|bytes| *bytes.last_mut().unwrap() ^= 1, |bytes| bytes.truncate(10)];
    for damage in damages {
        for path in entries(&sandbox.path("cache/ferrule/programs")) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(sandbox.build("", "-DVALUE=7"), (7, 1));
    }
    assert_eq!(sandbox.build("", "-DVALUE=7"), (7, 0));
}

#[test]
fn the_oldest_entries_make_room() {
    if is_rerun() {
        return print_value();
    }
    let sandbox = Sandbox::new();
    for shard in 0..16 {
        sandbox.write(&format!("cache/ferrule/programs/v2/{shard:x}/old"), &"x".repeat(1 << 16));
    }
    for runs in [1, 0] {
        assert_eq!(
            sandbox.run(sandbox.command("", "-DVALUE=1").env("FERRULE_CACHE_MIB", "1")),
            (1, runs)
        );
    }
    let sizes = entries(&sandbox.path("cache/ferrule/programs"))
        .into_iter()
        .map(|path| path.metadata().unwrap().len());
    assert!(sizes.sum::<u64>() <= 1 << 20);
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    if is_rerun() {
        return print_value();
    }
    let sandbox = Sandbox::new();
    sandbox.write("cache", "a file, where a folder should be");
    assert_eq!(sandbox.build("", "-DVALUE=1"), (1, 1));
}
