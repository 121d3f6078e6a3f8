//! Synchronisation, and the state that the render engine's pipelines share.

use super::Mocs;
use crate::declare::{enumerations, structures};

enumerations! {
    /// What is written once a flush is done.
    PostSync { NONE = 0, WRITE_IMMEDIATE = 1, WRITE_DEPTH_COUNT = 2, WRITE_TIMESTAMP = 3 }

    /// A pipeline of the render engine.
    Pipeline { RENDER = 0, MEDIA = 1, GPGPU = 2 }

    /// How Xe-HPG's L1 caches treat an access.
    L1Policy { WRITE_BYPASS = 0, UNCACHED = 1, WRITE_BACK = 2, WRITE_THROUGH = 3, STREAMING = 4 }

    /// An override of the coherency that messages ask for.
    ForceNonCoherent { DISABLED = 0, CPU = 1, GPU = 2 }
}

structures! {
    /// waits for earlier work, flushes and invalidates caches, then writes a qword.
    PipeControl("PIPE_CONTROL", 6, 0x7a00_0004) {
        0[9:9] hdc_pipeline_flush: bool,
        0[10:10] l3_read_only_cache_invalidate: bool,
        /// Xe-HPG: flushes the L1 caches that loads and stores go through.
        0[11:11] untyped_cache_flush: bool,
        1[0:0] depth_cache_flush: bool,
        1[1:1] stall_at_pixel_scoreboard: bool,
        1[2:2] state_cache_invalidate: bool,
        1[3:3] constant_cache_invalidate: bool,
        1[4:4] vf_cache_invalidate: bool,
        1[5:5] dc_flush: bool,
        1[7:7] pipe_control_flush: bool,
        1[8:8] notify: bool,
        1[9:9] indirect_state_pointers_disable: bool,
        1[10:10] texture_cache_invalidate: bool,
        1[11:11] instruction_cache_invalidate: bool,
        1[12:12] render_target_cache_flush: bool,
        1[13:13] depth_stall: bool,
        1[15:14] post_sync: PostSync,
        1[16:16] generic_media_state_clear: bool,
        1[17:17] psd_sync: bool,
        1[18:18] tlb_invalidate: bool,
        1[20:20] command_streamer_stall: bool,
        1[21:21] store_data_index: bool,
        1[23:23] post_sync_to_register: bool,
        1[24:24] global_gtt: bool,
        1[25:25] amfs_flush: bool,
        1[26:26] flush_llc: bool,
        1[28:28] tile_cache_flush: bool,
        1[29:29] command_cache_invalidate: bool,
        1[30:30] l3_fabric_flush: bool,
        /// The post-sync write's target, aligned to 8 bytes.
        2[47:2] address: u64 as address,
        4[63:0] immediate: u64,
    }

    /// switches between the render and the compute pipeline.
    PipelineSelect("PIPELINE_SELECT", 1, 0x6904_0000) {
        0[1:0] pipeline: Pipeline,
        0[2:2] render_slice_power_gate: bool,
        0[3:3] render_sampler_power_gate: bool,
        0[4:4] media_sampler_clock_gate: bool,
        0[6:6] media_sampler_power_gate_disable: bool,
        0[7:7] systolic_mode: bool,
        /// Which of the bits 7:0 take effect.
        0[15:8] mask: u32,
    }

    /// places the heaps. Each value takes effect if its `modify_` flag is set.
    StateBaseAddress("STATE_BASE_ADDRESS", 22, 0x6101_0014) {
        1[0:0] modify_general_state_base: bool,
        1[10:4] general_state_mocs: Mocs,
        1[63:12] general_state_base: u64 as address,
        3[22:16] stateless_mocs: Mocs,
        /// Xe-HPG: the L1 policy of stateless accesses.
        3[25:23] stateless_l1_policy: L1Policy,
        4[0:0] modify_surface_state_base: bool,
        4[10:4] surface_state_mocs: Mocs,
        4[63:12] surface_state_base: u64 as address,
        6[0:0] modify_dynamic_state_base: bool,
        6[10:4] dynamic_state_mocs: Mocs,
        6[63:12] dynamic_state_base: u64 as address,
        8[0:0] modify_indirect_object_base: bool,
        8[10:4] indirect_object_mocs: Mocs,
        8[63:12] indirect_object_base: u64 as address,
        10[0:0] modify_instruction_base: bool,
        10[10:4] instruction_mocs: Mocs,
        10[63:12] instruction_base: u64 as address,
        12[0:0] modify_general_state_pages: bool,
        12[31:12] general_state_pages: u32,
        13[0:0] modify_dynamic_state_pages: bool,
        13[31:12] dynamic_state_pages: u32,
        14[0:0] modify_indirect_object_pages: bool,
        14[31:12] indirect_object_pages: u32,
        15[0:0] modify_instruction_pages: bool,
        15[31:12] instruction_pages: u32,
        16[0:0] modify_bindless_surface_state_base: bool,
        16[10:4] bindless_surface_state_mocs: Mocs,
        16[63:12] bindless_surface_state_base: u64 as address,
        /// Xe-HPG counts from bit 0, and this is the upper part of that count.
        18[31:12] bindless_surface_state_count_minus_1: u32,
        19[0:0] modify_bindless_sampler_state_base: bool,
        19[10:4] bindless_sampler_state_mocs: Mocs,
        19[63:12] bindless_sampler_state_base: u64 as address,
        21[31:12] bindless_sampler_state_pages: u32,
    }

    /// modes of the compute pipeline.
    StateComputeMode("STATE_COMPUTE_MODE", 2, 0x6105_0000) {
        1[4:3] force_non_coherent: ForceNonCoherent,
        1[10:10] large_binding_table_alignment: bool,
        1[12:12] coherent_access_l1_disable: bool,
        1[13:13] keep_l1_on_uncached_writes: bool,
        /// Xe-HPG: half as many threads, with 256 registers each.
        1[15:15] large_register_file: bool,
        /// Which of the bits 15:0 take effect.
        1[31:16] mask: u32,
    }

    /// the system routine, which serves debugging and mid-thread preemption.
    StateSip("STATE_SIP", 3, 0x6102_0001) {
        1[63:4] system_instruction_pointer: u64 as address,
    }

    /// where mid-thread preemption saves threads.
    GpgpuCsrBaseAddress("GPGPU_CSR_BASE_ADDRESS", 3, 0x6104_0001) {
        1[63:12] address: u64 as address,
    }

    /// gives binding tables a heap of their own.
    BindingTablePoolAlloc("3DSTATE_BINDING_TABLE_POOL_ALLOC", 4, 0x7919_0002) {
        1[6:0] mocs: Mocs,
        /// Xe-HPG has no such bit: there a pool is in use unless it is empty.
        1[11:11] enable: bool,
        1[63:12] base: u64 as address,
        3[31:12] pages: u32,
    }
}

impl PipelineSelect {
    /// Selects `pipeline`, and lets the unused media sampler's clock stop.
    #[inline]
    pub fn select(pipeline: Pipeline) -> Self {
        Self { pipeline, media_sampler_clock_gate: true, mask: 0x13, ..Self::default() }
    }
}
