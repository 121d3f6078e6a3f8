//! From a launch to GPU commands. All that differs between GPU families is behind [`Family`].

mod dump;
mod encoder;
mod gen12lp;
mod gen12lp_images;
mod launch;
mod local_ids;
mod segment;

use std::sync::Arc;

use gpu_kmd::DeviceInfo;
use gpu_mem::{Allocation, GpuAddress, Residency};

use crate::error::Result;
use crate::kernel::Region;

pub(crate) use dump::{Dump, Lister};
pub(crate) use encoder::{Encoder, PRINTF_BUFFER_SIZE, PrintfBuffer};
pub(crate) use launch::{Entry, Launch, Surface};
pub(crate) use segment::Segment;

/// Something that the GPU uses, and that must outlive that use.
pub(crate) trait Resource: Send + Sync {
    fn make_resident(&self, residency: &mut Residency) -> Result<()>;

    /// The name of the kernel that this is the code of.
    fn kernel_name(&self) -> Option<&str> {
        None
    }
}

pub(crate) type Held = Arc<dyn Resource>;

impl Resource for Allocation {
    fn make_resident(&self, residency: &mut Residency) -> Result<()> {
        Ok(residency.insert(self)?)
    }
}

/// The numbers that describe a family.
pub(crate) struct Traits {
    /// The SIMD widths of kernels, narrowest first.
    pub(crate) simd_sizes: &'static [usize],
    pub(crate) register_size: usize,
    pub(crate) max_group_threads: u32,
    pub(crate) slm_size: u32,
    pub(crate) max_cross_thread_size: u32,
    pub(crate) max_scratch_size: u32,
    /// The largest buffer that a surface state can describe.
    pub(crate) max_surface_size: usize,
    pub(crate) usual_clock_mhz: u32,
}

/// The space into which hardware threads spill.
#[derive(Clone)]
pub(crate) struct Scratch {
    pub(crate) allocation: Arc<Allocation>,
    /// A power of two.
    pub(crate) per_thread: u32,
}

/// The state of the thread dispatcher, which can change only while no walker runs.
#[derive(Default)]
pub(crate) struct FrontEnd {
    pub(crate) scratch: Option<Scratch>,
    /// Whether pairs of execution units must not run in lockstep.
    pub(crate) unfused: bool,
}

/// What a barrier writes once all earlier work has ended and its results are visible to the host.
#[derive(Clone, Copy)]
pub(crate) enum Signal {
    Nothing,
    Value(GpuAddress, u64),
    Timestamp(GpuAddress),
}

/// A launch's binding table and sampler states, as offsets in its segment.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tables {
    surfaces: u32,
    samplers: u32,
}

/// The commands of a GPU family. Each method appends to a segment that has room.
pub(crate) trait Family: Send + Sync {
    fn traits(&self) -> &Traits;

    /// Puts the pipeline into a known state in which the bases of all state are `segment`.
    fn set_up(&self, segment: &mut Segment, front_end: &FrontEnd);

    /// Forgets the code and state that the GPU has cached, since the host may have changed them.
    fn invalidate_state(&self, segment: &mut Segment);

    /// Waits for earlier walkers, and flushes what they wrote.
    fn barrier(&self, segment: &mut Segment, signal: Signal);

    /// Forgets the data in read-only caches, since an earlier walker may have changed it.
    fn invalidate_data(&self, segment: &mut Segment);

    fn tables(&self, segment: &mut Segment, launch: &Launch) -> Tables;

    /// Runs `region`, whose threads start with `launch`'s payload and their share of `local_ids`.
    fn walk(
        &self,
        segment: &mut Segment,
        launch: &Launch,
        region: &Region,
        local_ids: &[u8],
        tables: Tables,
    );

    /// Runs the commands at `address`, and comes back.
    fn call(&self, segment: &mut Segment, address: GpuAddress);

    /// Ends a batch or returns from a call, so that the next one may start right behind.
    fn end(&self, segment: &mut Segment);

    /// Decodes the batches of a new queue.
    fn lister(&self) -> Lister;
}

pub(crate) fn family_of(info: &DeviceInfo) -> Option<Box<dyn Family>> {
    match info.platform.family() {
        gpu_kmd::Family::Gen12Lp => Some(Box::new(gen12lp::Gen12Lp::new(info))),
        _ => None,
    }
}
