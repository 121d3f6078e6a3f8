//! The one path to a kernel driver.

mod simulator;

use std::ffi::c_void;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags};

use self::simulator::Simulator;
use crate::uapi::{Ioctl, NoPointers};
use crate::{Error, Result};

/// An open render node, of the kernel or of a simulator. It carries every call to the GPU.
#[derive(Debug)]
pub struct Node(Backend);

#[derive(Debug)]
enum Backend {
    Kernel(OwnedFd),
    Simulator(Simulator),
}

impl Node {
    /// Opens a render node such as `/dev/dri/renderD128`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match rustix::fs::open(path, OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()) {
            Ok(file) => Ok(Self(Backend::Kernel(file))),
            Err(errno) => Err(Error::Open { path: path.into(), source: errno.into() }),
        }
    }

    /// Loads a simulator library, which then stays loaded, and opens its `device`, such as `tgl`.
    ///
    /// # Safety
    /// The library's code runs in this process, and must keep to [`gpu_sim_abi::node`].
    ///
    /// ```compile_fail,E0133
    /// let node = gpu_kmd::Node::simulated("any-library.so", "tgl");
    /// ```
    pub unsafe fn simulated(library: impl AsRef<Path>, device: &str) -> Result<Self> {
        // SAFETY: the caller vouches for the library.
        let simulator = unsafe { Simulator::open(library.as_ref(), device) };
        simulator.map(Backend::Simulator).map(Self).map_err(Error::Simulator)
    }

    /// Issues an ioctl, again for as long as it is interrupted.
    ///
    /// # Safety
    /// The pointers in `argument` must be valid for what the ioctl does with them.
    pub(crate) unsafe fn ioctl<T: Ioctl>(&self, argument: &mut T) -> Result<(), Errno> {
        let argument = ptr::from_mut(argument).cast::<c_void>();
        loop {
            // SAFETY: `T` is the structure of this request, and the caller vouches for its pointers.
            let result = unsafe {
                match &self.0 {
                    Backend::Kernel(file) => kernel_ioctl(file, T::REQUEST, argument),
                    Backend::Simulator(simulator) => simulator.ioctl(T::REQUEST, argument),
                }
            };
            if !matches!(result, Err(Errno::INTR | Errno::AGAIN)) {
                return result;
            }
        }
    }

    /// As [`Self::ioctl`], for callers that expect no particular error.
    ///
    /// # Safety
    /// As for [`Self::ioctl`].
    pub(crate) unsafe fn call<T: Ioctl>(&self, argument: &mut T) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.ioctl(argument) }.map_err(|errno| Error::from_errno(T::NAME, errno))
    }

    /// Issues an ioctl that takes no pointers, and returns its answer.
    pub(crate) fn call_by_value<T: NoPointers>(&self, mut argument: T) -> Result<T> {
        // SAFETY: `T` has no pointers.
        unsafe { self.call(&mut argument) }.map(|()| argument)
    }

    pub(crate) fn map(&self, offset: u64, size: usize) -> Result<NonNull<u8>> {
        let start = match &self.0 {
            // SAFETY: the kernel chooses the address, so nothing is replaced.
            Backend::Kernel(file) => unsafe {
                let access = ProtFlags::READ | ProtFlags::WRITE;
                rustix::mm::mmap(ptr::null_mut(), size, access, MapFlags::SHARED, file, offset)
            },
            Backend::Simulator(simulator) => simulator.map(offset, size),
        };
        start
            .and_then(|start| NonNull::new(start.cast()).ok_or(Errno::NOMEM))
            .map_err(|errno| Error::from_errno("mmap", errno))
    }

    /// # Safety
    /// The range must have come from [`Self::map`], and is not used again.
    pub(crate) unsafe fn unmap(&self, start: NonNull<u8>, size: usize) -> Result<()> {
        let start = start.as_ptr().cast();
        // SAFETY: the caller gives the range up.
        let result = unsafe {
            match &self.0 {
                Backend::Kernel(_) => rustix::mm::munmap(start, size),
                Backend::Simulator(simulator) => simulator.unmap(start, size),
            }
        };
        result.map_err(|errno| Error::from_errno("munmap", errno))
    }

    pub(crate) fn sysfs_path(&self) -> Option<PathBuf> {
        let Backend::Kernel(file) = &self.0 else { return None };
        let status = rustix::fs::fstat(file).ok()?;
        let (major, minor) = (rustix::fs::major(status.st_rdev), rustix::fs::minor(status.st_rdev));
        (FileType::from_raw_mode(status.st_mode) == FileType::CharacterDevice)
            .then(|| format!("/sys/dev/char/{major}:{minor}").into())
    }
}

/// # Safety
/// `argument` must be the structure of `request`, with valid pointers.
unsafe fn kernel_ioctl(file: &OwnedFd, request: u32, argument: *mut c_void) -> Result<(), Errno> {
    // SAFETY: the caller vouches for the argument.
    match unsafe { libc::ioctl(file.as_raw_fd(), request as _, argument) } {
        0.. => Ok(()),
        _ => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
    }
}
