//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::{Arc, OnceLock};

use ocl_runtime::{ContextOptions, Error, Result};
use opencl_sys::*;

use super::device::Device;
use super::gtpin;
use super::platform::Platform;
use crate::abi::{
    Callback, Handle, Info, Object, Properties, Raw, UserData, handles, object, require,
};

type Notify = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);
type PrintfCallback = unsafe extern "C" fn(*const c_char, usize, usize, *mut c_void);
/// A callback that is told of an object: that it is built, or that it is gone.
pub(crate) type ObjectCallback = unsafe extern "C" fn(Raw, *mut c_void);

pub(crate) struct Context {
    pub(crate) inner: Arc<ocl_runtime::Context>,
    properties: Vec<isize>,
    pub(crate) gtpin: OnceLock<Arc<gtpin::Session>>,
}
object!(Context, InvalidContext);

pub(crate) fn create(
    properties: Properties<isize>,
    count: u32,
    devices: *const Raw,
    notify: Callback<Notify>,
    data: UserData,
) -> Result<Handle<Context>> {
    let options = read_options(properties, notify, data)?;
    // SAFETY: the application passes `count` devices.
    let devices = unsafe { handles(devices, count) }?;
    require(!devices.is_empty(), Error::InvalidValue)?;
    new(&devices, options, properties)
}

pub(crate) fn create_from_type(
    properties: Properties<isize>,
    kind: u64,
    notify: Callback<Notify>,
    data: UserData,
) -> Result<Handle<Context>> {
    let options = read_options(properties, notify, data)?;
    new(Device::of_type(kind)?, options, properties)
}

fn new(
    devices: &[Handle<Device>],
    options: ContextOptions,
    properties: Properties<isize>,
) -> Result<Handle<Context>> {
    let devices: Vec<_> = devices.iter().map(|device| device.inner).collect();
    gtpin::load_tool();
    let inner = ocl_runtime::Context::new(&devices, options)?;
    let properties = properties.as_slice().to_vec();
    Handle::create(Context { inner, properties, gtpin: OnceLock::new() })
        .inspect(|&context| gtpin::context_created(context))
}

fn read_options(
    properties: Properties<isize>,
    notify: Callback<Notify>,
    data: UserData,
) -> Result<ContextOptions> {
    const PRINTF_CALLBACK: isize = CL_PRINTF_CALLBACK_ARM as isize;
    const PRINTF_BUFFER_SIZE: isize = CL_PRINTF_BUFFERSIZE_ARM as isize;
    let mut options = ContextOptions::default();
    for &[name, value] in properties.pairs(Error::InvalidProperty)? {
        match name {
            CL_CONTEXT_PLATFORM => _ = Handle::<Platform>::from_raw(value as Raw)?,
            CL_CONTEXT_INTEROP_USER_SYNC if value == 0 || value == 1 => {}
            PRINTF_BUFFER_SIZE if value > 0 => options.printf_buffer_size = Some(value as usize),
            PRINTF_CALLBACK if value != 0 => {
                // SAFETY: `cl_arm_printf` gives this property's value that type.
                let print = unsafe { std::mem::transmute::<isize, PrintfCallback>(value) };
                options.printf_sink = Some(Box::new(move |text| {
                    let terminated = [text, &[0]].concat();
                    // SAFETY: the application's callback gets the text and its length.
                    unsafe { print(terminated.as_ptr().cast(), text.len(), 1, data.get()) }
                }));
            }
            _ => return Err(Error::InvalidProperty),
        }
    }
    // `cl_arm_printf` shares the user data, so its callback alone justifies some.
    if let Some(notify) = notify.optional(if options.printf_sink.is_some() {
        UserData(ptr::null_mut())
    } else {
        data
    })? {
        options.notify = Some(Box::new(move |message| {
            let message = CString::new(message).unwrap_or_default();
            // SAFETY: the application's callback gets a terminated string and no private data.
            unsafe { notify(message.as_ptr(), ptr::null(), 0, data.get()) }
        }));
    }
    options.printf_sink.get_or_insert_with(|| Box::new(print_to_stdout));
    Ok(options)
}

/// Goes through C's stream, so that kernels and the application print in order.
fn print_to_stdout(text: &[u8]) {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the text has that length, and the stream does its own locking.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

pub(crate) fn get_info(context: Handle<Context>, name: u32, info: Info) -> Result<()> {
    match name {
        CL_CONTEXT_REFERENCE_COUNT => info.uint(context.reference_count()),
        CL_CONTEXT_NUM_DEVICES => info.uint(context.inner.devices().len() as u32),
        CL_CONTEXT_DEVICES => info.handles(&Device::handles_of(context.inner.devices())),
        CL_CONTEXT_PROPERTIES => info.list(&context.properties),
        _ => Err(Error::InvalidValue),
    }
}

pub(crate) fn set_destructor_callback(
    context: Handle<Context>,
    callback: Callback<ObjectCallback>,
    data: UserData,
) -> Result<()> {
    context.inner.on_destroy(bind(callback.required()?, context, data));
    Ok(())
}

/// A call of `callback` for later. It does not keep the object alive.
pub(crate) fn bind<T: Object>(
    callback: ObjectCallback,
    object: Handle<T>,
    data: UserData,
) -> Box<dyn FnOnce() + Send> {
    // SAFETY: the application's callback gets the handle and the data that it was registered with.
    Box::new(move || unsafe { callback(object.raw(), data.get()) })
}
