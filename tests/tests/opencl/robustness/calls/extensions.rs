//! Calls on shared allocations and on command buffers.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use super::{HOST_MEMORY, Kind, PITCHES, Play, Raw, SIZES, Stage, call};

const BUFFER_FLAGS: u64 = 0x1293;
const BUFFER_CONTEXT: u32 = 0x1299;
const NONE: Raw = null_mut();

type Query = Option<unsafe extern "C" fn(Raw, u32, usize, Raw, *mut usize) -> i32>;

/// Calls an extension's function, whose parameters have the types of the arguments.
macro_rules! extension {
    ($stage:expr, $name:literal($($argument:expr),*) -> $result:ty) => {
        $stage.find::<unsafe extern "C" fn($(extension!(@type $argument)),*) -> $result>($name)($($argument),*)
    };
    ($stage:expr, $name:literal($($argument:expr),*)) => { extension!($stage, $name($($argument),*) -> i32) };
    (@type $argument:expr) => { _ };
}

/// `cl_mutable_dispatch_arg_khr`.
#[repr(C)]
struct Setting(u32, usize, *const Raw);

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
struct Update {
    command: Raw,
    counts: [u32; 3],
    dimensions: u32,
    settings: [*const Setting; 3],
    sizes: [*const usize; 3],
}

impl Stage {
    /// # Safety
    /// `F` must be the type of that function.
    pub(super) unsafe fn find<F: Copy>(&self, name: &CStr) -> F {
        let address = call!(self, clGetExtensionFunctionAddress(name.as_ptr()));
        assert!(!address.is_null(), "{name:?} is missing");
        std::mem::transmute_copy(&address)
    }
}

#[rustfmt::skip]
impl Play<'_> {
    /// An address in a live allocation, or null.
    pub(super) fn shared_pointer(&mut self) -> Raw {
        let index = self.below(self.shared.len());
        let (start, size) = self.shared.get(index).copied().unwrap_or((NONE, 1));
        start.wrapping_byte_add(self.pick(&[0, 0, size / 2, size - 1]))
    }

    /// A size for a command on shared memory. To another context, that is any memory of the host's,
    /// whose bounds it cannot know.
    unsafe fn shared_size(&mut self, ask: Query, name: u32, object: Raw) -> usize {
        let mut context = NONE;
        ask.unwrap()(object, name, size_of::<Raw>(), (&raw mut context).cast(), null_mut());
        if context == self.stage.contexts[1] { 0 } else { self.pick(&SIZES) }
    }

    pub(super) unsafe fn manage_shared(&mut self) -> i32 {
        let (s, size, alignment) = (self.stage, self.pick(&SIZES), self.pick(&[0u32, 0, 64, 3, 1 << 31]));
        let (context, mut result) = (s.contexts[0], CL_SUCCESS);
        let code = &raw mut result;
        let pointer = match self.below(7) {
            0 => call!(s, clSVMAlloc(context, self.pick(&[0, 1, 2, 4, 3, 1 << 10]), size, alignment)),
            1 => extension!(s, c"clHostMemAllocINTEL"(context, NONE, size, alignment, code) -> Raw),
            2 => extension!(s, c"clDeviceMemAllocINTEL"(context, s.device, NONE, size, alignment, code) -> Raw),
            3 => extension!(s, c"clSharedMemAllocINTEL"(context, s.device, NONE, size, alignment, code) -> Raw),
            4 => {
                let (name, answer) = (0x419a + self.below(5) as u32, &mut [0u64; 2]);
                return extension!(s, c"clGetMemAllocInfoINTEL"(self.context(), self.shared_pointer(), name, 16usize, answer.as_mut_ptr(), NONE));
            }
            5 => {
                let (name, pointer) = (self.pick(&[CL_KERNEL_EXEC_INFO_SVM_PTRS, 0x11b7, 0x4200, 0x4203]), self.shared_pointer());
                return call!(s, clSetKernelExecInfo(self.handle(Kind::Kernel), name, self.pick(&[8, 4, 0]), (&raw const pointer).cast()));
            }
            _ => {
                call!(s, clSVMFree(context, self.shared.pop().map_or(NONE, |shared| shared.0)));
                NONE
            }
        };
        self.shared.extend((!pointer.is_null()).then_some((pointer, size)));
        result
    }

    pub(super) unsafe fn enqueue_shared(&mut self, q: Raw, blocking: u32, n: u32, list: *const Raw, event: *mut Raw) -> i32 {
        let (s, mut pointer) = (self.stage, self.shared_pointer());
        let size = self.shared_size(s.table.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, q);
        let (host, zeros) = (s.host.cast(), s.host.add(HOST_MEMORY).cast());
        match self.below(9) {
            0 => call!(s, clEnqueueSVMMemcpy(q, blocking, pointer, zeros, size, n, list, event)),
            1 => call!(s, clEnqueueSVMMemcpy(q, blocking, host, pointer, size, n, list, event)),
            2 => call!(s, clEnqueueSVMMemcpy(q, blocking, self.shared_pointer(), pointer, size, n, list, event)),
            3 => call!(s, clEnqueueSVMMemFill(q, pointer, zeros, self.pick(&SIZES), size, n, list, event)),
            4 => call!(s, clEnqueueSVMMap(q, blocking, self.below(6) as u64, pointer, size, n, list, event)),
            5 => call!(s, clEnqueueSVMUnmap(q, pointer, n, list, event)),
            6 => call!(s, clEnqueueSVMMigrateMem(q, 1, (&raw mut pointer).cast(), &size, self.below(5) as u64, n, list, event)),
            7 => extension!(s, c"clEnqueueMemsetINTEL"(q, pointer, 0i32, size, n, list, event)),
            _ => extension!(s, c"clEnqueueMemAdviseINTEL"(q, pointer, size, self.below(2) as u32, n, list, event)),
        }
    }

    pub(super) unsafe fn create_recording(&mut self, code: *mut i32) -> Raw {
        let (queue, properties) = (self.handle(Kind::Queue), [BUFFER_FLAGS, self.pick(&[3, 3, 2, 1, 0, 4]), 0]);
        extension!(self.stage, c"clCreateCommandBufferKHR"(1u32, &raw const queue, properties.as_ptr(), code) -> Raw)
    }

    pub(super) unsafe fn replay(&mut self, q: Raw, n: u32, list: *const Raw, event: *mut Raw) -> i32 {
        let recording = self.handle(Kind::Recording);
        extension!(self.stage, c"clFinalizeCommandBufferKHR"(recording));
        extension!(self.stage, c"clEnqueueCommandBufferKHR"(1u32, &raw const q, recording, n, list, event))
    }

    pub(super) unsafe fn record(&mut self) -> i32 {
        let (s, r, mut command) = (self.stage, self.handle(Kind::Recording), NONE);
        let points = [self.below(4) as u32];
        let (n, list) = self.pick(&[(0u32, null()), (0, null()), (1, points.as_ptr())]);
        let size = self.shared_size(s.find(c"clGetCommandBufferInfoKHR"), BUFFER_CONTEXT, r);
        let (to, places) = (self.pick(&[0, 64, usize::MAX]), [self.origin(), self.origin(), self.sides()]);
        let [origin, target, region] = places.each_ref().map(|place| place.as_ptr());
        let (zeros, pitch, local) = (s.host.add(HOST_MEMORY), self.pick(&PITCHES), self.pick(&[null(), null(), region]));
        let (buffer, image) = (|p: &mut Self| p.handle(Kind::Buffer), |p: &mut Self| p.handle(Kind::Image));
        let dimensions = self.pick(&[1u32, 1, 2, 3, 0, 4]);
        let code = match self.below(16) {
            0 => extension!(s, c"clCommandBarrierWithWaitListKHR"(r, NONE, NONE, n, list, NONE, NONE)),
            1 => extension!(s, c"clCommandCopyBufferKHR"(r, NONE, NONE, buffer(self), buffer(self), 0usize, to, size, n, list, NONE, NONE)),
            2 => extension!(s, c"clCommandCopyBufferRectKHR"(r, NONE, NONE, buffer(self), buffer(self), origin, target, region, pitch, size, pitch, 0usize, n, list, NONE, NONE)),
            3 => extension!(s, c"clCommandFillBufferKHR"(r, NONE, NONE, buffer(self), zeros, self.pick(&SIZES), to, size, n, list, NONE, NONE)),
            4 => extension!(s, c"clCommandCopyImageKHR"(r, NONE, NONE, image(self), image(self), origin, target, region, n, list, NONE, NONE)),
            5 => extension!(s, c"clCommandCopyImageToBufferKHR"(r, NONE, NONE, image(self), buffer(self), origin, region, to, n, list, NONE, NONE)),
            6 => extension!(s, c"clCommandFillImageKHR"(r, NONE, NONE, image(self), zeros, origin, region, n, list, NONE, NONE)),
            7 => extension!(s, c"clCommandSVMMemcpyKHR"(r, NONE, NONE, self.shared_pointer(), self.shared_pointer(), size, n, list, NONE, NONE)),
            8 => extension!(s, c"clCommandSVMMemFillKHR"(r, NONE, NONE, self.shared_pointer(), zeros, self.pick(&SIZES), size, n, list, NONE, NONE)),
            9..=11 => {
                let (index, value, changes_argument) = (self.below(self.commands.len()), buffer(self), self.below(2) as u32);
                let (owner, command) = self.commands.get(index).copied().unwrap_or((r, NONE));
                let setting = Setting(self.below(3) as u32, size_of::<Raw>(), &value);
                let settings = [[null(), &raw const setting][changes_argument as usize], null(), null()];
                let sizes = [origin, region, local].map(|sizes| self.pick(&[null(), sizes]));
                let update = Update { command, counts: [changes_argument, 0, 0], dimensions, settings, sizes };
                self.used_garbage = false;
                extension!(s, c"clUpdateMutableCommandsKHR"(owner, 1u32, [0u32].as_ptr(), [&raw const update].as_ptr()))
            }
            _ => extension!(s, c"clCommandNDRangeKernelKHR"(r, NONE, NONE, self.handle(Kind::Kernel), dimensions, origin, region, local, n, list, NONE, &raw mut command)),
        };
        self.commands.extend((!command.is_null()).then_some((r, command)));
        code
    }
}
