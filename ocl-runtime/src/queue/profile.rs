//! The times at which a command ran.

use std::sync::Arc;

use gpu_mem::{Allocation, GpuAddress, Heap};
use zerocopy::IntoBytes;

use crate::error::Result;
use crate::{Device, Event, Platform};

/// Memory in which the GPU notes when a command started and ended. Zero means that it did not.
pub(super) struct Stamps(Arc<Allocation>);

impl Stamps {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let allocation = device.memory().allocate(2 * size_of::<u64>(), Heap::State)?;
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

    /// Completes the profile of `event`, whose command has ended and followed one that did at `last_end`.
    pub(super) fn resolve(self, device: &Device, event: &Event, last_end: &mut u64) {
        let mut ticks = [0u64; 2];
        self.0.read(0, ticks.as_mut_bytes());
        let now = Platform::host_time();
        let calibration = (ticks != [0; 2]).then(|| device.calibration(now).ok()).flatten();
        let [start, end] = ticks
            .map(|ticks| calibration.filter(|_| ticks != 0).map(|clock| clock.host_time_of(ticks)));
        event.update_profile(|profile| {
            let (start, end) = (start.unwrap_or(profile.start), end.unwrap_or(profile.end));
            // The two clocks are compared only now and then. Where that shows, the times move, keeping
            // their distance, to within what the host knows to be true.
            let earliest = profile.submit.max(*last_end).min(now);
            let duration = end.saturating_sub(start).min(now - earliest);
            profile.start = start.clamp(earliest, now - duration);
            profile.end = profile.start + duration;
            profile.complete = profile.complete.max(profile.end);
            *last_end = profile.complete;
        });
    }
}
