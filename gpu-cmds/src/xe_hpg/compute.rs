//! The compute pipeline.

use crate::common::{Mocs, PostSync, RoundingMode, SimdSize, SlmSize};
use crate::declare::{enumerations, structures};

enumerations! {
    /// The order in which generated local ids advance, fastest dimension first.
    WalkOrder { XYZ = 0, XZY = 1, YXZ = 2, ZXY = 3, YZX = 4, ZYX = 5 }

    /// How much of a subslice's L1 cache is to serve as shared local memory.
    PreferredSlm { MAX = 0, NONE = 8, KIB_16 = 9, KIB_32 = 10, KIB_64 = 11, KIB_96 = 12, KIB_128 = 13 }

    /// How many groups go to a subslice at a time.
    GroupsPerDispatch { EIGHT = 0, FOUR = 1, TWO = 2, ONE = 3 }
}

structures! {
    /// sets up the thread dispatcher and scratch space.
    CfeState("CFE_STATE", 6, 0x7200_0004) {
        /// The offset of a scratch surface's state from the surface state base, in units of 64 bytes.
        1[31:10] scratch_surface: u32,
        3[5:3] walkers_minus_1: u32,
        3[6:6] disable_eu_fusion: bool,
        3[10:10] disable_large_register_file_adjustment: bool,
        3[11:11] disable_over_dispatch: bool,
        3[13:13] single_slice: bool,
        3[15:14] over_dispatch_control: u32,
        3[31:16] max_threads: u32,
    }

    /// launches work-groups, from the `start` ids up to the `end` ids. It holds its interface
    /// descriptor, a post-sync write, and from [`ComputeWalker::INLINE_DATA`] one register of payload.
    ComputeWalker("COMPUTE_WALKER", 39, 0x7208_0025) {
        0[8:8] predicated: bool,
        0[9:9] partitioned: bool,
        /// Take the `end` ids from the dispatch dimension registers.
        0[10:10] indirect_parameters: bool,
        0[14:14] systolic_mode: bool,
        /// The bytes to prefetch of the payload that threads load themselves.
        2[16:0] indirect_data_length: u32,
        2[17:17] disable_l3_prefetch: bool,
        /// From the general state base.
        3[31:6] indirect_data_offset: u32 as address,
        4[18:17] message_simd_size: SimdSize,
        4[21:19] tile_layout: u32,
        4[24:22] walk_order: WalkOrder,
        4[25:25] emit_inline_data: bool,
        /// A bit for each dimension whose local ids come before the inline data.
        4[28:26] emit_local_ids: u32,
        4[29:29] generate_local_ids: bool,
        4[31:30] simd_size: SimdSize,
        /// The lanes of a group's last thread.
        5[31:0] execution_mask: u32,
        6[9:0] local_x_minus_1: u32,
        6[19:10] local_y_minus_1: u32,
        6[29:20] local_z_minus_1: u32,
        7[31:0] end_x: u32,
        8[31:0] end_y: u32,
        9[31:0] end_z: u32,
        10[31:0] start_x: u32,
        11[31:0] start_y: u32,
        12[31:0] start_z: u32,
        /// From the instruction base.
        18[31:6] kernel_offset: u32 as address,
        20[16:16] alternate_float_mode: bool,
        20[18:18] single_program_flow: bool,
        /// Leaves denormals to the kernel's `cr0`. Intel's newer drivers expect that with it clear too.
        20[19:19] retain_denormals: bool,
        20[20:20] thread_preemption_disable: bool,
        /// How many sampler states to prefetch, in fours.
        21[4:2] sampler_prefetch: u32,
        /// From the dynamic state base.
        21[31:5] sampler_state_offset: u32 as address,
        /// How many binding table entries to prefetch.
        22[4:0] binding_table_prefetch: u32,
        /// From the binding table pool.
        22[20:5] binding_table_offset: u32 as address,
        23[9:0] threads_per_group: u32,
        23[20:16] slm_size: SlmSize,
        23[23:22] rounding_mode: RoundingMode,
        23[27:26] groups_per_dispatch: GroupsPerDispatch,
        23[30:28] barriers: u32,
        23[31:31] bindless_thread_dispatch: bool,
        24[3:0] preferred_slm: PreferredSlm,
        /// A timestamp is four dwords: the context's and the global time, at the start and at the end.
        26[1:0] post_sync: PostSync,
        26[2:2] hdc_pipeline_flush: bool,
        26[10:4] post_sync_mocs: Mocs,
        26[11:11] system_memory_fence: bool,
        26[12:12] untyped_cache_flush: bool,
        27[63:0] address: u64 as address,
        29[63:0] immediate: u64,
    }
}

impl ComputeWalker {
    /// The dword at which the inline data starts. It runs to the command's end.
    pub const INLINE_DATA: usize = 31;
}

impl WalkOrder {
    const AXES: [[u8; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [2, 0, 1], [1, 2, 0], [2, 1, 0]];

    /// The encoding of an order of the axes, fastest first.
    #[inline]
    pub fn of_axes(axes: [u8; 3]) -> Option<Self> {
        Self::AXES.iter().position(|known| *known == axes).map(|index| Self(index as u32))
    }

    /// The axes, fastest first, if the encoding is valid.
    #[inline]
    pub fn axes(self) -> Option<[u8; 3]> {
        Self::AXES.get(self.0 as usize).copied()
    }
}

impl PreferredSlm {
    /// The smallest share that holds `bytes`, or else the largest.
    #[inline]
    pub fn holding(bytes: u32) -> Self {
        match bytes.div_ceil(16 << 10) {
            0 => Self::NONE,
            1 => Self::KIB_16,
            2 => Self::KIB_32,
            3 | 4 => Self::KIB_64,
            5 | 6 => Self::KIB_96,
            _ => Self::KIB_128,
        }
    }
}
