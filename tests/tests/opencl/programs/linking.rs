//! Separate compilation. `opencl3` cannot hold a linked program, so these tests use bare handles.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use cl3::program::{create_program_with_source, get_program_build_info, get_program_info};
use ferrule_tests::{Gpu, api};
use opencl_sys::*;

use super::{apply_raw, failure};

const CALLER: &str =
    "int scale(int), shift(int); kernel void k(global int *x) { *x = shift(scale(*x)); }";
const SCALE: &str = "int scale(int x) { return 10 * x; }";
const SHIFT: &str = "int shift(int x) { return x + 1; }";

fn compile(gpu: &Gpu, source: &str, headers: &[(&CStr, &str)]) -> cl_program {
    compile_with(gpu, source, headers, c"")
}

pub(crate) fn compile_with(
    gpu: &Gpu,
    source: &str,
    headers: &[(&CStr, &str)],
    options: &CStr,
) -> cl_program {
    let create = |text| create_program_with_source(gpu.context.get(), &[text]).unwrap();
    let (names, headers): (Vec<_>, Vec<_>) =
        headers.iter().map(|&(name, text)| (name.as_ptr(), create(text))).unzip();
    let program = create(source);
    let (count, headers, names) = if names.is_empty() {
        (0, null(), null())
    } else {
        (names.len() as u32, headers.as_ptr(), names.as_ptr())
    };
    assert_eq!(
        api().clCompileProgram(
            program,
            0,
            null(),
            options.as_ptr(),
            count,
            headers,
            names,
            None,
            null_mut()
        ),
        Some(CL_SUCCESS)
    );
    program
}

pub(crate) fn link(gpu: &Gpu, inputs: &[cl_program], options: &CStr) -> (cl_program, i32) {
    let (count, mut code) = (inputs.len() as u32, 0);
    let program = api().clLinkProgram(
        gpu.context.get(),
        0,
        null(),
        options.as_ptr(),
        count,
        inputs.as_ptr(),
        None,
        null_mut(),
        &mut code,
    );
    (program.unwrap(), code)
}

fn reloaded(gpu: &Gpu, program: cl_program) -> cl_program {
    let binary =
        get_program_info(program, CL_PROGRAM_BINARIES).unwrap().to_vec_vec_uchar().remove(0);
    // SAFETY: the device is the context's.
    unsafe {
        cl3::program::create_program_with_binary(gpu.context.get(), &[gpu.device.id()], &[&binary])
    }
    .unwrap()
}

#[test]
fn objects_and_libraries_link_and_survive_as_binaries() {
    let gpu = Gpu::new();
    let [caller, scale, shift] = [CALLER, SCALE, SHIFT].map(|source| compile(&gpu, source, &[]));
    let [object, library] = [caller, link(&gpu, &[scale, shift], c"-create-library").0]
        .map(|program| reloaded(&gpu, program));
    let (executable, _) = link(&gpu, &[object, library], c"-w -I . -cl-fast-relaxed-math");
    let kind = |program| {
        get_program_build_info(program, gpu.device.id(), CL_PROGRAM_BINARY_TYPE).unwrap().to_uint()
    };
    assert_eq!(
        [object, library, executable].map(kind),
        [
            CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            CL_PROGRAM_BINARY_TYPE_LIBRARY,
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE
        ]
    );
    assert_eq!(apply_raw(&gpu, executable, 4), 41);
    assert_eq!(link(&gpu, &[executable], c"").1, CL_INVALID_OPERATION);
    assert_eq!(link(&gpu, &[object], c"-bogus").1, CL_INVALID_LINKER_OPTIONS);
}

#[test]
fn link_errors_name_the_symbol() {
    let gpu = Gpu::new();
    let [caller, scale, shift] = [CALLER, SCALE, SHIFT].map(|source| compile(&gpu, source, &[]));
    for (inputs, message) in [
        (&[caller, scale][..], "undefined reference to `shift`"),
        (&[caller, scale, shift, scale], "`scale` is defined more"),
    ] {
        let (program, code) = link(&gpu, inputs, c"");
        let log = get_program_build_info(program, gpu.device.id(), CL_PROGRAM_BUILD_LOG)
            .unwrap()
            .to_string();
        assert!(code == CL_LINK_PROGRAM_FAILURE && log.contains(message), "{code}: {log}");
    }
    assert!(
        failure(&gpu, &format!("{SHIFT} {CALLER}"), "")
            .1
            .contains("undefined reference to `scale`")
    );
}

#[test]
fn embedded_headers() {
    let gpu = Gpu::new();
    for (inner, expected) in [("#define INNER 2", 42), ("#define INNER 3", 43)] {
        let headers = [
            (c"lib/outer.h", "#include \"../inner.h\"\n#define OUTER 40"),
            (c"inner.h", inner),
            (c"inner.h", "#error the second of one name"),
        ];
        let object = compile(
            &gpu,
            "#include \"lib/outer.h\"\nkernel void k(global int *x) { *x = OUTER + INNER; }",
            &headers,
        );
        assert_eq!(apply_raw(&gpu, link(&gpu, &[object], c"").0, 0), expected);
    }
}
