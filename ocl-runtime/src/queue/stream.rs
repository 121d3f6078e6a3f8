//! The GPU's side of a queue: an open batch, those in flight, and the events that they end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gpu_mem::{Allocation, GpuAddress, Heap, Residency};

use super::Aftermath;
use super::profile::Stamps;
use crate::dispatch::{
    Dump, Encoder, Entry, Held, Launch, PrintfBuffer, Resource, Segment, Signal,
};
use crate::error::{Error, Result};
use crate::{Device, Event};

/// With this many segments waiting for the GPU, enqueueing waits too.
const MAX_SEGMENTS_AHEAD: usize = 16;
const ENOUGH_BATCHES: usize = 4;

/// A point in a queue's commands. The GPU writes it to memory when it gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fence(pub(crate) u64);

impl Fence {
    const START: Self = Self(1);
}

/// What threads watch and sleep on without the queue's lock.
pub(super) struct Timeline {
    pub(super) gpu: gpu_kmd::Context,
    counter: Allocation,
}

impl Timeline {
    #[inline]
    pub(super) fn reached(&self) -> Fence {
        // SAFETY: the allocation is aligned, lives as long as `self`, and is only accessed whole.
        Fence(unsafe { AtomicU64::from_ptr(self.counter.as_ptr().cast()) }.load(Ordering::Acquire))
    }
}

/// A submission that has not been seen to end.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) submission: gpu_kmd::Fence,
    pub(super) fence: Fence,
    /// How many of the stream's resources are its own.
    held: usize,
    /// How many segments the stream had filled when it was submitted.
    segment: usize,
}

struct Completion {
    fence: Fence,
    event: Arc<Event>,
    stamps: Option<Stamps>,
}

pub(super) struct Stream {
    device: &'static Device,
    timeline: Arc<Timeline>,
    encoder: Encoder,
    /// The first command of the open batch.
    open: Option<GpuAddress>,
    residency: Residency,
    dump: Option<Dump>,
    /// The code that the open batch launched last, by address. It is held already.
    last_entry: usize,
    /// Whether there are commands after the fence `latest`.
    unfenced: bool,
    latest: Fence,
    submitted: Fence,
    last_submission: gpu_kmd::Fence,
    batches: VecDeque<Batch>,
    /// The resources of `batches` in their order, and then of the open batch.
    held: VecDeque<Held>,
    held_by_batches: usize,
    segments_filled: usize,
    completions: VecDeque<Completion>,
    /// The end of the latest profiled command, before which no later one starts.
    last_end: u64,
    /// Once this is set, nothing more is submitted.
    failure: Option<Error>,
}

impl Stream {
    pub(super) fn new(device: &'static Device, priority: gpu_kmd::Priority) -> Result<Self> {
        let counter = device.memory().allocate(size_of::<u64>(), Heap::State)?;
        counter.write(0, &Fence::START.0.to_le_bytes());
        let mut options = gpu_kmd::ContextOptions::default();
        (options.engine, options.priority) = (device.family().traits().engine, priority);
        let gpu = device.memory().address_space(device.id()).create_context(&options)?;
        let dump = Dump::requested();
        let residency = if dump.is_some() { Residency::readable } else { Residency::new };
        Ok(Self {
            device,
            timeline: Arc::new(Timeline { gpu, counter }),
            encoder: Encoder::new(device)?,
            open: None,
            residency: residency(device.id()),
            dump,
            last_entry: 0,
            unfenced: false,
            latest: Fence::START,
            submitted: Fence::START,
            last_submission: gpu_kmd::Fence::SIGNALED,
            batches: VecDeque::new(),
            held: VecDeque::new(),
            held_by_batches: 0,
            segments_filled: 0,
            completions: VecDeque::new(),
            last_end: 0,
            failure: None,
        })
    }

    pub(super) fn timeline(&self) -> &Arc<Timeline> {
        &self.timeline
    }

    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    /// Whether all its commands have been retired.
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.open.is_none() && self.batches.is_empty()
    }

    #[inline]
    pub(super) fn has_submitted(&self, fence: Fence) -> bool {
        fence <= self.submitted
    }

    pub(super) fn printf_buffer(&self) -> Option<PrintfBuffer> {
        self.encoder.printf_buffer().cloned()
    }

    /// Adds a launch, and takes over what it holds.
    #[inline]
    pub(super) fn launch(&mut self, launch: &mut Launch, aftermath: &mut Aftermath) -> Result<()> {
        self.encoder.provide_for(launch)?;
        self.make_room(Some(launch), aftermath)?;
        if self.last_entry != Arc::as_ptr(&launch.entry).addr() {
            self.hold(launch.entry.clone() as Arc<Entry>)?;
            self.last_entry = Arc::as_ptr(&launch.entry).addr();
        }
        while let Some(resource) = launch.uses.pop() {
            self.hold(resource)?;
        }
        self.encoder.launch(launch);
        Ok(())
    }

    /// Adds calls of recorded commands, all of which `recording` keeps alive.
    pub(super) fn replay(
        &mut self,
        recording: Held,
        calls: &[GpuAddress],
        aftermath: &mut Aftermath,
    ) -> Result<()> {
        // The pipeline's state outlasts a batch, so the calls may be spread over several.
        let mut holder = None;
        for &call in calls {
            self.make_room(None, aftermath)?;
            if holder.replace(self.segments_filled) != Some(self.segments_filled) {
                self.hold(recording.clone())?;
            }
            self.encoder.call(call);
        }
        Ok(())
    }

    /// Has the GPU write its time to `address`, in `stamps`, once the commands so far have ended.
    pub(super) fn stamp(
        &mut self,
        stamps: &Stamps,
        address: GpuAddress,
        aftermath: &mut Aftermath,
    ) -> Result<()> {
        self.signal(stamps.allocation().clone(), Signal::Timestamp(address), aftermath)
    }

    /// Has the GPU give `signal`, in `memory`, once the commands so far have ended.
    pub(super) fn signal(
        &mut self,
        memory: Held,
        signal: Signal,
        aftermath: &mut Aftermath,
    ) -> Result<()> {
        self.make_room(None, aftermath)?;
        self.hold(memory)?;
        self.encoder.barrier(signal);
        Ok(())
    }

    #[inline]
    fn hold(&mut self, resource: Held) -> Result<()> {
        // Even after a failure, part of it may be listed.
        let result = resource.make_resident(&mut self.residency);
        self.held.push_back(resource);
        result
    }

    /// Opens a batch that has room for `launch`, or for a few other commands.
    #[inline]
    fn make_room(&mut self, launch: Option<&Launch>, aftermath: &mut Aftermath) -> Result<()> {
        self.check()?;
        if !self.encoder.has_room(launch) {
            self.change_segment(aftermath)?;
        }
        if self.open.is_none() {
            self.timeline.counter.make_resident(&mut self.residency)?;
            self.open = Some(self.encoder.segment().next_command());
            self.encoder.begin();
        }
        self.unfenced = true;
        Ok(())
    }

    #[cold]
    fn change_segment(&mut self, aftermath: &mut Aftermath) -> Result<()> {
        self.flush(aftermath)?;
        self.retire(aftermath);
        // The GPU reads the end of a batch after it has written the fence, so the next batch holds this.
        let full = self.encoder.continue_in(Segment::new(self.device)?);
        self.held.push_back(full);
        self.segments_filled += 1;
        Ok(())
    }

    /// The fence that follows all commands so far.
    #[inline]
    pub(super) fn fence(&mut self) -> Fence {
        if std::mem::take(&mut self.unfenced) {
            self.latest.0 += 1;
            self.encoder.barrier(Signal::Value(self.timeline.counter.address(), self.latest.0));
        }
        self.latest
    }

    /// Ends `event` when the commands so far have ended.
    #[inline]
    pub(super) fn complete(
        &mut self,
        event: Arc<Event>,
        stamps: Option<Stamps>,
        aftermath: &mut Aftermath,
    ) {
        let fence = self.fence();
        event.set_fence(fence);
        if fence <= self.submitted {
            aftermath.submitted(&event);
        }
        self.completions.push_back(Completion { fence, event, stamps });
        if self.is_idle() {
            self.retire(aftermath);
        }
    }

    /// Submits the open batch.
    #[inline]
    pub(super) fn flush(&mut self, aftermath: &mut Aftermath) -> Result<()> {
        let Some(start) = self.open.take() else { return self.check() };
        let fence = self.fence();
        self.encoder.end();
        for completion in
            self.completions.iter().rev().take_while(|completion| completion.fence > self.submitted)
        {
            aftermath.submitted(&completion.event);
        }
        let result = self.check().and_then(|()| self.submit(start));
        self.residency.clear();
        self.last_entry = 0;
        match result {
            Ok(submission) => {
                let held = self.held.len() - self.held_by_batches;
                self.batches.push_back(Batch {
                    submission,
                    fence,
                    held,
                    segment: self.segments_filled,
                });
                (self.held_by_batches, self.submitted, self.last_submission) =
                    (self.held.len(), fence, submission);
            }
            Err(error) => {
                self.failure = Some(error);
                self.retire(aftermath);
            }
        }
        self.check()
    }

    #[inline]
    fn submit(&mut self, start: GpuAddress) -> Result<gpu_kmd::Fence> {
        let batch = self.encoder.segment().allocation().binding(self.device.id())?;
        if let Some(dump) = &mut self.dump {
            self.residency.insert(self.encoder.segment().allocation())?;
            dump.write(start, &self.residency);
        }
        let offset = (start.get() - batch.address().get()) as u32;
        Ok(self.timeline.gpu.submit(self.residency.list(), batch, offset, &[])?)
    }

    /// The batch that leads to `fence`, until that has been retired or never will be reached.
    #[inline]
    pub(super) fn batch_towards(&self, fence: Fence) -> Option<Batch> {
        let index = self.batches.partition_point(|batch| batch.fence < fence);
        self.batches.get(index).or(self.batches.back()).copied()
    }

    /// The next fence that someone may care about.
    pub(super) fn next_fence(&self) -> Option<Fence> {
        let batch = self.batches.front()?.fence;
        Some(self.completions.front().map_or(batch, |completion| completion.fence.min(batch)))
    }

    /// The fence to wait for, if too much is waiting for the GPU.
    #[inline]
    pub(super) fn backed_up(&self) -> Option<Fence> {
        let oldest = self.batches.front()?;
        (self.segments_filled - oldest.segment > MAX_SEGMENTS_AHEAD).then_some(oldest.fence)
    }

    /// Whether the GPU has so many batches ahead of it that the open one need not be hurried.
    pub(super) fn is_well_fed(&self) -> bool {
        self.batches.len() >= ENOUGH_BATCHES
    }

    /// Ends the events and frees the resources of what the GPU has got past, and returns how far that is.
    #[inline]
    pub(super) fn retire(&mut self, aftermath: &mut Aftermath) -> Fence {
        let reached = self.timeline.reached();
        while self.batches.front().is_some_and(|batch| batch.fence <= reached) {
            self.release_oldest(aftermath);
        }
        while self.completions.front().is_some_and(|completion| completion.fence <= reached)
            && let Some(Completion { event, stamps, .. }) = self.completions.pop_front()
        {
            if let Some(stamps) = stamps {
                stamps.resolve(self.device, &event, &mut self.last_end);
            }
            aftermath.advance(&event, Event::COMPLETE);
        }
        if let Some(failure) = self.failure.filter(|_| self.is_idle()) {
            self.completions
                .drain(..)
                .for_each(|completion| aftermath.advance(&completion.event, failure.code()));
            aftermath.released.extend(self.held.drain(..));
        }
        reached
    }

    #[inline]
    fn release_oldest(&mut self, aftermath: &mut Aftermath) {
        let held = self.batches.pop_front().map_or(0, |batch| batch.held);
        aftermath.released.extend(self.held.drain(..held));
        self.held_by_batches -= held;
    }

    /// Notes that the kernel has seen `submission` end. If a batch ended short of its fence, the GPU
    /// gave up on it: this fails the stream, and returns the names of the kernels in that batch.
    pub(super) fn note_end_of(
        &mut self,
        submission: gpu_kmd::Fence,
        aftermath: &mut Aftermath,
    ) -> Option<String> {
        self.retire(aftermath);
        let aborted = *self.batches.front().filter(|batch| batch.submission <= submission)?;
        let mut kernels: Vec<_> =
            self.held.iter().take(aborted.held).filter_map(|held| held.kernel_name()).collect();
        kernels.sort_unstable();
        kernels.dedup();
        let kernels = self.failure.is_none().then(|| kernels.join(", "));
        self.failure = Some(Error::OutOfResources);
        while self.batches.front().is_some_and(|batch| batch.submission <= submission) {
            self.release_oldest(aftermath);
        }
        // This discards the open batch, and cannot succeed.
        let _ = self.flush(aftermath);
        self.retire(aftermath);
        kernels
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // The last batch has written its fence, but may not have left the segment yet.
        if let Err(error) =
            self.timeline.gpu.wait(self.last_submission, Some(std::time::Duration::from_secs(1)))
        {
            tracing::debug!(%error, "a queue's last batch was not seen to end");
        }
    }
}
