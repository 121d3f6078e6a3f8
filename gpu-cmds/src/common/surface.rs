//! Buffers and images as kernels see them.

use super::{L1Policy, Mocs};
use crate::declare::{enumerations, structures};

enumerations! {
    /// The shape of a surface.
    SurfaceType {
        IMAGE_1D = 0, IMAGE_2D = 1, IMAGE_3D = 2, CUBE = 3, BUFFER = 4,
        /// Xe-HPG: a buffer with one element for each hardware thread.
        SCRATCH = 6,
        NULL = 7,
    }

    /// The arrangement of a surface in memory.
    TileMode { LINEAR = 0, W_MAJOR = 1, X_MAJOR = 2, Y_MAJOR = 3 }

    /// The alignment of mip levels and slices, in elements.
    SurfaceAlignment { ALIGN_4 = 1, ALIGN_8 = 2, ALIGN_16 = 3 }

    /// What a kernel reads in one channel.
    ChannelSelect { ZERO = 0, ONE = 1, RED = 4, GREEN = 5, BLUE = 6, ALPHA = 7 }

    /// The format of a surface's elements.
    SurfaceFormat {
        R32G32B32A32_FLOAT = 0x0, R32G32B32A32_SINT = 0x1, R32G32B32A32_UINT = 0x2,
        R16G16B16A16_UNORM = 0x80, R16G16B16A16_SNORM = 0x81, R16G16B16A16_SINT = 0x82,
        R16G16B16A16_UINT = 0x83, R16G16B16A16_FLOAT = 0x84, R32G32_FLOAT = 0x85,
        R32G32_SINT = 0x86, R32G32_UINT = 0x87, R32_FLOAT_X8X24_TYPELESS = 0x88,
        B8G8R8A8_UNORM = 0xc0, B8G8R8A8_UNORM_SRGB = 0xc1, R10G10B10A2_UNORM = 0xc2,
        R8G8B8A8_UNORM = 0xc7, R8G8B8A8_UNORM_SRGB = 0xc8, R8G8B8A8_SNORM = 0xc9,
        R8G8B8A8_SINT = 0xca, R8G8B8A8_UINT = 0xcb, R16G16_UNORM = 0xcc, R16G16_SNORM = 0xcd,
        R16G16_SINT = 0xce, R16G16_UINT = 0xcf, R16G16_FLOAT = 0xd0, B10G10R10A2_UNORM = 0xd1,
        R32_SINT = 0xd6, R32_UINT = 0xd7, R32_FLOAT = 0xd8, R24_UNORM_X8_TYPELESS = 0xd9,
        I32_FLOAT = 0xe3, L32_FLOAT = 0xe4, A32_FLOAT = 0xe5, B10G10R10X2_UNORM = 0xee,
        B5G6R5_UNORM = 0x100, B5G5R5A1_UNORM = 0x102, R8G8_UNORM = 0x106, R8G8_SNORM = 0x107,
        R8G8_SINT = 0x108, R8G8_UINT = 0x109, R16_UNORM = 0x10a, R16_SNORM = 0x10b,
        R16_SINT = 0x10c, R16_UINT = 0x10d, R16_FLOAT = 0x10e, I16_UNORM = 0x111, L16_UNORM = 0x112,
        A16_UNORM = 0x113, I16_FLOAT = 0x115, L16_FLOAT = 0x116, A16_FLOAT = 0x117,
        B5G5R5X1_UNORM = 0x11a, R8_UNORM = 0x140, R8_SNORM = 0x141, R8_SINT = 0x142,
        R8_UINT = 0x143, A8_UNORM = 0x144, I8_UNORM = 0x145, L8_UNORM = 0x146, YCRCB_NORMAL = 0x182,
        YCRCB_SWAPUVY = 0x183, YCRCB_SWAPUV = 0x18f, YCRCB_SWAPY = 0x190, PLANAR_420_8 = 0x1a5,
        RAW = 0x1ff,
    }
}

structures! {
    /// one entry of a binding table.
    BindingTableEntry("BINDING_TABLE_STATE", 1) {
        /// From the surface state base.
        0[31:6] surface_state_offset: u32 as address,
    }

    /// a buffer or an image. It is aligned to 64 bytes.
    SurfaceState("RENDER_SURFACE_STATE", 16) {
        0[5:0] cube_faces: u32,
        0[7:6] media_boundary_pixel_mode: u32,
        0[8:8] render_cache_read_write: bool,
        0[9:9] sampler_l2_out_of_order_disable: bool,
        0[10:10] vertical_line_stride_offset: bool,
        0[11:11] vertical_line_stride: bool,
        0[13:12] tile_mode: TileMode,
        0[15:14] horizontal_alignment: SurfaceAlignment,
        0[17:16] vertical_alignment: SurfaceAlignment,
        0[26:18] format: SurfaceFormat,
        0[28:28] is_array: bool,
        0[31:29] surface_type: SurfaceType,
        /// The distance between slices, in units of four rows.
        1[14:0] qpitch_div_4: u32,
        1[15:15] sample_tap_discard_disable: bool,
        1[17:17] double_fetch_disable: bool,
        1[18:18] corner_texel_mode: bool,
        1[23:19] base_mip_level: u32,
        1[30:24] mocs: Mocs,
        1[31:31] unorm_path_in_color_pipe: bool,
        2[13:0] width_minus_1: u32,
        2[29:16] height_minus_1: u32,
        2[31:31] depth_stencil_resource: bool,
        /// The distance between rows, or between a buffer's elements, in bytes.
        3[17:0] pitch_minus_1: u32,
        3[31:21] depth_minus_1: u32,
        4[2:0] multisample_palette_index: u32,
        4[5:3] multisamples_log2: u32,
        4[6:6] multisampled_depth_stencil: bool,
        4[17:7] view_extent_minus_1: u32,
        4[28:18] minimum_array_element: u32,
        5[3:0] mip_count: u32,
        5[7:4] min_lod: u32,
        5[11:8] mip_tail_start_lod: u32,
        5[14:14] cpu_coherent: bool,
        /// Xe-HPG: the L1 policy, which has a third bit in `tiled_resource_mode`.
        5[17:16] l1_policy: L1Policy,
        5[19:18] tiled_resource_mode: u32,
        5[23:21] y_offset_div_4: u32,
        5[31:25] x_offset_div_4: u32,
        /// The auxiliary surface, or the offsets of a planar format's chroma.
        6[31:0] auxiliary_or_planes: u32,
        7[11:0] resource_min_lod: u32,
        7[18:16] alpha: ChannelSelect,
        7[21:19] blue: ChannelSelect,
        7[24:22] green: ChannelSelect,
        7[27:25] red: ChannelSelect,
        7[30:30] memory_compression: bool,
        8[63:0] base_address: u64 as address,
        10[63:12] auxiliary_address: u64 as address,
    }
}

impl SurfaceState {
    /// An untyped buffer of `size` bytes, rounded up to whole dwords and cut to 4 GiB. An empty one
    /// is a null surface, which reads zeros and drops writes.
    #[inline]
    pub fn raw_buffer(base_address: u64, size: u64, mocs: Mocs) -> Self {
        let state = Self {
            surface_type: if size == 0 { SurfaceType::NULL } else { SurfaceType::BUFFER },
            format: SurfaceFormat::RAW,
            horizontal_alignment: SurfaceAlignment::ALIGN_4,
            vertical_alignment: SurfaceAlignment::ALIGN_4,
            red: ChannelSelect::RED,
            green: ChannelSelect::GREEN,
            blue: ChannelSelect::BLUE,
            alpha: ChannelSelect::ALPHA,
            mocs,
            base_address,
            ..Self::default()
        };
        state.with_buffer_elements(size.min(1 << 32).next_multiple_of(4))
    }

    /// Spreads a buffer's number of elements, at most 2³², over its width, height and depth.
    #[inline]
    #[must_use]
    pub fn with_buffer_elements(self, elements: u64) -> Self {
        let last = elements.saturating_sub(1) as u32;
        Self {
            width_minus_1: last & 0x7f,
            height_minus_1: last >> 7 & 0x3fff,
            depth_minus_1: last >> 21,
            ..self
        }
    }

    /// A buffer's number of elements.
    #[inline]
    pub fn buffer_elements(&self) -> u64 {
        let last = self.depth_minus_1 << 21 | self.height_minus_1 << 7 | self.width_minus_1 & 0x7f;
        u64::from(last) + 1
    }
}
