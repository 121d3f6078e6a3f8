//! The C interface of `cl_khr_command_buffer` 0.9.8 and its mutable dispatch, which `opencl3` predates.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use opencl3::kernel::Kernel;

use crate::extension;

type Raw = *mut c_void;

/// Calls an extension's function, whose parameters have the types of the arguments.
#[macro_export]
macro_rules! call_extension {
    ($name:expr, $result:ty $(, $argument:expr)* $(,)?) => {
        $crate::extension::<unsafe extern "C" fn($($crate::call_extension!(@type $argument)),*) -> $result>($name)($($argument),*)
    };
    (@type $argument:expr) => { _ };
}

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`: an index or a name, a size and a value.
#[repr(C)]
pub struct Setting(pub u32, pub usize, pub *const c_void);

impl Setting {
    /// Points at `value`, which must outlive the update.
    pub fn of<T>(which: u32, value: &T) -> Self {
        Self(which, size_of::<T>(), std::ptr::from_ref(value).cast())
    }
}

/// What an update changes of one launch. An empty list changes nothing.
#[derive(Default)]
#[allow(missing_docs, reason = "the fields are the extension's")]
pub struct Update<'a> {
    pub args: &'a [Setting],
    pub svm_args: &'a [Setting],
    pub exec_infos: &'a [Setting],
    pub offset: &'a [usize],
    pub global: &'a [usize],
    pub local: &'a [usize],
}

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
struct Config {
    command: Raw,
    counts: [u32; 3],
    dimensions: u32,
    settings: [*const Setting; 3],
    sizes: [*const usize; 3],
}

fn or_null<T>(items: &[T]) -> *const T {
    if items.is_empty() { null() } else { items.as_ptr() }
}

fn check(code: i32) -> Result<(), i32> {
    if code == 0 { Ok(()) } else { Err(code) }
}

/// A command buffer. Methods return OpenCL's error code.
pub struct CommandBuffer {
    /// Its handle.
    pub raw: Raw,
    enqueue: unsafe extern "C" fn(u32, *const Raw, Raw, u32, *const Raw, *mut Raw) -> i32,
}

impl CommandBuffer {
    /// `CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR`.
    pub const SIMULTANEOUS: u64 = 1;
    /// `CL_COMMAND_BUFFER_MUTABLE_KHR`.
    pub const MUTABLE: u64 = 2;

    /// An empty one.
    pub fn new(queue: &CommandQueue, flags: u64) -> Self {
        let (properties, mut code) = ([0x1293, flags, 0], 0i32);
        // SAFETY: the types are those of the extension.
        unsafe {
            let raw = call_extension!(
                c"clCreateCommandBufferKHR",
                Raw,
                1u32,
                [queue.get()].as_ptr(),
                properties.as_ptr(),
                &raw mut code
            );
            assert_eq!(code, 0);
            Self { raw, enqueue: extension(c"clEnqueueCommandBufferKHR") }
        }
    }

    /// Records a launch with the kernel's present arguments, and returns its mutable handle.
    pub fn launch(
        &self,
        kernel: &Kernel,
        global: &[usize],
        local: &[usize],
        properties: &[u64],
    ) -> Result<Raw, i32> {
        let (none, mut handle): (Raw, Raw) = (null_mut(), null_mut());
        let (dimensions, global, local) = (global.len() as u32, global.as_ptr(), or_null(local));
        // SAFETY: the types are those of the extension.
        check(unsafe {
            call_extension!(
                c"clCommandNDRangeKernelKHR",
                i32,
                self.raw,
                none,
                or_null(properties),
                kernel.get(),
                dimensions,
                none,
                global,
                local,
                0u32,
                none,
                none,
                &raw mut handle,
            )
        })
        .map(|()| handle)
    }

    /// Ends the recording.
    pub fn finalize(&self) -> Result<(), i32> {
        // SAFETY: the types are those of the extension.
        check(unsafe { call_extension!(c"clFinalizeCommandBufferKHR", i32, self.raw) })
    }

    /// Enqueues it on its own queue.
    pub fn replay(&self) -> Result<(), i32> {
        // SAFETY: the handle is live.
        check(unsafe { (self.enqueue)(0, null(), self.raw, 0, null(), null_mut()) })
    }

    /// Enqueues it on `queue`, after `wait_for`.
    pub fn replay_on(&self, queue: &CommandQueue, wait_for: &[Raw]) -> Result<Event, i32> {
        let mut event = null_mut();
        // SAFETY: the lists come with their lengths.
        check(unsafe {
            (self.enqueue)(
                1,
                &queue.get(),
                self.raw,
                wait_for.len() as u32,
                or_null(wait_for),
                &mut event,
            )
        })?;
        Ok(Event::new(event))
    }

    /// Updates launches, each named by its mutable handle.
    pub fn update(&self, updates: &[(Raw, Update<'_>)]) -> Result<(), i32> {
        let config = |(command, update): &(Raw, Update<'_>)| {
            let settings = [update.args, update.svm_args, update.exec_infos];
            let sizes = [update.offset, update.global, update.local].map(or_null);
            Config {
                command: *command,
                counts: settings.map(|list| list.len() as u32),
                dimensions: 0,
                settings: settings.map(or_null),
                sizes,
            }
        };
        let configs: Vec<_> = updates.iter().map(config).collect();
        let (types, pointers): (Vec<u32>, Vec<*const Config>) =
            configs.iter().map(|config| (0, &raw const *config)).unzip();
        // SAFETY: the types are those of the extension.
        check(unsafe {
            call_extension!(
                c"clUpdateMutableCommandsKHR",
                i32,
                self.raw,
                types.len() as u32,
                or_null(&types),
                or_null(&pointers)
            )
        })
    }

    /// The answer of `function`, which is a `clGet*InfoKHR`, about `object`.
    pub fn query<T: Copy + Default>(function: &CStr, object: Raw, name: u32) -> T {
        let (mut value, mut size) = (T::default(), 0usize);
        // SAFETY: the types are those of the extension.
        let code = unsafe {
            call_extension!(
                function,
                i32,
                object.addr(),
                name,
                size_of::<T>(),
                &raw mut value,
                &raw mut size
            )
        };
        assert_eq!((code, size), (0, size_of::<T>()));
        value
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: the types are those of the extension.
        unsafe { call_extension!(c"clReleaseCommandBufferKHR", i32, self.raw) };
    }
}
