//! From a launch to GPU commands. All that differs between GPU families is behind [`Family`].

mod blitter;
mod dump;
mod encoder;
mod gen12lp;
mod launch;
mod local_ids;
mod own_memory;
mod printf_buffer;
mod segment;
mod xe;
mod xe_hpg;
mod xe_images;

use std::sync::Arc;

use gpu_binfmt::KernelFlags;
use gpu_cmds::gen12lp::PostSync;
use gpu_kmd::DeviceInfo;
use gpu_mem::{Allocation, GpuAddress, Residency};

use crate::Extension;
use crate::error::Result;
use crate::kernel::Region;

pub(crate) use blitter::{Blitter, Direction};
pub(crate) use dump::Dump;
pub(crate) use encoder::Encoder;
pub(crate) use launch::{Entry, Launch, Surface};
pub(crate) use own_memory::OwnMemory;
pub(crate) use printf_buffer::{PRINTF_BUFFER_SIZE, PrintfBuffer};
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
    /// Where kernels run.
    pub(crate) engine: gpu_kmd::Engine,
    /// What it has beyond the extensions of every device.
    pub(crate) extensions: &'static [Extension],
    /// The bytes at multiples of which mip levels start in a row, if that does not go by pixels.
    pub(crate) level_alignment: Option<usize>,
}

/// The space into which hardware threads spill.
#[derive(Clone)]
pub(crate) struct Scratch {
    pub(crate) allocation: Arc<Allocation>,
    /// A power of two.
    pub(crate) per_thread: u32,
    /// How many spaces of that size there are, one after the other: 1 or 2.
    pub(crate) spaces: usize,
}

/// What a kernel needs of the execution units.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Modes {
    /// Pairs of them must not run in lockstep.
    pub(crate) unfused: bool,
    pub(crate) systolic: bool,
    /// They have half as many threads, with twice the registers.
    pub(crate) large_register_file: bool,
}

impl Modes {
    /// A thread with more registers takes the room of two.
    const USUAL_REGISTERS: u32 = 128;

    fn of(kernel: &gpu_binfmt::Kernel<'_>) -> Self {
        Self {
            // A fused pair shares its systolic array, which fails where one of them is idle.
            unfused: kernel.flags.intersects(KernelFlags::NO_EU_FUSION | KernelFlags::DPAS),
            systolic: kernel.flags.contains(KernelFlags::DPAS),
            large_register_file: kernel.grf_count > Self::USUAL_REGISTERS,
        }
    }
}

/// The state of the thread dispatcher, which can change only while no walker runs.
#[derive(Default)]
pub(crate) struct FrontEnd {
    pub(crate) scratch: Option<Scratch>,
    pub(crate) modes: Modes,
}

/// What a barrier writes once all earlier work has ended and its results are visible to the host.
#[derive(Clone, Copy)]
pub(crate) enum Signal {
    Nothing,
    Value(GpuAddress, u64),
    Timestamp(GpuAddress),
}

impl Signal {
    /// The operation, the address and the value of a post-sync write.
    #[inline]
    fn as_post_sync(self) -> (PostSync, u64, u64) {
        match self {
            Self::Nothing => (PostSync::NONE, 0, 0),
            Self::Value(address, value) => (PostSync::WRITE_IMMEDIATE, address.get(), value),
            Self::Timestamp(address) => (PostSync::WRITE_TIMESTAMP, address.get(), 0),
        }
    }
}

/// A launch's binding table and sampler states, as offsets in its segment.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tables {
    surfaces: u32,
    samplers: u32,
}

/// What a walker's threads get besides the launch's payload.
#[derive(Clone, Copy)]
pub(crate) struct ThreadData<'a> {
    /// What goes directly before the payload in memory.
    prefix: &'a [u8],
    /// An equal share for each thread of a group.
    local_ids: &'a [u8],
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

    /// Runs `region`, whose threads start with `launch`'s payload and `data`.
    fn walk(
        &self,
        segment: &mut Segment,
        launch: &Launch,
        region: &Region,
        data: ThreadData<'_>,
        tables: Tables,
    );

    /// The commands of its copy engine, if it keeps buffers in local memory.
    fn copy_engine(&self) -> Option<&dyn CopyEngine> {
        None
    }
}

const SIGNAL_SIZE: usize = 512;

/// The commands of a blitter. Each method appends to a segment that has room.
pub(crate) trait CopyEngine {
    /// Copies `size` bytes, at most 256 MiB, between `local` memory and `system` memory.
    fn copy(
        &self,
        segment: &mut Segment,
        direction: Direction,
        local: GpuAddress,
        system: GpuAddress,
        size: usize,
    );

    /// Writes `value` to `address` once the copies so far have reached memory. It may change any of
    /// the [`SIGNAL_SIZE`] bytes there.
    fn signal(&self, segment: &mut Segment, address: GpuAddress, value: u64);
}

pub(crate) fn family_of(info: &DeviceInfo, code_base: GpuAddress) -> Option<Box<dyn Family>> {
    match info.chip.family {
        gpu_info::Family::Gen12Lp => Some(Box::new(gen12lp::Gen12Lp::new(info, code_base))),
        gpu_info::Family::XeHpg => Some(Box::new(xe_hpg::XeHpg::new(info, code_base))),
        _ => None,
    }
}
