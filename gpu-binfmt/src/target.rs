//! Which GPU a binary is for.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// GPUs that share an instruction encoding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Broadwell.
    Gen8,
    /// Skylake to Coffee Lake.
    Gen9,
    /// Ice Lake and Elkhart Lake.
    Gen11,
    /// Tiger Lake to Raptor Lake, and DG1.
    Gen12Lp,
    /// The Xe-HP development vehicle.
    XeHp,
    /// Arc A-series, Meteor Lake and Arrow Lake.
    XeHpg,
    /// Ponte Vecchio.
    XeHpc,
    /// Battlemage and Lunar Lake.
    Xe2,
    /// Panther Lake.
    Xe3,
}

/// Values of `GFXCORE_FAMILY`. The first of a family is the one that compilers write.
const CORES: [(u32, Family); 11] = [
    (11, Family::Gen8),
    (12, Family::Gen9),
    (15, Family::Gen11),
    (16, Family::Gen11),
    (18, Family::Gen12Lp),
    (17, Family::Gen12Lp),
    (0xc05, Family::XeHp),
    (0xc07, Family::XeHpg),
    (0xc08, Family::XeHpc),
    (0xc09, Family::Xe2),
    (0x1e00, Family::Xe3),
];

impl Family {
    /// Bytes in a general register.
    pub fn grf_size(self) -> u32 {
        if self >= Self::XeHpc { 64 } else { 32 }
    }

    fn core(self) -> Option<u32> {
        CORES.iter().find(|core| core.1 == self).map(|core| core.0)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gen8 => "Gen8",
            Self::Gen9 => "Gen9",
            Self::Gen11 => "Gen11",
            Self::Gen12Lp => "Gen12LP",
            Self::XeHp => "Xe-HP",
            Self::XeHpg => "Xe-HPG",
            Self::XeHpc => "Xe-HPC",
            Self::Xe2 => "Xe2",
            Self::Xe3 => "Xe3",
        })
    }
}

/// The version of a GPU's graphics IP, such as 12.55.8.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IpVersion {
    /// The architecture.
    pub major: u16,
    /// The chip within it.
    pub minor: u8,
    /// The chip's stepping.
    pub revision: u8,
}

impl IpVersion {
    pub(crate) fn unpack(bits: u32) -> Self {
        Self {
            major: (bits >> 22) as u16,
            minor: (bits >> 14) as u8,
            revision: (bits & 0x3f) as u8,
        }
    }

    pub(crate) fn pack(self) -> u32 {
        u32::from(self.major) << 22 | u32::from(self.minor) << 14 | u32::from(self.revision & 0x3f)
    }

    fn chip(self) -> (u16, u8) {
        (self.major, self.minor)
    }
}

impl fmt::Display for IpVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.revision)
    }
}

impl FromStr for IpVersion {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, '.');
        let mut next = || parts.next().unwrap_or_default();
        Ok(Self { major: next().parse()?, minor: next().parse()?, revision: next().parse()? })
    }
}

/// A chip: its name for `ocloc -device`, its `PRODUCT_FAMILY`, and its IP version without the stepping.
struct Chip(&'static str, u32, Family, (u16, u8));

const CHIPS: &[Chip] = &[
    Chip("bdw", 16, Family::Gen8, (8, 0)),
    Chip("skl", 18, Family::Gen9, (9, 0)),
    Chip("kbl", 19, Family::Gen9, (9, 1)),
    Chip("cfl", 20, Family::Gen9, (9, 2)),
    Chip("apl", 22, Family::Gen9, (9, 3)),
    Chip("glk", 23, Family::Gen9, (9, 4)),
    Chip("whl", 20, Family::Gen9, (9, 5)),
    Chip("aml", 20, Family::Gen9, (9, 6)),
    Chip("cml", 20, Family::Gen9, (9, 7)),
    Chip("icllp", 26, Family::Gen11, (11, 0)),
    Chip("lkf", 27, Family::Gen11, (11, 1)),
    Chip("ehl", 28, Family::Gen11, (11, 2)),
    Chip("tgllp", 29, Family::Gen12Lp, (12, 0)),
    Chip("rkl", 30, Family::Gen12Lp, (12, 1)),
    Chip("adl-s", 31, Family::Gen12Lp, (12, 2)),
    Chip("adl-p", 32, Family::Gen12Lp, (12, 3)),
    Chip("adl-n", 33, Family::Gen12Lp, (12, 4)),
    Chip("dg1", 1210, Family::Gen12Lp, (12, 10)),
    Chip("xe-hp-sdv", 1250, Family::XeHp, (12, 50)),
    Chip("dg2-g10", 1270, Family::XeHpg, (12, 55)),
    Chip("dg2-g11", 1270, Family::XeHpg, (12, 56)),
    Chip("dg2-g12", 1270, Family::XeHpg, (12, 57)),
    Chip("pvc", 1271, Family::XeHpc, (12, 60)),
    Chip("pvc-vg", 1271, Family::XeHpc, (12, 61)),
    Chip("mtl-u", 1272, Family::XeHpg, (12, 70)),
    Chip("mtl-h", 1272, Family::XeHpg, (12, 71)),
    Chip("arl-h", 1273, Family::XeHpg, (12, 74)),
    Chip("bmg-g21", 1274, Family::Xe2, (20, 1)),
    Chip("bmg-g31", 1274, Family::Xe2, (20, 2)),
    Chip("lnl-m", 1275, Family::Xe2, (20, 4)),
    Chip("ptl-h", 1300, Family::Xe3, (30, 0)),
    Chip("ptl-u", 1300, Family::Xe3, (30, 1)),
];

/// Other names that people and tools use for a chip.
const ALIASES: [(&str, &str); 10] = [
    ("tgl", "tgllp"),
    ("icl", "icllp"),
    ("bxt", "apl"),
    ("jsl", "ehl"),
    ("adls", "adl-s"),
    ("adlp", "adl-p"),
    ("adln", "adl-n"),
    ("acm-g10", "dg2-g10"),
    ("acm-g11", "dg2-g11"),
    ("acm-g12", "dg2-g12"),
];

/// What a binary says of its GPU, or what a driver knows of a device. Each format and compiler release
/// states a different part of this.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// Intel's `PRODUCT_FAMILY`.
    pub product: Option<u32>,
    /// Intel's `GFXCORE_FAMILY`.
    pub core: Option<u32>,
    /// The architecture and chip of the [`IpVersion`].
    pub chip: Option<(u16, u8)>,
    /// The steppings that the code is restricted to, or the one that a device has.
    pub revisions: Option<RangeInclusive<u8>>,
}

impl Target {
    /// The GPU that `ocloc -device` knows as `name`: `tgllp`, `dg2`, `dg2-g10` or `12.55.8`, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        if let Ok(version) = name.parse::<IpVersion>() {
            return Some(version.into());
        }
        let name = name.to_ascii_lowercase().replace('_', "-");
        let name = ALIASES.iter().find(|alias| alias.0 == name).map_or(&*name, |alias| alias.1);
        let exact = CHIPS.iter().find(|chip| chip.0 == name);
        let mut variants = CHIPS.iter().filter(|chip| product_name(chip) == name);
        let chip = exact.or_else(|| variants.next())?;
        Some(Self {
            product: Some(chip.1),
            core: chip.2.core(),
            chip: exact.map(|chip| chip.3),
            revisions: None,
        })
    }

    /// The GPU's name for `ocloc -device`, if the target names a product that this crate knows.
    pub fn name(&self) -> Option<&'static str> {
        self.known_chip().map(|chip| chip.0).or_else(|| self.known_product().map(product_name))
    }

    /// The instruction set.
    pub fn family(&self) -> Option<Family> {
        let by_core = CORES.iter().find(|core| Some(core.0) == self.core).map(|core| core.1);
        by_core.or_else(|| self.known_chip().or_else(|| self.known_product()).map(|chip| chip.2))
    }

    /// The IP version, if the target names one chip and one stepping.
    pub fn ip_version(&self) -> Option<IpVersion> {
        let (major, minor) = self.chip?;
        let revisions = self.revisions.as_ref().filter(|range| range.start() == range.end())?;
        Some(IpVersion { major, minor, revision: *revisions.start() })
    }

    /// Whether code for this target runs on `device`: the families are equal, and so is all else that both state.
    pub fn runs_on(&self, device: &Target) -> bool {
        fn agree<T: PartialEq>(ours: Option<T>, theirs: Option<T>) -> bool {
            ours.is_none() || theirs.is_none() || ours == theirs
        }
        let same_family = match self.family() {
            Some(family) => device.family() == Some(family),
            None => self.chip.is_some() && self.chip == device.chip,
        };
        let same_stepping = match (&self.revisions, &device.revisions) {
            (Some(ours), Some(theirs)) => ours.contains(theirs.start()),
            _ => true,
        };
        let product =
            |target: &Self| target.product.or_else(|| target.known_chip().map(|chip| chip.1));
        same_family
            && same_stepping
            && agree(product(self), product(device))
            && agree(self.chip, device.chip)
    }

    pub(crate) fn grf_size(&self) -> u32 {
        let newer_than_known = self.chip.is_some_and(|(major, _)| major >= 20);
        self.family().map_or(if newer_than_known { 64 } else { 32 }, Family::grf_size)
    }

    fn known_chip(&self) -> Option<&'static Chip> {
        CHIPS.iter().find(|chip| Some(chip.3) == self.chip)
    }

    fn known_product(&self) -> Option<&'static Chip> {
        CHIPS.iter().find(|chip| Some(chip.1) == self.product)
    }
}

/// `dg2` for `dg2-g10`, but `adl-s` for `adl-s`, which is a product by itself.
fn product_name(chip: &Chip) -> &'static str {
    let has_variants =
        CHIPS.iter().any(|other| other.1 == chip.1 && other.0 != chip.0) || chip.2 >= Family::Xe2;
    chip.0.split_once('-').filter(|_| has_variants).map_or(chip.0, |(product, _)| product)
}

impl From<IpVersion> for Target {
    fn from(version: IpVersion) -> Self {
        let known = CHIPS.iter().find(|chip| chip.3 == version.chip());
        Self {
            product: known.map(|chip| chip.1),
            core: known.and_then(|chip| chip.2.core()),
            chip: Some(version.chip()),
            revisions: Some(version.revision..=version.revision),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name(), self.family()) {
            (Some(name), Some(family)) => write!(f, "{name} ({family})")?,
            (_, Some(family)) => write!(f, "{family}")?,
            (_, None) => f.write_str("unknown GPU")?,
        }
        self.ip_version().map_or(Ok(()), |version| write!(f, " {version}"))
    }
}
