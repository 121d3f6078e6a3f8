//! Connects a tool's table of C functions to the execution units.

use std::ops::Range;

use gpu_sim_abi::observer::{self as abi, NO_LABEL, Space, VERSION};
use sim_eu::{Mistake, MistakeKind, Observer, Target, WalkerId, WalkerStats};
use sim_memory::Access;

struct Tool(abi::Observer);

#[unsafe(no_mangle)]
unsafe extern "C" fn gpu_shim_observe(version: u32, observer: *const abi::Observer) -> bool {
    // SAFETY: a caller of this version passes this version's table.
    version == VERSION && sim_eu::observe(Box::new(Tool(unsafe { *observer })))
}

fn walker(WalkerId { kernel, label }: WalkerId) -> abi::Walker {
    abi::Walker { kernel, label }
}

impl Observer for Tool {
    fn checks(&self) -> bool {
        self.0.checks
    }

    fn counts(&self) -> bool {
        self.0.counts
    }

    fn label_index(&self, kernel: u64) -> Option<u8> {
        Some((self.0.label_index)(kernel)).filter(|&index| index != NO_LABEL)
    }

    fn bounds(&self, address: u64) -> Option<Range<u64>> {
        let mut bounds = [0; 2];
        (self.0.bounds)(address, &mut bounds).then(|| bounds[0]..bounds[1])
    }

    fn mistake(&self, mistake: &Mistake) {
        let (deed, target, size) = match mistake.kind {
            MistakeKind::Access(Access::Read, target, size) => (abi::Deed::Read, target, size),
            MistakeKind::Access(Access::Write, target, size) => (abi::Deed::Write, target, size),
            MistakeKind::MissedBarrier => (abi::Deed::MissedBarrier, Target::Address(0), 0),
        };
        let (space, surface, address) = match target {
            Target::Address(address) => (Space::Flat, 0, address),
            Target::Surface(index, offset) => (Space::Surface, index, offset.into()),
            Target::Local(offset) => (Space::Local, 0, offset.into()),
        };
        (self.0.mistake)(&abi::Mistake {
            walker: walker(mistake.walker),
            deed,
            space,
            surface,
            size,
            address,
            instruction: mistake.instruction,
            group: mistake.group,
            channel: mistake.channel,
            by_thread: mistake.by_thread,
        });
    }

    fn walked(&self, walk: &WalkerStats) {
        let [instructions, channels, bytes_read, bytes_written] = walk.counts;
        (self.0.walked)(&abi::Walk {
            walker: walker(walk.walker),
            has_first_group: walk.has_first_group,
            simd_size: walk.simd_size,
            nanoseconds: walk.time.as_nanos() as u64,
            instructions,
            channels,
            bytes_read,
            bytes_written,
        });
    }
}
