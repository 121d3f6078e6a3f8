//! What a thread does while it has a queue's lock: issuing commands, and waiting for them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::profile::Stamps;
use super::stream::{Batch, Timeline};
use super::{Aftermath, Fence, State, Step, Work, ticker};
use crate::dispatch::Launch;
use crate::error::{Error, Result, require};
use crate::{Event, Platform, Queue, helpers};

/// A sleep and its wake-up take about this long, so a shorter wait spins.
const SPIN: Duration = Duration::from_micros(20);
/// The kernel wakes a thread only at the end of a batch. One that wants a fence inside a batch looks
/// at these intervals, which grow with the time that it has waited.
const SHORTEST_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(10);

/// A queue's lock. The fields drop in this order, so the aftermath comes with the lock free.
pub(super) struct Locked<'a> {
    pub(super) state: MutexGuard<'a, State>,
    pub(super) aftermath: Aftermath,
    pub(super) queue: &'a Arc<Queue>,
}

impl Queue {
    #[inline]
    pub(super) fn lock(self: &Arc<Self>) -> Locked<'_> {
        Locked { state: self.state.lock(), aftermath: Aftermath::default(), queue: self }
    }

    pub(super) fn lock_within(self: &Arc<Self>, patience: Duration) -> Option<Locked<'_>> {
        Some(Locked {
            state: self.state.try_lock_for(patience)?,
            aftermath: Aftermath::default(),
            queue: self,
        })
    }
}

impl Drop for Locked<'_> {
    #[inline]
    fn drop(&mut self) {
        // Whoever took the lock has a reference too, so this is never the last.
        if self.state.stream.is_idle() {
            self.state.keep_alive = None;
        }
    }
}

impl Locked<'_> {
    pub(super) fn unlocked<T>(&mut self, action: impl FnOnce() -> T) -> T {
        let aftermath = std::mem::take(&mut self.aftermath);
        MutexGuard::unlocked(&mut self.state, || {
            drop(aftermath);
            action()
        })
    }

    /// Does a step that uses the application's code or memory.
    fn on_host<T>(&mut self, step: impl FnOnce() -> T) -> T {
        self.unlocked(|| {
            helpers::pause_for_exit();
            step()
        })
    }

    #[inline]
    pub(super) fn flush(&mut self) -> Result<()> {
        self.state.stream.flush(&mut self.aftermath)
    }

    /// Retires what has ended, and tells whether the GPU has nothing left.
    #[inline]
    pub(super) fn is_idle(&mut self) -> bool {
        self.state.stream.retire(&mut self.aftermath);
        self.state.stream.is_idle()
    }

    /// Whether nothing holds back a new command.
    #[inline]
    pub(super) fn may_issue(&self, wait_for: &[Arc<Event>], follows_all: bool) -> bool {
        !self.state.busy
            && !self.state.backlog.holds_back(follows_all)
            && wait_for.iter().all(|event| self.is_behind(event))
    }

    /// Whether a command that is issued now runs after `event` has completed.
    #[inline]
    pub(super) fn is_behind(&self, event: &Event) -> bool {
        let is_issued_here = || {
            event.fence().is_some()
                && event.queue().is_some_and(|queue| Arc::ptr_eq(queue, self.queue))
        };
        let status = event.last_status();
        status == Event::COMPLETE || status > Event::COMPLETE && is_issued_here()
    }

    /// Issues a launch that does not print.
    #[inline]
    pub(super) fn issue_launch(
        &mut self,
        launch: &mut Launch,
        event: Option<&Arc<Event>>,
    ) -> Result<()> {
        self.keep_watch();
        let stamps = self.stamps_for(event)?;
        self.stamp(&stamps, Stamps::start)?;
        self.state.stream.launch(launch, &mut self.aftermath)?;
        self.stamp(&stamps, Stamps::end)?;
        self.complete(event, stamps);
        Ok(())
    }

    /// Issues any command. Its steps on the host are done when this returns.
    pub(super) fn issue(&mut self, work: Work, event: Option<&Arc<Event>>) -> Result<()> {
        self.state.stream.check()?;
        let stamps = self.stamps_for(event)?;
        self.state.busy = true;
        let result = self.take_steps(work, event, &stamps);
        self.state.busy = false;
        if !self.state.backlog.is_empty() {
            self.start_worker();
        }
        result.map(|()| self.complete(event, stamps))
    }

    fn take_steps(
        &mut self,
        work: Work,
        event: Option<&Arc<Event>>,
        stamps: &Option<Stamps>,
    ) -> Result<()> {
        let count = work.steps.len();
        for (index, step) in work.steps.into_iter().enumerate() {
            let (is_first, is_last) = (index == 0, index + 1 == count);
            if step.is_on_gpu() {
                self.keep_watch();
                if is_first {
                    self.stamp(stamps, Stamps::start)?;
                }
                self.take_step(step)?;
                if is_last {
                    self.stamp(stamps, Stamps::end)?;
                }
                continue;
            }
            event.into_iter().for_each(|event| self.aftermath.submitted(event));
            self.drain()?;
            let is_parent = matches!(step, Step::Family(_));
            let timed = event.filter(|_| stamps.is_some());
            let start = timed.map(|_| Platform::host_time());
            match step {
                Step::Family(root) if count == 1 => self.run_family(root, stamps)?,
                step => self.take_step(step)?,
            }
            if let (Some(event), Some(start)) = (timed, start) {
                event.update_profile(|profile| {
                    profile.start = if is_first { start } else { profile.start };
                    profile.end = Platform::host_time();
                    profile.complete = if is_parent { profile.end } else { 0 };
                });
            }
        }
        Ok(())
    }

    pub(super) fn take_step(&mut self, step: Step) -> Result<()> {
        let context = &self.queue.context;
        match step {
            Step::Launch(mut launch) => {
                let result = self.state.stream.launch(&mut launch, &mut self.aftermath);
                self.aftermath.released.extend(launch.uses.drain(..).chain([launch.entry as _]));
                return result;
            }
            Step::Replay(recording, calls) => {
                self.aftermath.released.push(recording.clone());
                return self.state.stream.replay(recording, &calls, &mut self.aftermath);
            }
            Step::Family(root) => return self.run_family(root, &None),
            Step::Transfer(transfer) => self.on_host(move || transfer.run_on_host())?,
            Step::Compare(transfer) => {
                require(self.on_host(move || transfer.changes_nothing()), Error::InvalidValue)?
            }
            Step::Print(code) => {
                let buffer = self.state.stream.printf_buffer();
                self.on_host(move || {
                    buffer.into_iter().for_each(|buffer| buffer.drain(&code, context))
                });
            }
            Step::Call(call) => self.on_host(call),
        }
        Ok(())
    }

    #[inline]
    fn stamps_for(&self, event: Option<&Arc<Event>>) -> Result<Option<Stamps>> {
        (event.is_some() && self.queue.is_profiled())
            .then(|| Stamps::new(self.queue.device))
            .transpose()
    }

    #[inline]
    pub(super) fn stamp(
        &mut self,
        stamps: &Option<Stamps>,
        which: fn(&Stamps) -> gpu_mem::GpuAddress,
    ) -> Result<()> {
        stamps.as_ref().map_or(Ok(()), |stamps| {
            self.state.stream.stamp(stamps, which(stamps), &mut self.aftermath)
        })
    }

    #[inline]
    fn complete(&mut self, event: Option<&Arc<Event>>, stamps: Option<Stamps>) {
        if let Some(event) = event {
            self.state.stream.complete(event.clone(), stamps, &mut self.aftermath);
        }
    }

    /// Makes sure that what is issued gets submitted and retired, whatever the application does next.
    #[inline]
    pub(super) fn keep_watch(&mut self) {
        if self.state.quiet_ticks.replace(0).is_none() {
            ticker::watch(Arc::downgrade(self.queue));
        }
        self.state.keep_alive.get_or_insert_with(|| self.queue.clone());
    }

    /// Keeps the caller from running too far ahead of the GPU.
    #[inline]
    pub(super) fn hold_back(&mut self) {
        if let Some(fence) = self.state.stream.backed_up() {
            self.wait_for(fence);
        }
    }

    /// Waits until all that has been issued has ended.
    #[inline]
    pub(super) fn drain(&mut self) -> Result<()> {
        if !self.state.stream.is_idle() {
            let fence = self.state.stream.fence();
            self.wait_for(fence);
        }
        self.state.stream.check()
    }

    /// Waits until `fence` has been retired, or never will be.
    #[inline]
    pub(super) fn wait_for(&mut self, fence: Fence) {
        if !self.state.stream.has_submitted(fence) {
            // A failure to submit ends the wait below, and stays on record in the stream.
            let _ = self.flush();
        }
        if self.state.stream.retire(&mut self.aftermath) < fence {
            self.sleep_until(fence);
        }
    }

    fn sleep_until(&mut self, fence: Fence) {
        let (timeline, since) = (&*self.queue.timeline, Instant::now());
        self.state.waiters += 1;
        while self.state.stream.retire(&mut self.aftermath) < fence
            && let Some(batch) = self.state.stream.batch_towards(fence)
        {
            if self.unlocked(|| sleep(timeline, fence, batch, since))
                && let Some(kernels) =
                    self.state.stream.note_end_of(batch.submission, &mut self.aftermath)
            {
                self.queue.context.report(format!(
                    "a queue is lost: the GPU faulted or hung in one of: {kernels}"
                ));
            }
        }
        self.state.waiters -= 1;
        if !self.state.stream.is_idle() && !self.state.has_worker {
            self.keep_watch();
        }
    }
}

/// Waits for `fence`, in `batch`, and tells whether the kernel has seen that batch end.
fn sleep(timeline: &Timeline, fence: Fence, batch: Batch, since: Instant) -> bool {
    while timeline.reached() < fence {
        let waited = since.elapsed();
        if waited < SPIN {
            std::hint::spin_loop();
            continue;
        }
        let nap = (fence < batch.fence).then(|| (waited / 8).clamp(SHORTEST_NAP, LONGEST_NAP));
        match timeline.gpu.wait(batch.submission, nap) {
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
