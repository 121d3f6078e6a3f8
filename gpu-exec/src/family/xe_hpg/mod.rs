//! The commands of Xe-HPG, on a compute engine.

mod blitter;

use gpu_binfmt::Kernel;
use gpu_cmds::xe_hpg::{
    ALIGN_128_BYTES, BindingTablePoolAlloc, CfeState, ComputeWalker, ForceNonCoherent,
    GroupsPerDispatch, L1Policy, MOCS_CACHED, PipeControl, Pipeline, PipelineSelect, PreferredSlm,
    SimdSize, SlmSize, StateBaseAddress, StateComputeMode, SurfaceFormat, SurfaceState,
    SurfaceType, WalkOrder,
};
use gpu_info::{Family, Quirks};
use gpu_kmd::{DeviceInfo, PAGE_SIZE};
use gpu_mem::GpuAddress;
use zerocopy::IntoBytes;

use super::common::{self, SURFACE_STATE, stall};
use super::{Commands, CopyEngine, FrontEnd, Scratch, Signal, Tables, Walk};
use crate::sampler::Sampler;
use crate::segment::Segment;
use crate::surface::Surface;

const REGISTER: usize = Family::XeHpg.register_size() as usize;

/// Kernels and their payloads start at multiples of this.
const ALIGNMENT: usize = 64;
const MAX_GROUP_ITEMS: u32 = 1024;

pub(super) struct XeHpg {
    code_base: GpuAddress,
    max_threads: u32,
    group_threads: u32,
    scratch_slots: u32,
    is_untuned: bool,
    repeats_bases: bool,
}

impl XeHpg {
    pub(super) fn new(info: &DeviceInfo, code_base: GpuAddress, group_threads: u32) -> Self {
        let topology = info.topology;
        let quirks = info.chip.quirks(info.revision);
        Self {
            code_base,
            max_threads: topology.threads(),
            scratch_slots: topology.scratch_slots(),
            group_threads,
            is_untuned: quirks.contains(Quirks::UNTUNED_DISPATCH),
            repeats_bases: quirks.contains(Quirks::REPEATED_BASES),
        }
    }

    /// Writes a surface state for each space, and returns the index of the first.
    fn scratch_surfaces(&self, segment: &mut Segment, scratch: &Scratch) -> u32 {
        let first = segment.take_surfaces(scratch.spaces * SURFACE_STATE);
        let size = u64::from(scratch.per_thread) * u64::from(self.scratch_slots);
        for space in 0..scratch.spaces {
            let address = scratch.allocation.address() + space as u64 * size;
            let state = SurfaceState {
                surface_type: SurfaceType::SCRATCH,
                pitch_minus_1: scratch.per_thread - 1,
                ..finish(SurfaceState::raw_buffer(address.canonical(), size, MOCS_CACHED))
            };
            let state = state.with_buffer_elements(self.scratch_slots.into());
            segment.write(first + space * SURFACE_STATE, state.encode().as_bytes());
        }
        (first / SURFACE_STATE) as u32
    }

    /// Leaves room in a subslice for the local memory of as many groups as its threads can run.
    fn preferred_slm(&self, size: SlmSize, threads: u32) -> PreferredSlm {
        let groups = self.group_threads / threads;
        match self.is_untuned {
            true => PreferredSlm::KIB_128,
            false => PreferredSlm::holding(size.bytes().unwrap_or(0) * groups),
        }
    }
}

/// A flush of the L1 caches takes both of its bits.
fn flush() -> PipeControl {
    PipeControl { hdc_pipeline_flush: true, untyped_cache_flush: true, dc_flush: true, ..stall() }
}

#[inline]
fn finish(state: SurfaceState) -> SurfaceState {
    let l1_policy =
        if state.format == SurfaceFormat::RAW { L1Policy::WRITE_BACK } else { state.l1_policy };
    SurfaceState { mocs: MOCS_CACHED, horizontal_alignment: ALIGN_128_BYTES, l1_policy, ..state }
}

/// An order in which the walker generates the ids that `kernel` expects, if there is one.
#[inline]
fn generated_order(kernel: &Kernel<'_>, local: [u32; 3]) -> Option<WalkOrder> {
    let entry = kernel.skip_per_thread_load_offset as usize;
    if entry == 0
        || !entry.is_multiple_of(ALIGNMENT)
        || kernel.simd_size == 1
        || local.iter().product::<u32>() > MAX_GROUP_ITEMS
    {
        return None;
    }
    let order = kernel.walk_order.unwrap_or([0, 1, 2]);
    // Only the slowest axis may have any size.
    let suits = order[..2].iter().all(|axis| local[usize::from(*axis).min(2)].is_power_of_two());
    WalkOrder::of_axes(order).filter(|_| suits)
}

impl Commands for XeHpg {
    fn set_up(&self, segment: &mut Segment, front_end: &FrontEnd) {
        let modes = front_end.modes;
        // Wa_14015808183: the data port is flushed before any state that is not pipelined.
        segment.command(PipeControl { texture_cache_invalidate: true, ..flush() }.encode());
        let select = PipelineSelect {
            pipeline: Pipeline::GPGPU,
            systolic_mode: modes.systolic,
            mask: 3 | common::SYSTOLIC_MASK,
            ..Default::default()
        };
        segment.command(select.encode());
        let mode = StateComputeMode {
            force_non_coherent: ForceNonCoherent::GPU,
            large_register_file: modes.large_register_file,
            mask: 0x8018,
            ..Default::default()
        };
        segment.command(mode.encode());
        // Threads load their payload from the general state heap.
        let address = segment.address();
        let bases = StateBaseAddress {
            stateless_l1_policy: L1Policy::WRITE_BACK,
            ..common::bases(address, address.get(), self.code_base, MOCS_CACHED)
        };
        for _ in 0..=u8::from(self.repeats_bases) {
            segment.command(bases.encode());
        }
        let pages = (Segment::SIZE as u64 / PAGE_SIZE) as u32;
        segment.command(
            BindingTablePoolAlloc { mocs: MOCS_CACHED, enable: false, base: address.get(), pages }
                .encode(),
        );
        self.invalidate_state(segment);
        let front_end = CfeState {
            scratch_surface: front_end
                .scratch
                .as_ref()
                .map_or(0, |scratch| self.scratch_surfaces(segment, scratch)),
            disable_eu_fusion: modes.unfused,
            disable_over_dispatch: !self.is_untuned,
            over_dispatch_control: 2,
            max_threads: self.max_threads,
            ..CfeState::default()
        };
        segment.command(front_end.encode());
        segment.command(common::preempt_between_groups().encode());
    }

    fn invalidate_state(&self, segment: &mut Segment) {
        segment.command(common::invalidate_state().encode());
    }

    fn barrier(&self, segment: &mut Segment, signal: Signal) {
        let (post_sync, address, immediate) = signal.as_post_sync();
        segment.command(PipeControl { post_sync, address, immediate, ..flush() }.encode());
    }

    fn invalidate_data(&self, segment: &mut Segment) {
        segment.command(common::invalidate_data().encode());
    }

    fn tables(&self, segment: &mut Segment, surfaces: &[Surface], samplers: &[Sampler]) -> Tables {
        common::tables(segment, surfaces, samplers, finish)
    }

    fn walk(&self, segment: &mut Segment, walk: &Walk<'_>) {
        let Walk { kernel, region, tables, .. } = walk;
        let (threads, execution_mask) = common::threads_of(region, kernel.simd_size);
        let channels = kernel.payload.local_ids.channels;
        let order = if channels == 0 { None } else { generated_order(kernel, region.local) };
        let local_ids = if channels == 0 || order.is_some() { &[] } else { walk.local_ids };
        let inline_size = if kernel.payload.inline_size == 0 { 0 } else { REGISTER };
        let (inline, shared) = walk.payload.split_at(inline_size.min(walk.payload.len()));
        let indirect_data_offset = segment.push_payload([walk.prefix, shared, local_ids]) as u32;

        let simd_size = SimdSize::from_lanes(kernel.simd_size).unwrap_or(SimdSize::SIMD32);
        let slm_size = SlmSize::holding(walk.slm_size).unwrap_or(SlmSize::KIB_64);
        let ([start_x, start_y, start_z], [end_x, end_y, end_z]) =
            (region.first_group, region.end_group);
        let mut walker = ComputeWalker {
            indirect_data_length: (walk.prefix.len() + shared.len() + local_ids.len())
                .next_multiple_of(ALIGNMENT) as u32,
            disable_l3_prefetch: self.is_untuned,
            indirect_data_offset,
            message_simd_size: simd_size,
            emit_inline_data: inline_size > 0,
            simd_size,
            execution_mask: execution_mask & u32::MAX >> (32 - simd_size.lanes().unwrap_or(32)),
            start_x,
            start_y,
            start_z,
            end_x,
            end_y,
            end_z,
            kernel_offset: walk.kernel_offset,
            retain_denormals: true,
            thread_preemption_disable: true,
            sampler_state_offset: tables.samplers,
            binding_table_offset: tables.surfaces,
            threads_per_group: threads,
            slm_size,
            groups_per_dispatch: match threads {
                _ if self.is_untuned => GroupsPerDispatch::EIGHT,
                1 => GroupsPerDispatch::TWO,
                _ => GroupsPerDispatch::ONE,
            },
            barriers: kernel.barrier_count.min(1),
            preferred_slm: self.preferred_slm(slm_size, threads),
            ..ComputeWalker::default()
        };
        if let Some(order) = order {
            walker.kernel_offset += kernel.skip_per_thread_load_offset;
            (walker.generate_local_ids, walker.walk_order) = (true, order);
            walker.emit_local_ids = (1 << channels) - 1;
            [walker.local_x_minus_1, walker.local_y_minus_1, walker.local_z_minus_1] =
                region.local.map(|size| size - 1);
        }
        let mut dwords = walker.encode();
        dwords[ComputeWalker::INLINE_DATA..].as_mut_bytes()[..inline.len()].copy_from_slice(inline);
        segment.command(dwords);
    }

    fn copy_engine(&self) -> Option<&dyn CopyEngine> {
        Some(&blitter::Blitter)
    }
}
