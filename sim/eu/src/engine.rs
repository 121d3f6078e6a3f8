//! The routines that a device has seen.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use sim_ir::{Block, BlockId, End, Op, Routine, Space, Stop, state};
use sim_memory::{Access, AddressSpace, Fault};

use crate::jit::{Jit, JitSettings, Tiers};
use crate::lower::{self, Code, Start};
use crate::thread::Status;
use crate::{Dispatch, Launch, observe};

/// The bytes of machine code, about 1/30 of its lowered size, at which all routines are forgotten.
const KEPT_CODE_LIMIT: usize = 8 << 20;
/// What a routine counts for at least, as its compiled form takes whole pages.
const SMALLEST_ROUTINE: usize = 1024;

/// A routine in all its forms.
pub(crate) struct Loaded {
    pub(crate) routine: Routine,
    pub(crate) tiers: Tiers,
    /// For each block that ends a thread's turn, its status then and where it will go on.
    pub(crate) outcomes: Vec<Option<(Status, BlockId)>>,
    /// Whether it, or what it calls, may have a loop that waits for another thread.
    pub(crate) may_wait: bool,
    /// The machine code that it was lowered from, by instruction pointer.
    source: Vec<(u32, Vec<u8>)>,
}

impl Loaded {
    /// The GPU addresses and sizes of its machine code.
    pub(crate) fn extents(&self, base: u64) -> impl Iterator<Item = (u64, usize)> {
        self.source.iter().map(move |(ip, bytes)| (base.wrapping_add((*ip).into()), bytes.len()))
    }

    /// Whether it, or what it calls, may use memory that belongs to its hardware thread.
    pub(crate) fn has_thread_memory(&self) -> bool {
        let position = state::STATUS..state::STATUS + 4;
        let finds_it = |op: &Op| match op {
            Op::Read { region, .. } => position.contains(&region.offset),
            Op::Store(access, _) => matches!(access.space, Space::Scratch | Space::General),
            _ => false,
        };
        let uses_it = |block: &Block| calls(block) || block.insts.iter().any(|i| finds_it(&i.op));
        self.routine.blocks.iter().any(uses_it)
    }

    /// A driver may put another kernel at the same address at any time.
    fn is_current(&self, code: &Code<'_>) -> bool {
        !self.source.is_empty()
            && self
                .source
                .iter()
                .all(|(ip, bytes)| read(code, *ip, bytes.len()).as_ref() == Some(bytes))
    }
}

fn calls(block: &Block) -> bool {
    matches!(block.end, End::Stop(Stop::Call { .. }))
}

fn outcome(block: &Block) -> Option<(Status, BlockId)> {
    match block.end {
        End::Stop(Stop::Finish) => Some((Status::Finished, 0)),
        End::Stop(Stop::Barrier(resume)) => Some((Status::AtBarrier, resume)),
        End::Loop { target, .. } => Some((Status::Running, target)),
        _ => None,
    }
}

fn read(code: &Code<'_>, ip: u32, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    code.memory.read(code.base.wrapping_add(ip.into()), &mut bytes).ok().map(|()| bytes)
}

#[derive(Default)]
struct Routines {
    by_start: HashMap<(u64, Start), Arc<Loaded>>,
    code_size: usize,
}

/// The kernels that a device has seen, in lowered and compiled form.
pub struct Engine {
    routines: Mutex<Routines>,
    loading: Mutex<()>,
    pub(crate) jit: Arc<Jit>,
}

impl Default for Engine {
    fn default() -> Engine {
        Engine::new(JitSettings::from_environment())
    }
}

impl Engine {
    /// An engine that has seen no kernel.
    pub fn new(settings: JitSettings) -> Engine {
        Engine {
            routines: Mutex::default(),
            loading: Mutex::default(),
            jit: Arc::new(Jit::new(settings)),
        }
    }

    /// Prepares one walker. Setting `cancel` stops its threads with [`Fault::Cancelled`].
    pub fn launch<'a>(
        &'a self,
        dispatch: &'a Dispatch,
        memory: &'a AddressSpace,
        cancel: &'a AtomicBool,
    ) -> Result<Launch<'a>, Fault> {
        memory.translate(
            dispatch.instruction_base.wrapping_add(dispatch.kernel_offset.into()),
            8,
            Access::Read,
        )?;
        Launch::new(self, dispatch, memory, cancel)
    }

    pub(crate) fn load(&self, code: &Code<'_>, start: Start) -> Arc<Loaded> {
        let key = (code.base, start);
        let find = || {
            let known = self.routines.lock().by_start.get(&key).cloned();
            known.filter(|loaded| loaded.is_current(code))
        };
        if let Some(loaded) = find() {
            return loaded;
        }
        // All workers come to a new function at once, and should share one compilation of it.
        let _only_one = self.loading.lock();
        if let Some(loaded) = find() {
            return loaded;
        }
        let (mut routine, extents) = lower::lower(code, start);
        if observe::observer().is_some_and(|observer| observer.counts()) {
            observe::instrument(&mut routine);
        }
        let source = extents
            .into_iter()
            .map(|extent| Some((extent.start, read(code, extent.start, extent.len())?)));
        let source: Vec<_> = source.collect::<Option<_>>().unwrap_or_default();
        let size: usize = source.iter().map(|(_, bytes)| bytes.len()).sum();
        let outcomes = routine.blocks.iter().map(outcome).collect();
        let spins = |block: &Block| matches!(block.end, End::Loop { spins: true, .. });
        let may_wait = routine.blocks.iter().any(|block| spins(block) || calls(block));
        let tiers = Tiers::new(&routine);
        let loaded = Arc::new(Loaded { tiers, outcomes, may_wait, routine, source });
        self.jit.start(&loaded);

        let mut routines = self.routines.lock();
        if routines.code_size > KEPT_CODE_LIMIT {
            *routines = Routines::default();
        }
        routines.code_size += size.max(SMALLEST_ROUTINE);
        routines.by_start.insert(key, Arc::clone(&loaded));
        loaded
    }
}
