//! How the sampler filters and addresses an image.

use crate::declare::{enumerations, structures};

enumerations! {
    /// The filter within one mip level.
    Filter { NEAREST = 0, LINEAR = 1, ANISOTROPIC = 2, MONO = 6 }

    /// The filter between mip levels.
    MipFilter { NONE = 0, NEAREST = 1, LINEAR = 3 }

    /// What a coordinate outside the image reads.
    AddressMode {
        WRAP = 0, MIRROR = 1, CLAMP = 2, CUBE = 3, CLAMP_BORDER = 4, MIRROR_ONCE = 5,
        HALF_BORDER = 6, MIRROR_101 = 7,
    }
}

structures! {
    /// one sampler. A table of them is aligned to 32 bytes.
    SamplerState("SAMPLER_STATE", 4) {
        0[0:0] ewa_lod_algorithm: bool,
        /// Signed, with eight fractional bits.
        0[13:1] lod_bias: u32,
        0[16:14] min_filter: Filter,
        0[19:17] mag_filter: Filter,
        0[21:20] mip_filter: MipFilter,
        /// 2 clamps as OpenGL does.
        0[28:27] lod_preclamp_mode: u32,
        0[29:29] border_color_8_bit: bool,
        0[31:31] disable: bool,
        1[0:0] cube_override: bool,
        1[3:1] shadow_function: u32,
        /// With eight fractional bits.
        1[19:8] max_lod: u32,
        /// With eight fractional bits.
        1[31:20] min_lod: u32,
        2[0:0] lod_clamp_magnification: bool,
        2[1:1] skip_srgb_decode: bool,
        /// A [`BorderColor`], from the dynamic state base.
        2[31:6] border_color_offset: u32 as address,
        3[2:0] address_z: AddressMode,
        3[5:3] address_y: AddressMode,
        3[8:6] address_x: AddressMode,
        3[9:9] reduction_enable: bool,
        3[10:10] non_normalized_coordinates: bool,
        3[12:11] mip_linear_filter_quality: u32,
        3[13:13] round_r_min: bool,
        3[14:14] round_r_mag: bool,
        3[15:15] round_v_min: bool,
        3[16:16] round_v_mag: bool,
        3[17:17] round_u_min: bool,
        3[18:18] round_u_mag: bool,
        3[21:19] max_anisotropy: u32,
        3[23:22] reduction_type: u32,
        3[26:26] low_quality_filter: bool,
    }

    /// the colour outside an image, as floats or integers to suit its format.
    BorderColor("SAMPLER_BORDER_COLOR_STATE", 4) {
        0[31:0] red: u32,
        1[31:0] green: u32,
        2[31:0] blue: u32,
        3[31:0] alpha: u32,
    }
}
