//! Programs: their creation, their builds and their queries.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use ocl_runtime::{Binary, BinaryKind, BuildStatus, Error, Header, Job, Result};
use opencl_sys::*;

use super::context::{Context, ObjectCallback, bind};
use super::device::Device;
use crate::abi::{
    Argument, Callback, Handle, Held, Info, Out, Raw, Text, UserData, array, handles, list, object,
    require,
};

pub(crate) struct Program {
    pub(crate) inner: Arc<ocl_runtime::Program>,
    pub(crate) context: Held<Context>,
}
object!(Program, InvalidProgram);

fn new(context: Handle<Context>, inner: Arc<ocl_runtime::Program>) -> Result<Handle<Program>> {
    Handle::create(Program { inner, context: context.hold() })
}

/// # Safety
/// `devices` must be null or hold `count` handles.
unsafe fn device_list(
    devices: *const Raw,
    count: u32,
) -> Result<Vec<&'static ocl_runtime::Device>> {
    // SAFETY: by this function's contract.
    Ok(unsafe { handles::<Device>(devices, count) }?.iter().map(|device| device.inner).collect())
}

pub(crate) fn create_with_source(
    context: Handle<Context>,
    count: u32,
    strings: *mut *const c_char,
    lengths: *const usize,
) -> Result<Handle<Program>> {
    // SAFETY: the application passes `count` strings, and as many lengths or none.
    let (strings, lengths) =
        unsafe { (array(strings, count as usize), array(lengths, count as usize)) };
    let mut source = Vec::new();
    for (index, &string) in
        strings.filter(|strings| !strings.is_empty()).ok_or(Error::InvalidValue)?.iter().enumerate()
    {
        // SAFETY: a string has its stated length, or else a terminator.
        let text = unsafe {
            match lengths.map_or(0, |lengths| lengths[index]) {
                0 => Text::from_c(string)?.bytes().map(<[u8]>::to_vec),
                length => array(string.cast(), length).map(<[u8]>::to_vec),
            }
        };
        source.extend(text.ok_or(Error::InvalidValue)?);
    }
    new(context, ocl_runtime::Program::from_source(&context.inner, &source))
}

pub(crate) fn create_with_il(
    context: Handle<Context>,
    il: *const c_void,
    length: usize,
) -> Result<Handle<Program>> {
    // SAFETY: the application passes that many bytes.
    let il = unsafe { array(il.cast(), length) }.ok_or(Error::InvalidValue)?;
    new(context, ocl_runtime::Program::from_spirv(&context.inner, il)?)
}

pub(crate) fn create_with_binary(
    context: Handle<Context>,
    count: u32,
    devices: *const Raw,
    lengths: *const usize,
    binaries: *mut *const u8,
    statuses: Out<i32>,
) -> Result<Handle<Program>> {
    // SAFETY: the application passes `count` of each.
    let (devices, lengths, binaries) =
        unsafe { (device_list(devices, count)?, list(lengths, count), list(binaries, count)) };
    let (lengths, binaries) =
        lengths.zip(binaries).filter(|_| count > 0).ok_or(Error::InvalidValue)?;
    require(
        devices.iter().all(|device| context.inner.devices().contains(device)),
        Error::InvalidDevice,
    )?;
    let read = |(device, (&binary, &length))| {
        // SAFETY: each binary has its stated length.
        let bytes = unsafe { array(binary, length) }
            .filter(|bytes| !bytes.is_empty())
            .ok_or(Error::InvalidValue)?;
        Binary::read(device, bytes)
    };
    let binaries: Vec<_> =
        devices.into_iter().zip(binaries.iter().zip(lengths)).map(read).collect();
    // SAFETY: there is a status for each device.
    unsafe {
        statuses.set_all(
            binaries
                .iter()
                .map(|binary| binary.as_ref().map_or_else(|error| error.code(), |_| CL_SUCCESS)),
        )
    };
    new(
        context,
        ocl_runtime::Program::from_binaries(
            &context.inner,
            binaries.into_iter().collect::<Result<_>>()?,
        )?,
    )
}

pub(crate) fn create_with_built_in_kernels(
    context: Handle<Context>,
    count: u32,
    devices: *const Raw,
    names: Text,
) -> Result<Handle<Program>> {
    // SAFETY: the application passes `count` devices.
    let devices = unsafe { device_list(devices, count) }?;
    let names = names.get().unwrap_or_default();
    new(context, ocl_runtime::Program::built_in(&context.inner, &devices, &names)?)
}

pub(crate) fn set_specialization_constant(
    program: Handle<Program>,
    id: u32,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    // SAFETY: the application passes a value of that size.
    program.inner.specialize(id, unsafe { array(value.cast(), size) }.unwrap_or_default())
}

pub(crate) fn build(
    program: Handle<Program>,
    count: u32,
    devices: *const Raw,
    options: Text,
    notify: Callback<ObjectCallback>,
    data: UserData,
) -> Result<()> {
    // SAFETY: the application passes `count` devices.
    let (devices, notify) = (unsafe { device_list(devices, count) }?, notify.optional(data)?);
    run(program.inner.build(&devices, &options.get().unwrap_or_default())?, program, notify, data)
}

#[allow(clippy::too_many_arguments)]
pub(crate) fn compile(
    program: Handle<Program>,
    count: u32,
    devices: *const Raw,
    options: Text,
    header_count: u32,
    headers: *const Raw,
    names: *mut *const c_char,
    notify: Callback<ObjectCallback>,
    data: UserData,
) -> Result<()> {
    // SAFETY: the application passes `count` devices, and `header_count` programs and terminated names.
    let (devices, names, headers) = unsafe {
        let names = list(names.cast::<Text>(), header_count).ok_or(Error::InvalidValue)?;
        (device_list(devices, count)?, names, handles::<Program>(headers, header_count)?)
    };
    let header = |(name, header): (&Text, &Handle<Program>)| {
        let text = header.inner.source().ok_or(Error::InvalidOperation)?.clone();
        Ok(Header { name: name.get().ok_or(Error::InvalidValue)?.into_owned(), text })
    };
    let headers = names.iter().zip(&headers).map(header).collect::<Result<_>>()?;
    let notify = notify.optional(data)?;
    run(
        program.inner.compile(&devices, &options.get().unwrap_or_default(), headers)?,
        program,
        notify,
        data,
    )
}

#[allow(clippy::too_many_arguments)]
pub(crate) fn link(
    context: Handle<Context>,
    count: u32,
    devices: *const Raw,
    options: Text,
    input_count: u32,
    inputs: *const Raw,
    notify: Callback<ObjectCallback>,
    data: UserData,
) -> Result<(Handle<Program>, Result<()>)> {
    // SAFETY: the application passes `count` devices and `input_count` programs.
    let (devices, inputs) =
        unsafe { (device_list(devices, count)?, handles::<Program>(inputs, input_count)?) };
    let inputs: Vec<_> = inputs.iter().map(|input| &*input.inner).collect();
    let notify = notify.optional(data)?;
    let job = ocl_runtime::Program::link(
        &context.inner,
        &devices,
        &options.get().unwrap_or_default(),
        &inputs,
    )?;
    let program = new(context, job.program().clone())?;
    Ok((program, run(job, program, notify, data)))
}

/// With a callback to report to, the work goes on after the call has returned.
fn run(
    job: Job,
    program: Handle<Program>,
    notify: Option<ObjectCallback>,
    data: UserData,
) -> Result<()> {
    let Some(notify) = notify else { return job.run() };
    let held = program.hold();
    let work = move || {
        // The outcome is in the program's build status.
        let _ = job.run();
        bind(notify, *held, data)();
    };
    ferrule_host::thread::spawn("ferrule-build", work).map(drop).map_err(|_| Error::OutOfHostMemory)
}

pub(crate) fn get_info(program: Handle<Program>, name: u32, info: Info) -> Result<()> {
    let inner = &program.inner;
    match name {
        CL_PROGRAM_REFERENCE_COUNT => info.uint(program.reference_count()),
        CL_PROGRAM_CONTEXT => info.handle(*program.context),
        CL_PROGRAM_NUM_DEVICES => info.uint(inner.devices().len() as u32),
        CL_PROGRAM_DEVICES => info.handles(&Device::handles_of(inner.devices())),
        CL_PROGRAM_SOURCE => info.text(inner.source().map_or(&[][..], |source| source)),
        CL_PROGRAM_IL => info.list(inner.spirv().unwrap_or_default()),
        CL_PROGRAM_BINARY_SIZES => {
            info.list(&inner.binaries().iter().map(Vec::len).collect::<Vec<_>>())
        }
        CL_PROGRAM_BINARIES => {
            let Some(places) = info.reserve(inner.devices().len() * size_of::<Raw>())? else {
                return Ok(());
            };
            for (index, binary) in inner.binaries().iter().enumerate() {
                // SAFETY: the application passes a pointer for each device: null, or to room for that device's binary.
                unsafe {
                    let place = places.cast::<*mut u8>().add(index).read_unaligned();
                    if !place.is_null() {
                        place.copy_from_nonoverlapping(binary.as_ptr(), binary.len());
                    }
                }
            }
            Ok(())
        }
        CL_PROGRAM_NUM_KERNELS => info.size(inner.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => info.text(inner.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            info.bool(false)
        }
        _ => Err(Error::InvalidValue),
    }
}

pub(crate) fn get_build_info(
    program: Handle<Program>,
    device: Handle<Device>,
    name: u32,
    info: Info,
) -> Result<()> {
    let build = program.inner.build_info(device.inner)?;
    match name {
        CL_PROGRAM_BUILD_STATUS => info.value::<i32>(match build.status {
            BuildStatus::None => CL_BUILD_NONE,
            BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
            BuildStatus::Error => CL_BUILD_ERROR,
            BuildStatus::Success => CL_BUILD_SUCCESS,
        }),
        CL_PROGRAM_BUILD_OPTIONS => info.text(build.options),
        CL_PROGRAM_BUILD_LOG => info.text(build.log),
        CL_PROGRAM_BINARY_TYPE => info.uint(match build.kind {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => info.size(build.globals_size),
        _ => Err(Error::InvalidValue),
    }
}

pub(crate) fn get_variable_pointer(
    device: Handle<Device>,
    program: Handle<Program>,
    name: Text,
    size: Out<usize>,
    pointer: Out<*mut c_void>,
) -> Result<()> {
    let name = name.get().filter(|_| pointer.is_wanted()).ok_or(Error::InvalidArgValue)?;
    let variable = program.inner.variable(device.inner, &name)?;
    size.set((variable.end - variable.start) as usize);
    pointer.set(variable.start as *mut c_void);
    Ok(())
}

pub(crate) fn get_function_pointer(
    device: Handle<Device>,
    program: Handle<Program>,
    name: Text,
    pointer: Out<u64>,
) -> Result<()> {
    let name = name.get().filter(|_| pointer.is_wanted()).ok_or(Error::InvalidArgValue)?;
    pointer.set(program.inner.function(device.inner, &name)?);
    Ok(())
}
