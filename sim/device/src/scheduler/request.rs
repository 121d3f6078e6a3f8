//! Submitted work, and its order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use sim_memory::{AddressSpace, Binding};

use crate::memory::Pages;

/// What the scheduler knows of a context.
#[derive(Debug, Default)]
pub(crate) struct Context {
    pub(crate) id: u32,
    /// Its batches are skipped from now on.
    pub(crate) stopped: AtomicBool,
    /// It was stopped for a fault or a hang.
    guilty: AtomicBool,
    /// How often the watchdog has seen it running since it last got anywhere.
    pub(super) stalled_checks: AtomicU32,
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

    pub(super) fn ban(&self) {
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
    submitted: AtomicU64,
    completed: AtomicU64,
}

impl Timeline {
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
    pub(crate) fn is_signaled(&self) -> bool {
        self.timeline.completed.load(Ordering::SeqCst) >= self.number
    }

    pub(super) fn signal(&self) {
        self.timeline.completed.store(self.number, Ordering::SeqCst);
    }
}

/// The buffers that one batch may use, each at its GPU address.
pub(crate) struct Resident {
    space: AddressSpace,
    _pages: Vec<(u64, Arc<Pages>)>,
}

impl Resident {
    /// Takes pinned pages that do not overlap.
    pub(crate) fn new(pages: Vec<(u64, Arc<Pages>)>) -> Self {
        let bindings = pages.iter().map(|(address, pages)| Binding {
            address: *address,
            size: pages.size(),
            host: pages.start(),
            writable: true,
        });
        // SAFETY: this value holds the simulator's pages. The application's were checked when they
        // were pinned, and whoever issued that ioctl vouches that they stay.
        Self { space: unsafe { AddressSpace::new(bindings.collect()) }, _pages: pages }
    }
}

impl std::ops::Deref for Resident {
    type Target = AddressSpace;

    fn deref(&self) -> &AddressSpace {
        &self.space
    }
}

/// One submitted batch.
pub(crate) struct Request {
    pub(crate) context: Arc<Context>,
    /// The GPU address of its first command.
    pub(crate) start: u64,
    pub(crate) memory: Resident,
    /// What must have finished before it starts.
    pub(crate) after: Vec<Fence>,
    pub(crate) fence: Fence,
}
