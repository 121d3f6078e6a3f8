//! Decides when a routine is worth compiling, and gets its host code.

mod compiler;
mod host_code;
mod settings;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use compiler::Compiler;
use host_code::HostCode;
pub(crate) use host_code::new_context;
pub use settings::{JitMode, JitSettings};
use sim_ir::{BlockId, Routine};

use crate::engine::Loaded;

/// A routine is compiled once interpreting it has taken a fair part of what compiling will. Both
/// are in interpreted operations: a fixed part, and a part for each operation of the routine.
const COMPILE_COST: (u64, u64) = (3_000_000, 1500);
/// The most compilers that run in the background at once.
const MAX_COMPILERS: usize = 2;
/// With no more cores than this, the interpreter slows the compiler by more than it gets done.
const FEW_CORES: usize = 4;
/// So there it rests for this long after so many operations, which take a tenth of that.
const REST: (Duration, u64) = (Duration::from_millis(10), 1 << 17);

#[derive(Default)]
struct Tier {
    requested: AtomicBool,
    code: OnceLock<HostCode>,
}

/// A routine's compiled forms: the best one, and one that can take over a long thread that began
/// in the interpreter.
pub(crate) struct Tiers {
    best: Tier,
    taking_over: Tier,
    threshold: u64,
    /// The operations interpreted since the last form arrived.
    work: AtomicU64,
}

impl Tiers {
    pub(crate) fn new(routine: &Routine) -> Tiers {
        let size: usize = routine.blocks.iter().map(|block| block.insts.len()).sum();
        Tiers {
            best: Tier::default(),
            taking_over: Tier::default(),
            threshold: COMPILE_COST.0 + COMPILE_COST.1 * size as u64,
            work: AtomicU64::new(0),
        }
    }

    #[inline]
    fn tier(&self, takes_over: bool) -> &Tier {
        if takes_over { &self.taking_over } else { &self.best }
    }

    #[inline]
    pub(crate) fn code_at(&self, block: BlockId, interpreted: bool) -> Option<&HostCode> {
        self.tier(interpreted).code.get().filter(|code| code.has_entry(block))
    }

    fn install(&self, takes_over: bool, code: Option<HostCode>) {
        if let Some(code) = code {
            self.work.store(0, Ordering::Relaxed);
            self.tier(takes_over).code.get_or_init(|| code);
        }
    }
}

pub(crate) struct Jit {
    mode: JitMode,
    compiler: Option<Compiler>,
    running: AtomicUsize,
    has_few_cores: bool,
    /// The operations interpreted while a compiler ran.
    work_beside_compilers: AtomicU64,
}

impl Jit {
    pub(crate) fn new(settings: JitSettings) -> Jit {
        Jit {
            mode: settings.mode,
            compiler: Compiler::new(settings),
            running: AtomicUsize::new(0),
            has_few_cores: std::thread::available_parallelism()
                .is_ok_and(|cores| cores.get() <= FEW_CORES),
            work_beside_compilers: AtomicU64::new(0),
        }
    }

    /// Gives a new routine the code that it can have before its first thread.
    pub(crate) fn start(&self, loaded: &Loaded) {
        if let Some(compiler) = &self.compiler {
            let job = compiler.job(&loaded.routine, false);
            let code =
                job.cached().or_else(|| (self.mode == JitMode::Eager).then(|| job.compile())?);
            loaded
                .tiers
                .best
                .requested
                .store(self.mode == JitMode::Eager || code.is_some(), Ordering::Relaxed);
            loaded.tiers.install(false, code);
        }
    }

    fn make_way(&self, work: u64) {
        if self.has_few_cores && self.running.load(Ordering::Relaxed) > 0 {
            let before = self.work_beside_compilers.fetch_add(work, Ordering::Relaxed);
            if before % REST.1 + work >= REST.1 {
                std::thread::sleep(REST.0);
            }
        }
    }

    /// Counts interpreted operations, and starts a compiler if they have become enough.
    pub(crate) fn note_work(self: &Arc<Jit>, loaded: &Arc<Loaded>, work: u64) {
        let tiers = &loaded.tiers;
        let takes_over = tiers.best.code.get().is_some();
        let requested = &tiers.tier(takes_over).requested;
        if self.compiler.is_none() {
            return;
        }
        let threshold = tiers.threshold * if takes_over { 4 } else { 1 };
        let so_far = tiers.work.fetch_add(work, Ordering::Relaxed);
        if so_far / 2 >= threshold {
            self.make_way(work);
        }
        if so_far < threshold
            || requested.load(Ordering::Relaxed)
            || self.running.load(Ordering::Relaxed) >= MAX_COMPILERS
            || requested.swap(true, Ordering::Relaxed)
        {
            return;
        }
        self.running.fetch_add(1, Ordering::Relaxed);
        let (jit, loaded) = (Arc::clone(self), Arc::clone(loaded));
        let spawned = std::thread::Builder::new().name("ferrule-jit".into()).spawn(move || {
            let job =
                jit.compiler.as_ref().map(|compiler| compiler.job(&loaded.routine, takes_over));
            loaded
                .tiers
                .install(takes_over, job.and_then(|job| job.cached().or_else(|| job.compile())));
            jit.running.fetch_sub(1, Ordering::Relaxed);
        });
        if let Err(error) = spawned {
            tracing::warn!(
                "cannot start a thread to compile a kernel, which stays interpreted: {error}"
            );
            self.running.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
