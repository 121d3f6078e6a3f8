//! Lists the Khronos conformance tests, and reads their verdicts.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::results::{Case, Outcome};

/// One program of the suite.
struct Suite {
    /// Its path, whose last folder names it.
    program: &'static str,
    /// The arguments of its quick mode.
    arguments: &'static [&'static str],
    /// The starts of the names of the tests that its quick mode has.
    tests: &'static [&'static str],
    /// Whether the program has another run, from which the first argument tells this one apart.
    is_variant: bool,
}

const fn whole(program: &'static str) -> Suite {
    quick(program, &[])
}

const fn quick(program: &'static str, arguments: &'static [&'static str]) -> Suite {
    Suite { program, arguments, tests: &[""], is_variant: false }
}

const fn variant(program: &'static str, arguments: &'static [&'static str]) -> Suite {
    Suite { is_variant: true, ..quick(program, arguments) }
}

const READ_WRITE: &str = "images/clReadWriteImage/test_cl_read_write_images";
const FILL: &str = "images/clFillImage/test_cl_fill_images";
const COPY: &str = "images/clCopyImage/test_cl_copy_images";
const SAMPLERLESS: &str = "images/samplerlessReads/test_samplerless_reads";
const STREAMS: &str = "images/kernel_read_write/test_image_streams";
/// The one test of its program. It takes hours, so each pair of types is run alone.
const CONVERSIONS: &str = "conversions";
const INTEGERS: [&str; 8] = ["uchar", "char", "ushort", "short", "uint", "int", "ulong", "long"];
const FLOATS: [&str; 3] = ["half", "float", "double"];
const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtp", "_rtn", "_rtz"];
const NEAREST: &str = "CL_FILTER_NEAREST";

/// As in Khronos's list for a quick run, and roughly the cheapest first.
const SUITES: &[Suite] = &[
    whole("computeinfo/test_computeinfo"),
    whole("device_timer/test_device_timer"),
    whole("mem_host_flags/test_mem_host_flags"),
    whole("events/test_events"),
    whole("profiling/test_profiling"),
    whole("atomics/test_atomics"),
    whole("geometrics/test_geometrics"),
    whole("generic_address_space/test_generic_address_space"),
    whole("SVM/test_svm"),
    whole("pipes/test_pipes"),
    whole("contractions/test_contractions"),
    whole("commonfns/test_commonfns"),
    whole("workgroups/test_workgroups"),
    whole("extensions/cl_khr_command_buffer/test_cl_khr_command_buffer"),
    whole(
        "extensions/cl_khr_command_buffer/cl_khr_command_buffer_mutable_dispatch/\
         test_cl_khr_mutable_dispatch",
    ),
    whole("printf/test_printf"),
    whole("device_execution/test_device_execution"),
    whole("api/test_api"),
    whole("compiler/test_compiler"),
    whole("buffers/test_buffers"),
    whole("spirv_new/test_spirv_new"),
    whole("basic/test_basic"),
    whole("vectors/test_vectors"),
    whole("non_uniform_work_group/test_non_uniform_work_group"),
    whole("relationals/test_relationals"),
    whole("subgroups/test_subgroups"),
    whole("c11_atomics/test_c11_atomics"),
    whole("images/clGetInfo/test_cl_get_info"),
    whole("images/kernel_image_methods/test_kernel_image_methods"),
    whole(READ_WRITE),
    variant(READ_WRITE, &["use_pitches"]),
    variant(READ_WRITE, &["max_images"]),
    variant(READ_WRITE, &["test_mipmaps"]),
    whole(FILL),
    variant(FILL, &["use_pitches"]),
    variant(FILL, &["max_images"]),
    whole(COPY),
    variant(COPY, &["max_images"]),
    variant(COPY, &["test_mipmaps"]),
    whole(SAMPLERLESS),
    variant(SAMPLERLESS, &["use_pitches"]),
    variant(SAMPLERLESS, &["max_images"]),
    quick(STREAMS, &[NEAREST]),
    variant(STREAMS, &["use_pitches", NEAREST]),
    variant(STREAMS, &["max_images", NEAREST]),
    variant(STREAMS, &["test_mipmaps", NEAREST]),
    quick("select/test_select", &["-w"]),
    quick("half/test_half", &["-w"]),
    quick("allocations/test_allocations", &["single", "5"]),
    variant("allocations/test_allocations", &["multiple", "5"]),
    Suite { tests: &["quick_"], ..whole("thread_dimensions/test_thread_dimensions") },
    Suite { tests: &["integer_", "quick_"], ..whole("integer_ops/test_integer_ops") },
    quick("math_brute_force/test_bruteforce", &["-w"]),
    quick("conversions/test_conversions", &["-w"]),
];

pub(crate) fn cases(folder: &Path) -> Result<Vec<Case>> {
    let folder =
        folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
    let nested = folder.join("test_conformance");
    let folder = if nested.is_dir() { nested } else { folder };
    let (built, missing): (Vec<_>, Vec<_>) =
        SUITES.iter().partition(|suite| folder.join(suite.program).is_file());
    ensure!(!built.is_empty(), "{} has no built test, such as basic/test_basic", folder.display());
    missing.iter().for_each(|suite| eprintln!("not built: {}", suite.program));
    let cases: Result<Vec<_>> = built.iter().map(|suite| suite.cases(&folder)).collect();
    Ok(cases?.into_iter().flatten().collect())
}

impl Suite {
    fn cases(&self, folder: &Path) -> Result<Vec<Case>> {
        let program = folder.join(self.program);
        if self.program.starts_with(CONVERSIONS) {
            return Ok(self.conversions(&program));
        }
        let list = Command::new(&program).arg("--list").output();
        let list = list.with_context(|| format!("cannot run {}", program.display()))?.stdout;
        let list = String::from_utf8_lossy(&list);
        let names = list.lines().filter_map(|line| line.strip_prefix('\t'));
        let names = names.filter(|name| self.tests.iter().any(|start| name.starts_with(start)));
        let cases: Vec<Case> = names.map(|name| self.case(&program, name)).collect();
        ensure!(!cases.is_empty(), "{} lists no tests", program.display());
        Ok(cases)
    }

    fn conversions(&self, program: &Path) -> Vec<Case> {
        let types = || INTEGERS.into_iter().chain(FLOATS);
        let pair = |(to, from)| {
            let saturations = if FLOATS.contains(&to) { &[""][..] } else { &["", "_sat"] };
            let parts = saturations.iter().flat_map(|saturation| {
                ROUNDINGS.map(|rounding| format!("{to}{saturation}{rounding}_{from}"))
            });
            let arguments = self.arguments.iter().map(ToString::to_string).chain(parts).collect();
            Case { arguments, ..self.case(program, &format!("{to}_from_{from}")) }
        };
        types().flat_map(|to| types().map(move |from| (to, from))).map(pair).collect()
    }

    fn case(&self, program: &Path, name: &str) -> Case {
        let folders = self.program.rsplit_once('/').map_or("", |(folders, _)| folders);
        let is_image = folders.starts_with("images/");
        let suite = if is_image { folders } else { folders.rsplit('/').next().unwrap_or(folders) };
        Case {
            suite: match self.arguments {
                [first, ..] if self.is_variant => format!("{suite}+{first}"),
                _ => suite.into(),
            },
            name: name.into(),
            program: program.into(),
            arguments: self.arguments.iter().copied().chain([name]).map(Into::into).collect(),
            judge,
        }
    }
}

/// A skipped test exits with success too, so only the harness's own word counts as a pass.
fn judge(case: &Case, output: &str) -> Outcome {
    let endings = [
        ("passed", Outcome::Pass),
        ("FAILED", Outcome::Fail),
        ("test not supported", Outcome::Skip),
    ];
    if output.contains("Unable to parse function name") {
        return Outcome::Fail;
    }
    let name = if case.suite == CONVERSIONS { CONVERSIONS } else { &case.name };
    let find = |(ending, outcome)| Some((output.rfind(&format!("{name} {ending}\n"))?, outcome));
    let last = endings.into_iter().filter_map(find).max_by_key(|(position, _)| *position);
    last.map_or(Outcome::Skip, |(_, outcome)| outcome)
}
