//! Numbers in the `OpenCL.std` instruction set, and what the driver knows of those functions.

pub(super) const ASINPI: u32 = 5;
pub(super) const ATANPI: u32 = 9;
pub(super) const ATAN2PI: u32 = 10;
pub(super) const CEIL: u32 = 12;
pub(super) const COPYSIGN: u32 = 13;
pub(super) const FRACT: u32 = 30;
pub(super) const RINT: u32 = 53;
pub(super) const SINPI: u32 = 60;
pub(super) const PRINTF: u32 = 184;
/// `fmax`, `fmin`, `maxmag`, `minmag` and `fclamp`.
pub(super) const EXTREMES: [u32; 5] = [27, 28, 43, 44, 95];

/// Whether a function is a long one that takes each element of its values alone.
pub(super) fn is_long_and_elementwise(function: u32) -> bool {
    matches!(function, 0..=11 | 14..=22 | 29 | 32 | 35 | 37..=40 | 48..=51 | 54 | 57 | 59 | 60 | 62..=65)
}

/// Roughly, in additions of emulated doubles for each element.
pub(super) fn cost(function: u32) -> u32 {
    match function {
        // `lgamma_r`, `remquo` and `sincos`
        36 | 52 | 58 => 100,
        _ if is_long_and_elementwise(function) => 100,
        // `rsqrt`, `sqrt`, and from `smoothstep` to `normalize`
        56 | 61 | 102..=107 => 8,
        0..=101 => 2,
        _ => 0,
    }
}
