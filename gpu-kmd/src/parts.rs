//! The PCI ids that are supported.

use crate::Platform::{self, AlderLakeN, AlderLakeP, AlderLakeS, RocketLake, TigerLake};

/// GPUs that differ only in their PCI id.
pub(crate) struct Part {
    pub(crate) platform: Platform,
    pub(crate) name: &'static str,
    pub(crate) l3_kib: u64,
    ids: &'static [u16],
}

const IRIS: &str = "Intel(R) Iris(R) Xe Graphics";
const UHD: &str = "Intel(R) UHD Graphics";
const PLAIN: &str = "Intel(R) Graphics";

const fn part(platform: Platform, name: &'static str, l3_kib: u64, ids: &'static [u16]) -> Part {
    Part { platform, name, l3_kib, ids }
}

const PARTS: &[Part] = &[
    part(TigerLake, IRIS, 3840, &[0x9a40, 0x9a49]),
    part(TigerLake, PLAIN, 3840, &[0x9a59]),
    part(TigerLake, UHD, 1920, &[0x9a60, 0x9a68, 0x9a70, 0x9a78]),
    part(RocketLake, UHD, 1920, &[0x4c80, 0x4c8a, 0x4c8b, 0x4c8c, 0x4c90, 0x4c9a]),
    part(AlderLakeS, UHD, 1920, &[0x4680, 0x4682, 0x4688, 0x468a, 0x468b, 0x4690, 0x4692, 0x4693]),
    part(AlderLakeS, UHD, 1920, &[0xa780, 0xa781, 0xa782, 0xa783, 0xa788, 0xa789, 0xa78a, 0xa78b]),
    part(AlderLakeN, UHD, 1920, &[0x46d0, 0x46d1, 0x46d2]),
    part(AlderLakeN, PLAIN, 1920, &[0x46d3, 0x46d4]),
    part(AlderLakeP, IRIS, 3840, &[0x46a6, 0x46a8, 0x46aa, 0xa7a0, 0xa7a1]),
    part(AlderLakeP, UHD, 1920, &[0x4626, 0x4628, 0x462a, 0x46a3, 0x46b3, 0x46c3]),
    part(AlderLakeP, UHD, 1920, &[0xa720, 0xa721, 0xa7a8, 0xa7a9]),
    part(AlderLakeP, PLAIN, 1920, &[0x46a0, 0x46a1, 0x46b0, 0x46b1, 0x46c0, 0x46c1]),
    part(AlderLakeP, PLAIN, 1920, &[0xa7aa, 0xa7ab, 0xa7ac, 0xa7ad]),
];

pub(crate) fn find(pci_id: u16) -> Option<&'static Part> {
    PARTS.iter().find(|part| part.ids.contains(&pci_id))
}
