//! Submitted work, and its order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use crate::mappings::Memory;
use crate::model::EngineClass;

/// What the scheduler knows of a context.
#[derive(Debug, Default)]
pub(crate) struct Context {
    pub(crate) id: u32,
    /// Whether its batches are skipped from now on.
    pub(crate) stopped: AtomicBool,
    /// Whether it was stopped for a fault or a hang.
    guilty: AtomicBool,
    /// How often the watchdog has seen it running since it last got anywhere.
    pub(crate) stalled_checks: AtomicU32,
    /// The simulator is busy with work of its own, which is no sign of a hang.
    pub(crate) is_excused: AtomicBool,
}

impl Context {
    pub(crate) fn new(id: u32) -> Self {
        Self { id, ..Self::default() }
    }

    pub(crate) fn stop(&self) {
        self.stopped.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::SeqCst)
    }

    pub(crate) fn note_progress(&self) {
        self.stalled_checks.store(0, Ordering::Relaxed);
    }

    /// Keeps the time of `work`, such as waiting for the host's compiler, off the time limit.
    pub(crate) fn off_the_clock<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_excused.store(true, Ordering::Relaxed);
        let result = work();
        self.is_excused.store(false, Ordering::Relaxed);
        result
    }

    pub(crate) fn ban(&self) {
        self.guilty.store(true, Ordering::SeqCst);
        self.stop();
    }

    pub(crate) fn is_guilty(&self) -> bool {
        self.guilty.load(Ordering::SeqCst)
    }
}

/// One context's batches for one engine, which run in order.
#[derive(Debug, Default)]
pub(crate) struct Timeline {
    pub(crate) engine: EngineClass,
    submitted: AtomicU64,
    completed: AtomicU64,
}

impl Timeline {
    pub(crate) fn on(engine: EngineClass) -> Arc<Self> {
        Arc::new(Self { engine, ..Self::default() })
    }

    pub(crate) fn next_fence(self: &Arc<Self>) -> Fence {
        Fence { timeline: self.clone(), number: self.submitted.fetch_add(1, Ordering::SeqCst) + 1 }
    }

    /// The batches that have not finished.
    pub(crate) fn backlog(&self) -> u64 {
        let completed = self.completed.load(Ordering::SeqCst);
        self.submitted.load(Ordering::SeqCst) - completed
    }
}

/// The end of one batch.
#[derive(Clone, Debug)]
pub(crate) struct Fence {
    pub(crate) timeline: Arc<Timeline>,
    number: u64,
}

impl Fence {
    /// The end of something that has taken no time.
    pub(crate) fn signaled() -> Self {
        Self { timeline: Arc::default(), number: 0 }
    }

    pub(crate) fn is_signaled(&self) -> bool {
        self.timeline.completed.load(Ordering::SeqCst) >= self.number
    }

    pub(crate) fn signal(&self) {
        self.timeline.completed.store(self.number, Ordering::SeqCst);
    }
}

/// One submitted batch.
pub(crate) struct Request {
    pub(crate) context: Arc<Context>,
    /// The GPU address of its first command.
    pub(crate) start: u64,
    pub(crate) memory: Memory,
    /// What must have finished before it starts.
    pub(crate) after: Vec<Fence>,
    pub(crate) fence: Fence,
    /// A GPU address, and the qword to write there once it has ended well.
    pub(crate) user_fence: Option<(u64, u64)>,
}
