//! A kernel's code made ready to run, and the state of one run of it.

use std::sync::Arc;

use gpu_binfmt::{ImplicitBuffer, ImplicitValue, KernelFlags, Pointer, Slot};
use gpu_compiler::Variant;
use gpu_mem::{Allocation, GpuAddress, Memory, Residency};

use super::segment::Room;
use super::{Held, Modes, Resource, local_ids};
use crate::device_queue::Bequest;
use crate::error::{Error, Result, require};
use crate::image::ImageSurface;
use crate::kernel::{Grid, GroupRules, sampler_table, slack};
use crate::{Device, KernelCode, NdRange, SamplerDesc};

/// More than any family's commands and descriptors for one walker, and the barriers around it.
const WALKER_OVERHEAD: usize = 1024;
const BARRIER_FOOTPRINT: usize = 64;
/// A surface state and its entry in the binding table.
const SURFACE_FOOTPRINT: usize = 64 + 4;
/// A sampler state, and its share of the border colour and of padding.
const SAMPLER_FOOTPRINT: usize = 128;

/// What an entry of the binding table leads to.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Surface {
    #[default]
    Null,
    Buffer {
        address: GpuAddress,
        size: usize,
        /// The bytes after those that are in the surface too.
        slack: usize,
    },
    Image(ImageSurface),
}

/// A kernel's code, checked against the device that is to run it.
pub(crate) struct Entry {
    pub(crate) code: Arc<KernelCode>,
    pub(crate) device: &'static Device,
    pub(crate) rules: GroupRules,
    /// Whether it reaches every buffer by address, whatever surfaces it has.
    pub(crate) is_stateless: bool,
    pub(crate) max_surface_size: usize,
    /// For each argument, the slack of a buffer that other data follows.
    pub(crate) slack_before_neighbours: Box<[usize]>,
    pub(super) per_thread_size: usize,
    pub(super) modes: Modes,
    /// Whether it needs any memory that belongs to the queue.
    pub(super) borrows_memory: bool,
    pub(super) takes_wide_range: bool,
}

impl Entry {
    pub(crate) fn new(code: Arc<KernelCode>, device: &'static Device) -> Result<Arc<Self>> {
        let (kernel, traits) = (code.info(), device.family().traits());
        if let Some(problem) = unsupported(kernel, device) {
            tracing::error!(kernel = %kernel.name, "the kernel cannot be launched: {problem}");
            return Err(Error::InvalidOperation);
        }
        let fits = kernel.scratch_size.iter().all(|size| *size <= traits.max_scratch_size)
            && kernel.payload.cross_thread_size <= traits.max_cross_thread_size;
        if !fits {
            tracing::error!(kernel = %kernel.name, "the kernel's private memory or arguments are too large");
            return Err(Error::OutOfResources);
        }
        Ok(Arc::new(Self {
            device,
            rules: GroupRules {
                required: kernel.required_work_group_size,
                max_items: Self::max_group_size(kernel, device),
                simd: kernel.simd_size,
                non_uniform: code.allows_non_uniform_groups(),
                groups_to_fill: 2 * device.info().topology.subslices.max(1),
            },
            is_stateless: kernel.flags.contains(KernelFlags::LARGE_BUFFERS),
            max_surface_size: traits.max_surface_size,
            slack_before_neighbours: kernel.args.iter().map(slack::before_neighbours).collect(),
            per_thread_size: local_ids::size_per_thread(kernel, traits.register_size),
            modes: Modes::of(kernel),
            borrows_memory: kernel.scratch_size != [0; 2]
                || kernel.flags.intersects(KernelFlags::PRINTF | KernelFlags::IMPLICIT_ARGS_PREFIX)
                || kernel.private_size > 0
                || kernel.payload.buffer(ImplicitBuffer::ImplicitArgs).is_some(),
            takes_wide_range: code.variant() == Variant::WideRange,
            code,
        }))
    }

    pub(crate) fn max_group_size(kernel: &gpu_binfmt::Kernel<'_>, device: &Device) -> u32 {
        let limits = device.limits();
        let threads = limits.max_sub_groups >> u32::from(Modes::of(kernel).large_register_file);
        (threads.max(1) * kernel.simd_size).min(limits.max_work_group_size as u32)
    }

    pub(crate) fn kernel(&self) -> &gpu_binfmt::Kernel<'_> {
        self.code.info()
    }

    /// Where its threads start, from the instruction base.
    #[inline]
    pub(super) fn offset(&self) -> u32 {
        self.code.entry().get() as u32
    }

    pub(crate) fn prints(&self) -> bool {
        self.kernel().flags.contains(KernelFlags::PRINTF)
    }
}

fn unsupported(kernel: &gpu_binfmt::Kernel<'_>, device: &Device) -> Option<&'static str> {
    use ImplicitBuffer::{Constants, Globals, ImplicitArgs, Printf, Private, SystemThread};
    let buffers = &kernel.payload.buffers;
    let simd_sizes = device.limits().sub_group_sizes;
    if kernel.flags.intersects(KernelFlags::INVALID | KernelFlags::UNKNOWN_PAYLOAD) {
        Some("its compiler rejected it, or it expects an argument that this driver does not know")
    } else if buffers.iter().any(|(buffer, _)| {
        ![Private, Printf, Constants, Globals, ImplicitArgs, SystemThread].contains(buffer)
    }) {
        Some("it needs an implicit buffer that this driver does not provide")
    } else if kernel.is_bindless() {
        Some("it was compiled for bindless addressing")
    } else if kernel.simd_size != 1 && !simd_sizes.contains(&(kernel.simd_size as usize)) {
        Some("the device does not have its SIMD width")
    } else if local_ids::size_per_thread(kernel, 1) > 3 * 2 * 32 || kernel.binding_table_size > 256
    {
        Some("its payload is larger than the device allows")
    } else {
        None
    }
}

impl Resource for Entry {
    fn make_resident(&self, residency: &mut Residency) -> Result<()> {
        self.code.allocations().try_for_each(|allocation| Ok(residency.insert(allocation)?))
    }

    fn kernel_name(&self) -> Option<&str> {
        Some(&self.kernel().name)
    }
}

/// One run of a kernel. A kernel object keeps one and patches it, so that a launch allocates nothing.
#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) entry: Arc<Entry>,
    /// The cross-thread payload.
    pub(crate) payload: Vec<u8>,
    pub(crate) surfaces: Vec<Surface>,
    pub(crate) samplers: Vec<SamplerDesc>,
    pub(crate) slm_size: u32,
    /// The memory that the arguments point to.
    pub(crate) uses: Vec<Held>,
    /// The lock words of its pipes. Code from release 22.43 of the compiler leaves a pipe locked once
    /// it has found it full or empty, so they are cleared before it runs.
    pub(crate) pipe_locks: Vec<GpuAddress>,
    /// Is there if it enqueues on the device.
    pub(crate) bequest: Option<Arc<Bequest>>,
    pub(crate) grid: Grid,
    range: Option<NdRange>,
    /// Where the global offset and size are, for code that takes a wide range.
    pub(super) range_table: Option<GpuAddress>,
    /// The per-thread payloads of a whole group.
    pub(super) local_ids: Arc<Vec<u8>>,
}

impl Launch {
    pub(crate) fn new(entry: Arc<Entry>) -> Self {
        let kernel = entry.kernel();
        let mut launch = Self {
            payload: vec![0; kernel.payload.cross_thread_size as usize],
            surfaces: vec![Surface::Null; kernel.binding_table_size as usize],
            samplers: sampler_table(kernel),
            slm_size: kernel.slm_size,
            uses: Vec::new(),
            pipe_locks: Vec::new(),
            bequest: None,
            grid: Grid::default(),
            range: None,
            range_table: None,
            local_ids: Arc::default(),
            entry: entry.clone(),
        };
        for (buffer, allocation) in [
            (ImplicitBuffer::Globals, entry.code.globals()),
            (ImplicitBuffer::Constants, entry.code.constants()),
        ] {
            if let (Some(pointer), Some(allocation)) = (kernel.payload.buffer(buffer), allocation) {
                // The check knows of no other bounds for these than those of the surface.
                let slack = if crate::observe::is_checking() { 0 } else { Memory::SLACK };
                launch.point(pointer, allocation.address(), (allocation.size(), slack), 0);
            }
        }
        launch
    }

    #[inline]
    pub(crate) fn set_range(&mut self, range: &NdRange) -> Result<()> {
        if self.range.as_ref() == Some(range) {
            return Ok(());
        }
        let grid = range.divide(&self.entry.rules)?;
        if grid.local != self.grid.local {
            let table = Arc::make_mut(&mut self.local_ids);
            local_ids::generate(table, self.entry.kernel(), self.entry.per_thread_size, grid.local);
        }
        (self.grid, self.range) = (grid, Some(*range));
        self.write_values(grid.local);
        Ok(())
    }

    /// What the kernel is given as its global offset.
    pub(super) fn offset_for_kernel(&self) -> [u32; 3] {
        let table = self.range_table.map(GpuAddress::canonical);
        table.map_or(self.grid.offset, |table| [table, table >> 32, 0]).map(|part| part as u32)
    }

    /// Fills in the numbers that the kernel expects, for the groups of size `local`.
    pub(super) fn write_values(&mut self, local: [u32; 3]) {
        let (entry, grid, offset) = (&self.entry, &self.grid, self.offset_for_kernel());
        let along =
            |sizes: [u32; 3], axis: u8| sizes.get(usize::from(axis)).copied().unwrap_or(0).into();
        for &(value, slot) in &entry.kernel().payload.values {
            let value = match value {
                ImplicitValue::GlobalOffset(axis) => along(offset, axis),
                ImplicitValue::GlobalSize(axis) => along(grid.global.map(|size| size as u32), axis),
                ImplicitValue::LocalSize(axis) => along(local, axis),
                ImplicitValue::EnqueuedLocalSize(axis) => along(grid.local, axis),
                ImplicitValue::GroupCount(axis) => along(grid.groups(), axis),
                ImplicitValue::WorkDimensions => grid.dimensions.into(),
                ImplicitValue::MaxWorkGroupSize => entry.rules.max_items.into(),
                ImplicitValue::SimdSize | ImplicitValue::PreferredWorkGroupMultiple => {
                    entry.rules.simd.into()
                }
                ImplicitValue::PrivateMemorySize => self.private_size() as u64,
                ImplicitValue::ParentEvent => u64::MAX,
                _ => 0,
            };
            slot.write(&mut self.payload, value);
        }
    }

    /// Whether it must run as a [`Family`](crate::device_queue::Family).
    #[inline]
    pub(crate) fn enqueues(&self) -> bool {
        self.bequest.is_some()
    }

    /// The private memory of all the device's threads.
    pub(super) fn private_size(&self) -> usize {
        self.entry.kernel().private_size as usize
            * self.entry.device.info().topology.scratch_slots() as usize
    }

    pub(crate) fn set_slm_size(&mut self, size: u64) -> Result<()> {
        require(size <= self.entry.device.limits().local_mem_size, Error::OutOfResources)?;
        self.slm_size = size as u32;
        Ok(())
    }

    pub(super) fn point_at(&mut self, pointer: &Pointer, allocation: &Allocation) {
        self.point(pointer, allocation.address(), (allocation.size(), 0), 0);
    }

    /// Aims `pointer` at `offset` in the `size` bytes from `base`, which `slack` more follow.
    #[inline]
    pub(crate) fn point(
        &mut self,
        pointer: &Pointer,
        base: GpuAddress,
        (size, slack): (usize, usize),
        offset: usize,
    ) {
        let address = base + offset as u64;
        // A kernel that adds an offset itself can also reach the bytes before its pointer.
        let lead =
            if pointer.buffer_offset.is_some() { offset + base.get() as usize % 4 } else { 0 };
        self.write(pointer.address, address.canonical());
        self.write(pointer.buffer_offset, lead as u64);
        self.write(pointer.buffer_size, (size - offset) as u64);
        let surface = Surface::Buffer {
            address: address + (lead as u64).wrapping_neg(),
            size: size - offset + lead,
            slack,
        };
        self.set_surface(pointer.surface, surface);
    }

    #[inline]
    pub(crate) fn set_surface(&mut self, place: Option<gpu_binfmt::Surface>, surface: Surface) {
        if let Some(gpu_binfmt::Surface::Table(index)) = place
            && let Some(entry) = self.surfaces.get_mut(usize::from(index))
        {
            *entry = surface;
        }
    }

    #[inline]
    pub(crate) fn write(&mut self, slot: Option<Slot>, value: u64) {
        if let Some(slot) = slot {
            slot.write(&mut self.payload, value);
        }
    }

    /// At least what it takes of a segment.
    #[inline]
    pub(super) fn room(&self) -> Room {
        // Called functions may get a second copy of the local ids.
        let walker = WALKER_OVERHEAD + self.payload.len() + 2 * self.local_ids.len();
        Room {
            // With padding, and the states of two scratch spaces.
            surfaces: (self.surfaces.len() + 3) * SURFACE_FOOTPRINT,
            commands_and_data: WALKER_OVERHEAD
                + self.samplers.len() * SAMPLER_FOOTPRINT
                + self.pipe_locks.len() * BARRIER_FOOTPRINT
                + walker * self.grid.max_regions(),
        }
    }
}
