//! How far the GPU has got in a stream, and waiting for it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use gpu_mem::Allocation;

/// A sleep and its wake-up take about this long, so a shorter wait spins.
const SPIN: Duration = Duration::from_micros(20);
/// The kernel driver wakes a thread only at the end of a batch. One that wants a fence inside a batch looks
/// at these intervals, which grow with the time that it has waited.
const SHORTEST_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(10);

/// A point in a stream's commands. The GPU writes its number to memory when it gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence(pub u64);

impl Fence {
    /// Precedes every command. No fence has a lower number.
    pub const START: Self = Self(1);
}

/// A submission that has not been seen to end.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    pub(crate) submission: gpu_kmd::Fence,
    pub(crate) fence: Fence,
    /// How many of the stream's resources are its own.
    pub(crate) held: usize,
    /// How many segments the stream had filled when it was submitted.
    pub(crate) segment: usize,
}

/// The part of a stream that threads can watch and sleep on while another adds commands.
pub struct Timeline {
    pub(crate) context: gpu_kmd::Context,
    pub(crate) counter: Allocation,
}

impl Timeline {
    /// The latest fence that the GPU has passed.
    #[inline]
    pub fn reached(&self) -> Fence {
        // SAFETY: the allocation is aligned, lives as long as `self`, and is only accessed whole.
        Fence(unsafe { AtomicU64::from_ptr(self.counter.as_ptr().cast()) }.load(Ordering::Acquire))
    }

    /// Waits for `fence`, in `batch`. The caller began to wait at `since`. The result is whether the kernel driver has
    /// seen that batch end, which the stream must then [be told](crate::Stream::note_end_of).
    pub fn wait(&self, fence: Fence, batch: Batch, since: Instant) -> bool {
        while self.reached() < fence {
            let waited = since.elapsed();
            if waited < SPIN {
                std::hint::spin_loop();
                continue;
            }
            let nap = (fence < batch.fence).then(|| (waited / 8).clamp(SHORTEST_NAP, LONGEST_NAP));
            match self.context.wait(batch.submission, nap) {
                Ok(true) | Err(gpu_kmd::Error::Lost) => return true,
                Ok(false) => {}
                // The batch may still be running, so all that can be done is to try again.
                Err(error) => {
                    tracing::warn!(%error, "cannot wait for the GPU");
                    std::thread::sleep(LONGEST_NAP);
                }
            }
        }
        false
    }
}
