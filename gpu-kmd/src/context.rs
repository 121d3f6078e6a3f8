//! Submitting batches, and waiting for them.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use crate::device::log_failed_release;
use crate::driver::{Submission, SyncPoint};
use crate::uapi::drm::{SyncobjCreate, SyncobjDestroy, SyncobjTimelineWait};
use crate::uapi::{Ioctl, pointer_to};
use crate::{AddressSpace, Binding, ContextOptions, Device, Error, Health, Residency, Result};

/// The end of one submission. A context's fences count from 1, and signal in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fence(u64);

impl Fence {
    /// The fence before a context's first submission, which has always signalled.
    pub const SIGNALED: Self = Self(0);

    /// The number of the fence's submission.
    #[inline]
    pub fn get(self) -> u64 {
        self.0
    }
}

/// A queue of batches on one engine, whose GPU state lasts from one batch to the next. Dropping it
/// cancels the batches that have not finished.
#[derive(Debug)]
pub struct Context {
    device: Device,
    id: u32,
    timeline: Timeline,
    last: Mutex<Fence>,
}

impl AddressSpace {
    /// Creates a context that runs in this address space.
    pub fn create_context(&self, options: &ContextOptions) -> Result<Context> {
        let device = self.device.clone();
        let timeline = Timeline::new(&device)?;
        let id = device.driver().create_context(device.node(), self.id, options)?;
        Ok(Context { device, id, timeline, last: Mutex::default() })
    }
}

impl Context {
    /// Queues the commands that start `offset` bytes into `batch`, a multiple of 8. They run after
    /// this context's earlier batches and after the fences in `after`.
    ///
    /// `residency` may hold `batch` or not, and is the same afterwards.
    ///
    /// This is safe whatever the commands are. They reach only bound buffers, which the CPU sees
    /// through raw pointers, and imported memory, for which [`Device::import`] is `unsafe`.
    pub fn submit(
        &self,
        residency: &mut Residency,
        batch: Binding,
        offset: u32,
        after: &[(&Context, Fence)],
    ) -> Result<Fence> {
        let after: Vec<SyncPoint> = after
            .iter()
            .filter(|(_, fence)| *fence != Fence::SIGNALED)
            .map(|(context, fence)| context.timeline.point(*fence))
            .collect();
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let fence = Fence(last.0 + 1);
        let signal = self.timeline.point(fence);
        let submission =
            Submission { context: self.id, residency, batch, offset, after: &after, signal };
        self.device.driver().submit(self.device.node(), submission)?;
        *last = fence;
        Ok(fence)
    }

    /// Sleeps until one of this context's fences signals, and returns `false` if `timeout` passes
    /// first.
    pub fn wait(&self, fence: Fence, timeout: Option<Duration>) -> Result<bool> {
        if fence == Fence::SIGNALED {
            return Ok(true);
        }
        let mut wait = SyncobjTimelineWait {
            handles: pointer_to(&raw const self.timeline.handle),
            points: pointer_to(&raw const fence.0),
            timeout_nsec: timeout.map_or(i64::MAX, deadline_after),
            count_handles: 1,
            ..SyncobjTimelineWait::default()
        };
        // SAFETY: the kernel reads one handle and one point, which both outlive the call.
        match unsafe { self.device.node().ioctl(&mut wait) } {
            Ok(()) => Ok(true),
            Err(Errno::TIME) => Ok(false),
            Err(errno) => Err(Error::from_errno(SyncobjTimelineWait::NAME, errno)),
        }
    }

    /// Whether a GPU reset has taken work from this context.
    pub fn health(&self) -> Result<Health> {
        self.device.driver().health(self.device.node(), self.id)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        log_failed_release(self.device.driver().destroy_context(self.device.node(), self.id));
    }
}

/// The kernel takes a time on the monotonic clock, so that a retry does not wait anew.
fn deadline_after(timeout: Duration) -> i64 {
    let now = clock_gettime(ClockId::Monotonic);
    let now = Duration::new(now.tv_sec as u64, now.tv_nsec as u32);
    now.saturating_add(timeout).as_nanos().try_into().unwrap_or(i64::MAX)
}

/// A DRM sync object that has a point for each fence.
#[derive(Debug)]
struct Timeline {
    device: Device,
    handle: u32,
}

impl Timeline {
    fn new(device: &Device) -> Result<Self> {
        let handle = device.node().call_by_value(SyncobjCreate::default())?.handle;
        Ok(Self { device: device.clone(), handle })
    }

    fn point(&self, fence: Fence) -> SyncPoint {
        SyncPoint { timeline: self.handle, value: fence.0 }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let destroy = SyncobjDestroy { handle: self.handle, pad: 0 };
        log_failed_release(self.device.node().call_by_value(destroy).map(drop));
    }
}
