//! The application's memory, as the runtime is handed it.

/// A pointer to host memory that the runtime may access from any thread. Only unsafe code can make one:
/// the pointers that the runtime gives out are raw, since it cannot say how long they stay valid.
///
/// ```compile_fail,E0308
/// # use ocl_runtime::*;
/// # fn misuse(context: &Context) -> Result<()> {
/// let place = Place::Host(context.svm_alloc(MemFlags::READ_WRITE, 4, 0)?);
/// # Ok(()) }
/// ```
///
/// ```compile_fail,E0308
/// # use {ocl_runtime::*, std::sync::Arc};
/// # fn misuse(queue: &Arc<Queue>, buffer: &Arc<Mem>) -> Result<()> {
/// let (mapped, _) = queue.map(buffer, MapFlags::READ, 0, 4, Enqueue::default())?;
/// Mem::buffer(queue.context(), MemFlags::COPY_HOST_PTR, 1 << 20, Some(mapped))?;
/// # Ok(()) }
/// ```
///
/// ```compile_fail,E0308
/// # use {ocl_runtime::*, std::sync::Arc};
/// # fn misuse(buffer: &Arc<Mem>) -> Result<()> {
/// Mem::buffer(buffer.context(), MemFlags::COPY_HOST_PTR, 1 << 20, buffer.host_ptr())?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPtr(*mut u8);

// SAFETY: whoever makes a `HostPtr` vouches for access from any thread.
unsafe impl Send for HostPtr {}
// SAFETY: as above.
unsafe impl Sync for HostPtr {}

impl HostPtr {
    /// Wraps `pointer`.
    ///
    /// # Safety
    /// Each operation that is given the result may read or write, as its description says, the bytes
    /// that it covers. They must stay valid, and free of conflicting access, until that operation
    /// completes or, for [`MemFlags::USE_HOST_PTR`](crate::MemFlags), until the object is destroyed.
    pub unsafe fn new(pointer: *mut u8) -> Self {
        Self(pointer)
    }

    /// The pointer.
    pub fn as_ptr(self) -> *mut u8 {
        self.0
    }

    /// The pointer's address.
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// The start of `allocation`, which the caller keeps alive for as long as the result is used.
    pub(crate) fn of(allocation: &gpu_mem::Allocation) -> Self {
        Self(allocation.as_ptr())
    }

    pub(crate) fn add(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}
