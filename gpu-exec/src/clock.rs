//! The host's clock, and the GPU's timestamps on it.

use rustix::time::{ClockId, clock_gettime};

use crate::error::Result;

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;
/// The two clocks drift apart by parts per million, so a comparison of them ages.
const CALIBRATION_LIFE: u64 = NANOSECONDS_PER_SECOND / 10;

/// The host's time in nanoseconds, on a clock that is never adjusted.
pub fn host_time() -> u64 {
    let now = clock_gettime(ClockId::MonotonicRaw);
    now.tv_sec as u64 * NANOSECONDS_PER_SECOND + now.tv_nsec as u64
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    host_time: u64,
    ticks: u64,
    frequency: u64,
    unused_bits: u32,
}

impl Calibration {
    pub(crate) fn now(device: &gpu_kmd::Device) -> Result<Self> {
        let before = host_time();
        let ticks = device.timestamp()?;
        Ok(Self {
            host_time: before.midpoint(host_time()),
            ticks,
            frequency: device.info().timestamp_frequency.max(1),
            unused_bits: u64::BITS - device.info().capabilities.timestamp_bits,
        })
    }

    pub(crate) fn is_recent_at(&self, now: u64) -> bool {
        now.saturating_sub(self.host_time) < CALIBRATION_LIFE
    }

    /// The host's time when the GPU's counter, which wraps, was at `ticks`.
    pub fn host_time_of(&self, ticks: u64) -> u64 {
        let elapsed =
            (ticks.wrapping_sub(self.ticks) << self.unused_bits) as i64 >> self.unused_bits;
        let elapsed =
            i128::from(elapsed) * i128::from(NANOSECONDS_PER_SECOND) / i128::from(self.frequency);
        self.host_time.saturating_add_signed(elapsed as i64)
    }
}
