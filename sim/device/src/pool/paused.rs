//! Lets work-groups that wait for each other all run, on fewer host threads than groups.
//!
//! A host thread runs one group to its end. Only when that takes long, in a kernel that may wait,
//! does it begin further groups beside it and give them turns. Those belong to no host thread.

use std::collections::{BTreeSet, VecDeque};
use std::iter;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sim_eu::{Progress, Worker};

use super::{Groups, Job, WalkError};

/// The number of groups beside one that polls doubles after each such time in which none has ended.
const POLLING_PATIENCE: Duration = Duration::from_millis(1);
/// The patience with a group that is more likely at work, but may wait in a way that is not recognised.
const BUSY_PATIENCE: Duration = Duration::from_millis(500);
/// Such a group runs this many times as long as all those beside it, so that it ends in good time.
const BUSY_SHARE: u32 = 7;

/// The groups of a walker that run beside those of the host threads.
pub(super) struct PausedGroups {
    /// How many groups the hardware's threads can hold.
    hardware_slots: u32,
    compute_units: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The paused groups that wait for a turn.
    queue: VecDeque<Worker>,
    /// Workers whose groups have ended.
    idle: Vec<Worker>,
    /// The slots of the host threads that have no more use for them, and those that are still free.
    retired: BTreeSet<u32>,
    vacant: Vec<u32>,
    /// The first slot that has never been used.
    next_slot: u32,
    /// How many slots there are, once it has been asked.
    slots: Option<u32>,
}

impl PausedGroups {
    /// The first `workers` slots are the host threads' own.
    pub(super) fn new(workers: u32, hardware_slots: u32, compute_units: u32) -> Self {
        let state = Mutex::new(State { next_slot: workers, ..State::default() });
        Self { hardware_slots, compute_units, state }
    }

    fn pop(&self) -> Option<Worker> {
        self.state.lock().queue.pop_front()
    }

    fn put_back(&self, worker: Worker, progress: Progress) {
        let mut state = self.state.lock();
        match progress {
            Progress::Finished => state.idle.push(worker),
            Progress::Busy | Progress::Polling => state.queue.push_back(worker),
        }
    }
}

impl Job {
    /// Runs the group that has paused in `worker` to its end, and other groups meanwhile.
    pub(super) fn finish_group(
        &self,
        worker: &mut Worker,
        mut progress: Progress,
        taken: &mut Groups<'_>,
    ) -> Result<(), WalkError> {
        let (mut stalled_since, mut next_round) = (Instant::now(), Instant::now());
        let mut newcomers = 1_u32;
        while progress != Progress::Finished {
            let (now, polls) = (Instant::now(), progress == Progress::Polling);
            if polls || now >= next_round {
                if self.give_turns()? {
                    (stalled_since, newcomers) = (now, 1);
                }
                next_round = now + now.elapsed() * (1 + BUSY_SHARE);
                if now - stalled_since >= if polls { POLLING_PATIENCE } else { BUSY_PATIENCE } {
                    self.begin_more(newcomers, taken)?;
                    (stalled_since, newcomers) = (Instant::now(), newcomers.saturating_mul(2));
                }
            }
            if polls {
                // The group that it waits for may be on a host thread that has no core.
                std::thread::yield_now();
            }
            progress = self.advance(worker, &mut iter::empty())?;
        }
        Ok(())
    }

    /// Gives up the slot of a host thread that has no groups left, and ends those that are paused.
    pub(super) fn retire(&self, worker: &Worker) -> Result<(), WalkError> {
        if !self.launch.with_dependent(|_, launch| launch.may_wait()) {
            return Ok(());
        }
        let mut state = self.paused.state.lock();
        // A helper can come to a job twice.
        if state.retired.insert(worker.slot()) {
            state.vacant.push(worker.slot());
        }
        drop(state);
        while let Some(mut paused) = self.paused.pop() {
            self.finish_group(&mut paused, Progress::Busy, &mut iter::empty())?;
            self.paused.put_back(paused, Progress::Finished);
        }
        Ok(())
    }

    /// Gives each paused group a turn, and tells whether one has ended.
    fn give_turns(&self) -> Result<bool, WalkError> {
        let (count, mut has_ended) = (self.paused.state.lock().queue.len(), false);
        for mut worker in iter::from_fn(|| self.paused.pop()).take(count) {
            let progress = self.advance(&mut worker, &mut iter::empty())?;
            has_ended |= progress == Progress::Finished;
            self.paused.put_back(worker, progress);
        }
        Ok(has_ended)
    }

    /// Begins up to `count` groups, first of those that this host thread has taken.
    fn begin_more(&self, count: u32, taken: &mut Groups<'_>) -> Result<(), WalkError> {
        for _ in 0..count {
            if taken.size_hint().1 == Some(0) && self.is_all_taken() {
                break;
            }
            let Some(mut worker) = self.spare_worker() else { break };
            let group = taken.next().or_else(|| self.grid.groups(self.take(1)?).next());
            let progress = self.advance(&mut worker, &mut group.into_iter())?;
            self.paused.put_back(worker, progress);
        }
        Ok(())
    }

    /// Applications count on a group for each compute unit. Large ones do not all fit on the
    /// hardware's threads, so they can have that only if they need none of those threads' memory.
    fn spare_worker(&self) -> Option<Worker> {
        let PausedGroups { hardware_slots, compute_units, state } = &self.paused;
        let mut state = state.lock();
        if let Some(worker) = state.idle.pop().or_else(|| state.vacant.pop().map(Worker::new)) {
            return Some(worker);
        }
        let slots = *state.slots.get_or_insert_with(|| {
            match self.launch.with_dependent(|_, launch| launch.has_thread_memory()) {
                true => *hardware_slots,
                false => *hardware_slots.max(compute_units),
            }
        });
        let slot = Some(state.next_slot).filter(|slot| *slot < slots)?;
        if slot == *hardware_slots {
            tracing::warn!(
                "hardware runs at most {slot} of this launch's work-groups at once, \
                 and would hang if they wait for more"
            );
        }
        state.next_slot += 1;
        drop(state);
        Some(Worker::new(slot))
    }
}
