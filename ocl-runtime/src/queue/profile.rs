//! The times at which a command ran.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gpu_exec::host_time;
use gpu_mem::{Allocation, GpuAddress, Heap};
use zerocopy::IntoBytes;

use super::{Event, Queue};
use crate::Device;
use crate::error::Result;

/// Memory in which the GPU notes when a command started and ended. Zero means that it did not.
pub(super) struct Stamps(Arc<Allocation>);

impl Stamps {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let allocation = device.gpu.memory().allocate(2 * size_of::<u64>(), Heap::State)?;
        allocation.fill(0);
        Ok(Self(Arc::new(allocation)))
    }

    pub(super) fn allocation(&self) -> &Arc<Allocation> {
        &self.0
    }

    pub(super) fn start(&self) -> GpuAddress {
        self.0.address()
    }

    pub(super) fn end(&self) -> GpuAddress {
        self.0.address() + size_of::<u64>() as u64
    }

    /// Completes the profile of `event`, whose command has ended on `queue`. The caller has its lock.
    pub(super) fn resolve(self, queue: &Queue, event: &Event) {
        let mut ticks = [0u64; 2];
        self.0.read(0, ticks.as_mut_bytes());
        let now = host_time();
        let calibration =
            (ticks != [0; 2]).then(|| queue.device.gpu.calibration(now).ok()).flatten();
        let [start, end] = ticks
            .map(|ticks| calibration.filter(|_| ticks != 0).map(|clock| clock.host_time_of(ticks)));
        event.update_profile(|profile| {
            let (start, end) = (start.unwrap_or(profile.start), end.unwrap_or(profile.end));
            // The two clocks are compared only now and then. Where that shows, the times move, keeping
            // their distance, to within what the host knows to be true.
            let earliest = profile.submit.max(queue.last_end.load(Relaxed)).min(now);
            let duration = end.saturating_sub(start).min(now - earliest);
            profile.start = start.clamp(earliest, now - duration);
            profile.end = profile.start + duration;
            profile.complete = profile.complete.max(profile.end);
            queue.last_end.store(profile.complete, Relaxed);
        });
    }
}
