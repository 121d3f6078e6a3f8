//! An in-order sequence of commands: the open batch, those in flight, and what they hold.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_mem::{GpuAddress, Heap, Residency};

use crate::dump::Dump;
use crate::encoder::Encoder;
use crate::error::{Error, Result};
use crate::family::Signal;
use crate::gpu::Gpu;
use crate::launch::Launch;
use crate::printf_buffer::PrintfBuffer;
use crate::resource::{Held, Resource};
use crate::timeline::{Batch, Fence, Timeline};

/// With this many segments waiting for the GPU, the caller should wait too.
const MAX_SEGMENTS_AHEAD: usize = 16;
const ENOUGH_BATCHES: usize = 4;

/// Is told what a call of a [`Stream`] has found to be over. It should only take notes, since the
/// caller may have a lock on the stream. `()` drops everything at once.
pub trait Listener {
    /// What the caller [marks](Stream::mark) a point in the stream with.
    type Mark;

    /// The commands before `mark` are about to be submitted, or have been.
    fn submitted(&mut self, _mark: &Self::Mark) {}

    /// The commands before `mark` have ended, or never will.
    fn ended(&mut self, _mark: Self::Mark, _result: Result<()>) {}

    /// The GPU has no more use for `resources`.
    fn released(&mut self, resources: impl Iterator<Item = Held>) {
        resources.for_each(drop);
    }
}

impl Listener for () {
    type Mark = ();
}

/// Commands that one GPU context runs in order. They gather in an open batch until that is flushed or
/// full. The stream holds what they use until the GPU has passed them. Dropping it discards the open batch,
/// and waits for the others.
pub struct Stream<Mark = ()> {
    timeline: Arc<Timeline>,
    encoder: Encoder,
    /// The first command of the open batch.
    open: Option<GpuAddress>,
    residency: Residency,
    dump: Option<Dump>,
    /// The kernel that the open batch launched last, by address. It is held already.
    last_kernel: usize,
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
    marks: VecDeque<(Fence, Mark)>,
    /// Once this is set, nothing more is submitted.
    failure: Option<Error>,
}

impl<Mark> Stream<Mark> {
    /// An empty stream on `gpu`. The `priority` is a hint to the kernel driver's scheduler.
    pub fn new(gpu: &Arc<Gpu>, priority: gpu_kmd::Priority) -> Result<Self> {
        let counter = gpu.memory().allocate(size_of::<u64>(), Heap::State)?;
        counter.write(0, &Fence::START.0.to_le_bytes());
        let mut options = gpu_kmd::ContextOptions::default();
        (options.engine, options.priority) = (gpu.engine(), priority);
        let context = gpu.memory().address_space(gpu.id()).create_context(&options)?;
        let dump = Dump::requested();
        Ok(Self {
            timeline: Arc::new(Timeline { context, counter }),
            encoder: Encoder::new(gpu)?,
            open: None,
            residency: Dump::residency(&dump, gpu.id()),
            dump,
            last_kernel: 0,
            unfenced: false,
            latest: Fence::START,
            submitted: Fence::START,
            last_submission: gpu_kmd::Fence::SIGNALED,
            batches: VecDeque::new(),
            held: VecDeque::new(),
            held_by_batches: 0,
            segments_filled: 0,
            marks: VecDeque::new(),
            failure: None,
        })
    }

    /// What other threads can wait on.
    pub fn timeline(&self) -> &Arc<Timeline> {
        &self.timeline
    }

    /// Fails once a submission has been refused or a batch lost. The stream is then of no more use.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    /// Whether all its commands have been retired.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.open.is_none() && self.batches.is_empty()
    }

    /// Whether the commands before `fence` have been submitted.
    #[inline]
    pub fn has_submitted(&self, fence: Fence) -> bool {
        fence <= self.submitted
    }

    /// Where its launches print to, once one does.
    pub fn printf_buffer(&self) -> Option<PrintfBuffer> {
        self.encoder.printf_buffer().cloned()
    }

    /// Adds a launch, and takes over what it holds.
    #[inline]
    pub fn launch(
        &mut self,
        launch: &mut Launch,
        listener: &mut impl Listener<Mark = Mark>,
    ) -> Result<()> {
        self.encoder.provide_for(launch)?;
        self.make_room(Some(launch), listener)?;
        if self.last_kernel != Arc::as_ptr(&launch.kernel).addr() {
            self.hold(launch.kernel.clone())?;
            self.last_kernel = Arc::as_ptr(&launch.kernel).addr();
        }
        while let Some(resource) = launch.uses.pop() {
            self.hold(resource)?;
        }
        self.encoder.launch(launch);
        Ok(())
    }

    /// Adds calls of recorded commands, all of which `recording` keeps alive.
    pub fn replay(
        &mut self,
        recording: Held,
        calls: &[GpuAddress],
        listener: &mut impl Listener<Mark = Mark>,
    ) -> Result<()> {
        // The pipeline's state outlasts a batch, so the calls may be spread over several.
        let mut holder = None;
        for &call in calls {
            self.make_room(None, listener)?;
            if holder.replace(self.segments_filled) != Some(self.segments_filled) {
                self.hold(recording.clone())?;
            }
            self.encoder.call(call);
        }
        Ok(())
    }

    /// Has the GPU give `signal`, in `memory`, once the commands so far have ended.
    pub fn signal(
        &mut self,
        memory: Held,
        signal: Signal,
        listener: &mut impl Listener<Mark = Mark>,
    ) -> Result<()> {
        self.make_room(None, listener)?;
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
    fn make_room(
        &mut self,
        launch: Option<&Launch>,
        listener: &mut impl Listener<Mark = Mark>,
    ) -> Result<()> {
        self.check()?;
        if !self.encoder.has_room(launch) {
            self.change_segment(launch, listener)?;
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
    fn change_segment(
        &mut self,
        launch: Option<&Launch>,
        listener: &mut impl Listener<Mark = Mark>,
    ) -> Result<()> {
        self.flush(listener)?;
        self.retire(listener);
        // The GPU reads the end of a batch after it has written the fence, so the next batch holds this.
        let full = self.encoder.change_segment(launch)?;
        self.held.push_back(full);
        self.segments_filled += 1;
        Ok(())
    }

    /// The fence that follows all commands so far.
    #[inline]
    pub fn fence(&mut self) -> Fence {
        if std::mem::take(&mut self.unfenced) {
            self.latest.0 += 1;
            self.encoder.barrier(Signal::Value(self.timeline.counter.address(), self.latest.0));
        }
        self.latest
    }

    /// Has `listener`, or a later one, told when the commands so far have been submitted and have ended.
    #[inline]
    pub fn mark(&mut self, mark: Mark, listener: &mut impl Listener<Mark = Mark>) {
        let fence = self.fence();
        if fence <= self.submitted {
            listener.submitted(&mark);
        }
        self.marks.push_back((fence, mark));
        if self.is_idle() {
            self.retire(listener);
        }
    }

    /// Submits the open batch.
    #[inline]
    pub fn flush(&mut self, listener: &mut impl Listener<Mark = Mark>) -> Result<()> {
        let Some(start) = self.open.take() else { return self.check() };
        let fence = self.fence();
        self.encoder.end();
        for (_, mark) in self.marks.iter().rev().take_while(|(fence, _)| *fence > self.submitted) {
            listener.submitted(mark);
        }
        let result = self.check().and_then(|()| {
            self.encoder.segment().submit(
                start,
                &self.timeline.context,
                &mut self.residency,
                &mut self.dump,
            )
        });
        self.residency.clear();
        self.last_kernel = 0;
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
                self.retire(listener);
            }
        }
        self.check()
    }

    /// Submits the open batch, and waits until all commands have ended.
    pub fn finish(&mut self, listener: &mut impl Listener<Mark = Mark>) -> Result<()> {
        // A failure to submit stays on record, and the earlier batches still have to end.
        let _ = self.flush(listener);
        let (fence, since) = (self.submitted, Instant::now());
        while self.retire(listener) < fence
            && let Some(batch) = self.batch_towards(fence)
        {
            if self.timeline.wait(fence, batch, since) {
                self.note_end_of(batch, listener);
            }
        }
        self.check()
    }

    /// The batch that leads to `fence`, until that has been retired or never will be reached.
    #[inline]
    pub fn batch_towards(&self, fence: Fence) -> Option<Batch> {
        let index = self.batches.partition_point(|batch| batch.fence < fence);
        self.batches.get(index).or(self.batches.back()).copied()
    }

    /// The next fence that someone may care about.
    pub fn next_fence(&self) -> Option<Fence> {
        let batch = self.batches.front()?.fence;
        Some(self.marks.front().map_or(batch, |(fence, _)| batch.min(*fence)))
    }

    /// The fence to wait for, if too much is waiting for the GPU.
    #[inline]
    pub fn backed_up(&self) -> Option<Fence> {
        let oldest = self.batches.front()?;
        (self.segments_filled - oldest.segment > MAX_SEGMENTS_AHEAD).then_some(oldest.fence)
    }

    /// Whether the GPU has so many batches ahead of it that the open one need not be hurried.
    pub fn is_well_fed(&self) -> bool {
        self.batches.len() >= ENOUGH_BATCHES
    }

    /// Tells `listener` of the marks and the resources that the GPU has got past, and returns how far that is.
    #[inline]
    pub fn retire(&mut self, listener: &mut impl Listener<Mark = Mark>) -> Fence {
        let reached = self.timeline.reached();
        while self.batches.front().is_some_and(|batch| batch.fence <= reached) {
            self.release_oldest(listener);
        }
        while self.marks.front().is_some_and(|(fence, _)| *fence <= reached)
            && let Some((_, mark)) = self.marks.pop_front()
        {
            listener.ended(mark, Ok(()));
        }
        if let Some(failure) = self.failure.filter(|_| self.is_idle()) {
            self.marks.drain(..).for_each(|(_, mark)| listener.ended(mark, Err(failure)));
            listener.released(self.held.drain(..));
        }
        reached
    }

    #[inline]
    fn release_oldest(&mut self, listener: &mut impl Listener<Mark = Mark>) {
        let held = self.batches.pop_front().map_or(0, |batch| batch.held);
        listener.released(self.held.drain(..held));
        self.held_by_batches -= held;
    }

    /// Notes that the kernel driver has seen `ended` end. If a batch ended short of its fence, the GPU
    /// gave up on it: this fails the stream, and returns the names of the kernels in that batch.
    pub fn note_end_of(
        &mut self,
        ended: Batch,
        listener: &mut impl Listener<Mark = Mark>,
    ) -> Option<String> {
        self.retire(listener);
        let aborted = *self.batches.front().filter(|batch| batch.submission <= ended.submission)?;
        let mut kernels: Vec<_> =
            self.held.iter().take(aborted.held).filter_map(|held| held.kernel_name()).collect();
        kernels.sort_unstable();
        kernels.dedup();
        let kernels = self.failure.is_none().then(|| kernels.join(", "));
        self.failure = Some(Error::Lost);
        while self.batches.front().is_some_and(|batch| batch.submission <= ended.submission) {
            self.release_oldest(listener);
        }
        // This discards the open batch, and cannot succeed.
        let _ = self.flush(listener);
        self.retire(listener);
        kernels
    }
}

impl<Mark> Drop for Stream<Mark> {
    fn drop(&mut self) {
        // What a batch holds must outlive it, and the kernel driver ends one that hangs. Even a batch
        // that has written its fence may not have left the segment yet.
        let patience = self.batches.is_empty().then_some(Duration::from_secs(1));
        if let Err(error) = self.timeline.context.wait(self.last_submission, patience) {
            tracing::debug!(%error, "a stream's last batch was not seen to end");
        }
    }
}
