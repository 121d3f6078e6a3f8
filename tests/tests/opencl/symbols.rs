//! `clGetDeviceGlobalVariablePointerINTEL` and `clGetDeviceFunctionPointerINTEL`.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{self, null_mut};

use ferrule_tests::{Gpu, extension};
use opencl_sys::*;
use opencl3::kernel::Kernel;
use opencl3::program::Program;

type GetVariable =
    extern "C" fn(cl_device_id, cl_program, *const c_char, *mut usize, *mut *mut c_void) -> i32;
type GetFunction = extern "C" fn(cl_device_id, cl_program, *const c_char, *mut u64) -> i32;
type Memcpy = extern "C" fn(
    cl_command_queue,
    u32,
    *mut c_void,
    *const c_void,
    usize,
    u32,
    *const cl_event,
    *mut cl_event,
) -> i32;

const SOURCE: &str = "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
    global int before = 1, table[16] = {10, 20};
    constant short steps[3] = {4, 5, 6};
    int twice(int x) { return 2 * x; }
    int plus_first(int x) { return x + table[0]; }
    kernel void k(global int *x) { *x = table[1] + before; table[15] = 99 + steps[*x % 3]; }
    kernel void call(global int *x, ulong address) {
        x[get_global_id(0)] = ((int (*)(int))address)(x[get_global_id(0)]);
    }";

struct Symbols {
    gpu: Gpu,
    program: Program,
    get_variable: GetVariable,
    get_function: GetFunction,
}

impl Symbols {
    fn new() -> Self {
        let gpu = Gpu::new();
        let program =
            gpu.build(SOURCE, "-cl-std=CL2.0 -cl-take-global-address -cl-library-compilation");
        // SAFETY: these are the functions' types.
        let (get_variable, get_function) = unsafe {
            (
                extension(c"clGetDeviceGlobalVariablePointerINTEL"),
                extension(c"clGetDeviceFunctionPointerINTEL"),
            )
        };
        Self { gpu, program, get_variable, get_function }
    }

    fn variable(&self, name: &CStr) -> Result<(*mut c_void, usize), i32> {
        let (mut pointer, mut size) = (null_mut(), 0);
        let code = (self.get_variable)(
            self.gpu.device.id(),
            self.program.get(),
            name.as_ptr(),
            &mut size,
            &mut pointer,
        );
        if code == CL_SUCCESS { Ok((pointer, size)) } else { Err(code) }
    }

    fn function(&self, name: &CStr) -> Result<u64, i32> {
        let mut pointer = 0;
        let code = (self.get_function)(
            self.gpu.device.id(),
            self.program.get(),
            name.as_ptr(),
            &mut pointer,
        );
        if code == CL_SUCCESS { Ok(pointer) } else { Err(code) }
    }

    fn copy(&self, to: *mut c_void, from: *const c_void, size: usize) {
        // SAFETY: this is the function's type.
        let memcpy: Memcpy = unsafe { extension(c"clEnqueueMemcpyINTEL") };
        assert_eq!(
            memcpy(self.gpu.queue.get(), CL_TRUE, to, from, size, 0, ptr::null(), null_mut()),
            CL_SUCCESS
        );
    }
}

#[test]
fn the_host_reads_and_writes_a_variable_by_its_address() {
    let symbols = Symbols::new();
    let (table, size) = symbols.variable(c"table").unwrap();
    let mut values = [-1; 16];
    assert_eq!(size, size_of_val(&values));
    symbols.copy(values.as_mut_ptr().cast(), table, size);
    assert_eq!(values[..3], [10, 20, 0]);

    values[1] = 500;
    symbols.copy(table, values.as_ptr().cast(), size);
    assert_eq!(symbols.gpu.transform(&Kernel::create(&symbols.program, "k").unwrap(), &[0]), [501]);
    symbols.copy(values.as_mut_ptr().cast(), table, size);
    assert_eq!(values[15], 103);

    let (mut steps, (address, size)) = ([0i16; 3], symbols.variable(c"steps").unwrap());
    symbols.copy(steps.as_mut_ptr().cast(), address, size_of_val(&steps));
    assert_eq!((steps, size), ([4, 5, 6], 6));
}

#[test]
fn a_kernel_calls_through_a_functions_address() {
    let symbols = Symbols::new();
    let (gpu, call) = (&symbols.gpu, Kernel::create(&symbols.program, "call").unwrap());
    let x = gpu.buffer(&[1, 2, 3]);
    for name in [c"twice", c"plus_first"] {
        gpu.launch(&call, &[&x, &symbols.function(name).unwrap()], &[3], &[]);
    }
    assert_eq!(gpu.read(&x), [12, 14, 16]);
}

#[test]
fn a_name_must_be_of_the_right_kind() {
    let symbols = Symbols::new();
    for name in [c"twice", c"unknown"] {
        assert_eq!(symbols.variable(name), Err(CL_INVALID_ARG_VALUE), "{name:?}");
    }
    for name in [c"table", c"steps", c"unknown"] {
        assert_eq!(symbols.function(name), Err(CL_INVALID_ARG_VALUE), "{name:?}");
    }
}

#[test]
fn only_the_size_is_optional() {
    let Symbols { gpu, program, get_variable, get_function } = Symbols::new();
    let (device, program, (mut pointer, mut address)) =
        (gpu.device.id(), program.get(), (null_mut(), 0));
    for (device, program, wanted, expected) in [
        (device, program, true, CL_SUCCESS),
        (device, program, false, CL_INVALID_ARG_VALUE),
        (device, null_mut(), true, CL_INVALID_PROGRAM),
        (null_mut(), program, true, CL_INVALID_DEVICE),
    ] {
        let (pointer, address) =
            if wanted { (&raw mut pointer, &raw mut address) } else { (null_mut(), null_mut()) };
        assert_eq!(get_variable(device, program, c"table".as_ptr(), null_mut(), pointer), expected);
        assert_eq!(get_function(device, program, c"twice".as_ptr(), address), expected);
    }
}
