//! An open render node.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use rustix::io::{Errno, Result};

use crate::drm::{File, User};
use crate::memory::Pages;
use crate::{Config, Sharing};

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// An open render node, and the GPU behind it. Dropping it cancels the work that is left.
///
/// The GPU's threads do not survive a fork. In the child, an inherited node is a lost device.
pub struct Node {
    file: ManuallyDrop<File>,
    lent: Mutex<Vec<Arc<Pages>>>,
    forks: u32,
}

impl Node {
    /// Opens a new GPU. Its threads start with its first batch.
    pub fn open(config: Config, sharing: Sharing) -> Self {
        static WATCH_FORKS: Once = Once::new();
        // SAFETY: the handler only counts, which is allowed in the child of a threaded process.
        WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
        let file = ManuallyDrop::new(File::new(config, sharing));
        Self { file, lent: Mutex::default(), forks: FORKS.load(Ordering::Relaxed) }
    }

    fn file(&self) -> Result<&File> {
        if self.forks == FORKS.load(Ordering::Relaxed) { Ok(&self.file) } else { Err(Errno::IO) }
    }

    /// Answers an ioctl.
    ///
    /// # Safety
    /// `argument` and the pointers in it must be null, or valid for what the request does with
    /// them. Memory that is given to the GPU must stay mapped while a batch uses it.
    pub unsafe fn ioctl(&self, request: u32, argument: *mut c_void) -> Result<()> {
        // SAFETY: the caller vouches for the pointers.
        let user = unsafe { User::new() };
        let result = self.file()?.ioctl(user, request, argument.expose_provenance() as u64);
        tracing::trace!("ioctl {request:#010x}: {result:?}");
        result
    }

    /// Maps the buffer at `offset` of a [`Sharing::Aliased`] node, until `munmap`.
    ///
    /// # Safety
    /// Whatever is mapped at `fixed` is replaced.
    pub unsafe fn alias(
        &self,
        offset: u64,
        size: usize,
        fixed: Option<*mut c_void>,
    ) -> Result<*mut c_void> {
        let pages = self.file()?.pages_at(offset, size as u64)?;
        // SAFETY: the caller gives up `fixed`.
        unsafe { pages.alias(size, fixed) }
    }

    /// The memory of the buffer at `offset`, which lasts until [`Self::take_back`].
    pub fn lend(&self, offset: u64, size: usize) -> Result<*mut c_void> {
        let pages = self.file()?.pages_at(offset, size as u64)?;
        let start = pages.start();
        let mut lent = self.lent.lock();
        let index = lent.partition_point(|other| other.start() < start);
        lent.insert(index, pages);
        Ok(start.cast())
    }

    /// Ends one loan of [`Self::lend`]. The memory at `start` may then be unmapped at any time.
    pub fn take_back(&self, start: *mut c_void) -> Result<()> {
        self.file()?;
        let mut lent = self.lent.lock();
        let index = lent.binary_search_by_key(&start.cast(), |pages| pages.start());
        lent.remove(index.map_err(|_| Errno::INVAL)?);
        Ok(())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // After a fork, its locks may be held by threads that are gone.
        if self.file().is_ok() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}
