//! Surface formats: between a texel's bits and the four dwords that a kernel sees.

use std::sync::LazyLock;

use gpu_cmds::gen12lp::SurfaceFormat;
use half::f16;
use sim_memory::Fault;

/// Red, green, blue and alpha, as floats or as integers to suit the format.
pub(crate) type Color = [u32; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Unorm,
    /// As `Unorm` in alpha.
    Srgb,
    Snorm,
    Uint,
    Sint,
    Float,
}

/// A channel's place in the texel. A missing channel has no bits.
#[derive(Clone, Copy)]
struct Channel {
    shift: u8,
    bits: u8,
}

#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// Of a texel, in bytes.
    pub(crate) size: usize,
    number: Number,
    channels: [Channel; 4],
}

/// Parses the channels of a name such as `B5G6R5`, from the lowest bit. `L` stands for red, green
/// and blue, `I` for all four and `X` for padding.
const fn layout(name: &str, number: Number) -> Format {
    let name = name.as_bytes();
    let mut channels = [Channel { shift: 0, bits: 0 }; 4];
    let (mut at, mut shift) = (0, 0);
    while at < name.len() && name[at] != b'_' {
        let (mut first, end) = match name[at] {
            b'R' => (0, 1),
            b'G' => (1, 2),
            b'B' => (2, 3),
            b'A' => (3, 4),
            b'L' => (0, 3),
            b'I' => (0, 4),
            _ => (0, 0),
        };
        let mut bits = 0;
        at += 1;
        while at < name.len() && name[at].is_ascii_digit() {
            bits = bits * 10 + (name[at] - b'0');
            at += 1;
        }
        while first < end {
            channels[first] = Channel { shift, bits };
            first += 1;
        }
        shift += bits;
    }
    Format { size: shift as usize / 8, number, channels }
}

macro_rules! formats {
    ($format:expr; $($number:ident: $($name:ident)*;)*) => {
        match $format {
            $($(SurfaceFormat::$name => Some(const { layout(stringify!($name), Number::$number) }),)*)*
            SurfaceFormat::R32_FLOAT_X8X24_TYPELESS => Some(const { layout("R32X32", Number::Float) }),
            SurfaceFormat::R24_UNORM_X8_TYPELESS => Some(const { layout("R24X8", Number::Unorm) }),
            _ => None,
        }
    };
}

static SRGB_TO_LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| match code as f64 / 255.0 {
        low @ ..=0.04045 => (low / 12.92) as f32,
        high => ((high + 0.055) / 1.055).powf(2.4) as f32,
    })
});

fn linear_to_srgb(value: f64) -> f64 {
    if value < 0.0031308 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

impl Format {
    pub(crate) fn new(format: SurfaceFormat) -> Result<Self, Fault> {
        let known = formats! { format;
            Unorm: R8_UNORM R8G8_UNORM R8G8B8A8_UNORM B8G8R8A8_UNORM R16_UNORM R16G16_UNORM
                R16G16B16A16_UNORM A8_UNORM A16_UNORM L8_UNORM L16_UNORM I8_UNORM I16_UNORM
                B5G6R5_UNORM B5G5R5A1_UNORM B5G5R5X1_UNORM R10G10B10A2_UNORM B10G10R10A2_UNORM
                B10G10R10X2_UNORM;
            Srgb: R8G8B8A8_UNORM_SRGB B8G8R8A8_UNORM_SRGB;
            Snorm: R8_SNORM R8G8_SNORM R8G8B8A8_SNORM R16_SNORM R16G16_SNORM R16G16B16A16_SNORM;
            Uint: R8_UINT R8G8_UINT R8G8B8A8_UINT R16_UINT R16G16_UINT R16G16B16A16_UINT R32_UINT
                R32G32_UINT R32G32B32A32_UINT;
            Sint: R8_SINT R8G8_SINT R8G8B8A8_SINT R16_SINT R16G16_SINT R16G16B16A16_SINT R32_SINT
                R32G32_SINT R32G32B32A32_SINT;
            Float: R16_FLOAT R16G16_FLOAT R16G16B16A16_FLOAT R32_FLOAT R32G32_FLOAT
                R32G32B32A32_FLOAT A16_FLOAT A32_FLOAT L16_FLOAT L32_FLOAT I16_FLOAT I32_FLOAT;
        };
        known.ok_or_else(|| Fault::Unsupported(format!("an image of format {format:?}")))
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    pub(crate) fn one(&self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// Builds a colour from the channels that exist. Missing colours are zero, and alpha is one.
    #[inline]
    fn color(&self, value: impl Fn(usize, Channel) -> u32) -> Color {
        let channel = |index: usize, missing| match self.channels[index] {
            Channel { bits: 0, .. } => missing,
            channel => value(index, channel),
        };
        [channel(0, 0), channel(1, 0), channel(2, 0), channel(3, self.one())]
    }

    /// What is read outside the image, if the sampler's border has this colour.
    pub(crate) fn border(&self, color: Color) -> Color {
        self.color(|index, _| color[index])
    }

    #[inline]
    pub(crate) fn unpack(&self, texel: u128) -> Color {
        let unsigned = |c: Channel| (texel >> c.shift) as u32 & c.max();
        let signed = |c: Channel| ((unsigned(c) << (32 - c.bits)) as i32) >> (32 - c.bits);
        let unorm = |c: Channel| (unsigned(c) as f32 / c.max() as f32).to_bits();
        match self.number {
            Number::Unorm => self.color(|_, c| unorm(c)),
            Number::Srgb => self.color(|index, c| match index {
                3 => unorm(c),
                _ => SRGB_TO_LINEAR[unsigned(c) as usize].to_bits(),
            }),
            Number::Snorm => {
                self.color(|_, c| (signed(c) as f32 / (c.max() >> 1) as f32).max(-1.0).to_bits())
            }
            Number::Uint => self.color(|_, c| unsigned(c)),
            Number::Sint => self.color(|_, c| signed(c) as u32),
            Number::Float => self.color(|_, c| match c.bits {
                16 => f16::from_bits(unsigned(c) as u16).to_f32().to_bits(),
                _ => unsigned(c),
            }),
        }
    }

    /// Saturates, rounds to nearest even, and turns NaN into zero where there is no NaN.
    #[inline]
    pub(crate) fn pack(&self, color: Color) -> u128 {
        let mut texel = 0;
        // In reverse, so that red decides the one channel of luminance and intensity.
        for (index, channel) in self.channels.iter().enumerate().rev().filter(|(_, c)| c.bits != 0)
        {
            let (bits, max) = (color[index], channel.max());
            let real = f64::from(f32::from_bits(bits));
            let scale =
                |value: f64, max: u32| (value * f64::from(max)).round_ties_even() as i64 as u32;
            let value = match self.number {
                Number::Srgb if index < 3 => scale(linear_to_srgb(real.clamp(0.0, 1.0)), max),
                Number::Unorm | Number::Srgb => scale(real.clamp(0.0, 1.0), max),
                Number::Snorm => scale(real.clamp(-1.0, 1.0), max >> 1),
                Number::Uint => bits.min(max),
                Number::Sint => (bits as i32).clamp(!(max >> 1) as i32, (max >> 1) as i32) as u32,
                Number::Float if channel.bits == 16 => narrow(bits).into(),
                Number::Float => bits,
            };
            texel = texel & !(u128::from(max) << channel.shift)
                | u128::from(value & max) << channel.shift;
        }
        texel
    }

    /// The bits of a texel that hold the channels whose bits are set in `mask`.
    pub(crate) fn bits_of(&self, mask: u32) -> u128 {
        let chosen =
            self.channels.iter().enumerate().filter(|(i, c)| mask >> i & 1 != 0 && c.bits != 0);
        chosen.fold(0, |bits, (_, channel)| bits | u128::from(channel.max()) << channel.shift)
    }
}

/// A float's bits as a half's.
pub(crate) fn narrow(float: u32) -> u16 {
    f16::from_f32(f32::from_bits(float)).to_bits()
}

impl Channel {
    fn max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }
}
