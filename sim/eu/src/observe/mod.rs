//! Shows a tool what kernels do, without changing what they do.
//!
//! The simulator knows only addresses. The observer knows what lies there, and what it is called.

mod check;
mod count;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub(crate) use check::{StrayAccess, ThreadPlace};
pub(crate) use count::{COUNTER_SURFACE, instrument};
use sim_memory::Access;

static OBSERVER: OnceLock<Box<dyn Observer>> = OnceLock::new();

/// A tool that watches all simulated GPUs of the process. Calls come from any thread.
pub trait Observer: Send + Sync {
    /// Whether it wants [`Self::mistake`].
    fn checks(&self) -> bool;
    /// Whether it wants [`WalkerStats::counts`], which slows kernels down.
    fn counts(&self) -> bool;
    /// The entry of this kernel's binding table whose address tells its launches apart.
    fn label_index(&self, kernel: u64) -> Option<u8>;
    /// The addresses around this one that a kernel may use, unless it may not use this one.
    fn bounds(&self, address: u64) -> Option<Range<u64>>;
    /// Is told of an instruction's first mistake in a walker, by each host thread that meets one.
    fn mistake(&self, mistake: &Mistake);
    /// Is told of each walker, before the command that follows it runs.
    fn walked(&self, walk: &WalkerStats);
}

/// Installs the process's one observer, before any kernel has run, and tells whether it is the first.
pub fn observe(observer: Box<dyn Observer>) -> bool {
    OBSERVER.set(observer).is_ok()
}

pub(crate) fn observer() -> Option<&'static dyn Observer> {
    OBSERVER.get().map(Box::as_ref)
}

/// What tells a walker from others.
#[derive(Clone, Copy, Debug)]
pub struct WalkerId {
    /// The GPU address of its kernel.
    pub kernel: u64,
    /// The address at [`Observer::label_index`], or zero.
    pub label: u64,
}

/// What an access was aimed at.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// A GPU address.
    Address(u64),
    /// An offset in the buffer at an index of the binding table.
    Surface(u8, u32),
    /// An offset in shared local memory.
    Local(u32),
}

/// What a work-item did wrong.
#[derive(Clone, Copy, Debug)]
pub enum MistakeKind {
    /// It reached for so many bytes that it may not use.
    Access(Access, Target, u8),
    /// It did not come to a barrier at which others of its group wait.
    MissedBarrier,
}

/// A mistake, and where it was made.
#[derive(Clone, Copy, Debug)]
pub struct Mistake {
    /// The walker that made it.
    pub walker: WalkerId,
    /// What the work-item did wrong.
    pub kind: MistakeKind,
    /// The GPU address of the instruction.
    pub instruction: u64,
    /// The work-group.
    pub group: [u32; 3],
    /// The channel, counted through all threads of the group.
    pub channel: u32,
    /// The instruction served its whole thread, of which `channel` is the first.
    pub by_thread: bool,
}

/// A walker that has ended.
#[derive(Clone, Copy, Debug)]
pub struct WalkerStats {
    /// Which walker it was.
    pub walker: WalkerId,
    /// Whether the work-group with id zero was one of its own.
    pub has_first_group: bool,
    /// The channels of a thread.
    pub simd_size: u32,
    /// How long it took.
    pub time: Duration,
    /// Instructions, the enabled channels summed over them, and the bytes read and written outside
    /// local memory.
    pub counts: [u64; count::COUNTERS],
}

/// What is observed of one walker.
pub(crate) struct Observation {
    observer: &'static dyn Observer,
    walker: WalkerId,
    instruction_base: u64,
    simd_size: u32,
    began: Instant,
    has_first_group: AtomicBool,
    counts: [AtomicU64; count::COUNTERS],
}

/// What one host thread has noted of a walker.
#[derive(Default)]
pub(crate) struct Notes {
    /// The observer, if it checks.
    checker: Option<&'static dyn Observer>,
    /// Boxed, since a window points at them.
    counters: Box<[u64; count::COUNTERS]>,
    strays: Vec<StrayAccess>,
    /// How many of the strays the observer has been told of.
    reported: usize,
    missed_barrier: bool,
}

impl Observation {
    pub(crate) fn new(
        dispatch: &crate::Dispatch,
        surface_address: impl FnOnce(u8) -> Option<u64>,
    ) -> Option<Observation> {
        let observer = observer()?;
        let kernel = dispatch.instruction_base.wrapping_add(dispatch.kernel_offset.into());
        let label = observer.label_index(kernel).and_then(surface_address).unwrap_or(0);
        Some(Observation {
            observer,
            walker: WalkerId { kernel, label },
            instruction_base: dispatch.instruction_base,
            simd_size: dispatch.simd_size,
            began: Instant::now(),
            has_first_group: AtomicBool::new(false),
            counts: Default::default(),
        })
    }

    pub(crate) fn notes(&self) -> Notes {
        Notes { checker: self.observer.checks().then_some(self.observer), ..Notes::default() }
    }

    pub(crate) fn begin_group(&self, group: [u32; 3]) {
        if group == [0; 3] {
            self.has_first_group.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn collect(&self, notes: &mut Notes) {
        for (total, own) in self.counts.iter().zip(&mut *notes.counters) {
            total.fetch_add(std::mem::take(own), Ordering::Relaxed);
        }
    }

    pub(crate) fn finish(&self) {
        self.observer.walked(&WalkerStats {
            walker: self.walker,
            has_first_group: self.has_first_group.load(Ordering::Relaxed),
            simd_size: self.simd_size,
            time: self.began.elapsed(),
            counts: self.counts.each_ref().map(|count| count.load(Ordering::Relaxed)),
        });
    }
}
