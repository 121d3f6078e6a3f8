//! The PCI ids that are supported.

use crate::Platform::{
    self, AlderLakeN, AlderLakeP, AlderLakeS, Dg1, Dg2G10, Dg2G11, Dg2G12, RocketLake, TigerLake,
};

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
    part(TigerLake, PLAIN, 3840, &[0x9a59, 0x9ac0, 0x9ac9, 0x9ad9, 0x9af8]),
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
    part(AlderLakeP, PLAIN, 1920, &[0x46a2, 0x46b2, 0x46c2]),
    part(AlderLakeP, PLAIN, 1920, &[0xa7aa, 0xa7ab, 0xa7ac, 0xa7ad]),
    part(Dg1, "Intel(R) Iris(R) Xe MAX Graphics", 16384, &[0x4905, 0x4909]),
    part(Dg1, IRIS, 16384, &[0x4908]),
    part(Dg1, PLAIN, 16384, &[0x4906, 0x4907]),
    part(Dg2G10, "Intel(R) Arc(TM) A770 Graphics", 16384, &[0x56a0]),
    part(Dg2G10, "Intel(R) Arc(TM) A750 Graphics", 16384, &[0x56a1]),
    part(Dg2G10, "Intel(R) Arc(TM) A770M Graphics", 16384, &[0x5690]),
    part(Dg2G10, "Intel(R) Arc(TM) A750E Graphics", 16384, &[0x56be]),
    part(Dg2G10, "Intel(R) Data Center GPU Flex 170", 16384, &[0x56c0, 0x56c2]),
    part(Dg2G10, "Intel(R) Arc(TM) A730M Graphics", 12288, &[0x5691]),
    part(Dg2G10, "Intel(R) Arc(TM) A580 Graphics", 8192, &[0x56a2]),
    part(Dg2G10, "Intel(R) Arc(TM) A550M Graphics", 8192, &[0x5692]),
    part(Dg2G10, "Intel(R) Arc(TM) A580E Graphics", 8192, &[0x56bf]),
    part(Dg2G10, PLAIN, 8192, &[0x4f80, 0x4f81, 0x4f82, 0x4f83, 0x4f84]),
    part(Dg2G11, "Intel(R) Arc(TM) A380 Graphics", 4096, &[0x56a5]),
    part(Dg2G11, "Intel(R) Arc(TM) A310 Graphics", 4096, &[0x56a6]),
    part(Dg2G11, "Intel(R) Arc(TM) A370M Graphics", 4096, &[0x5693]),
    part(Dg2G11, "Intel(R) Arc(TM) A350M Graphics", 4096, &[0x5694]),
    part(Dg2G11, "Intel(R) Arc(TM) Pro A30M Graphics", 4096, &[0x56b0]),
    part(Dg2G11, "Intel(R) Arc(TM) Pro A40/A50 Graphics", 4096, &[0x56b1]),
    part(Dg2G11, "Intel(R) Data Center GPU Flex 140", 4096, &[0x56c1]),
    part(Dg2G11, PLAIN, 4096, &[0x4f87, 0x4f88, 0x5695, 0x56ba, 0x56bb, 0x56bc, 0x56bd]),
    part(Dg2G12, "Intel(R) Arc(TM) A570M Graphics", 8192, &[0x5696]),
    part(Dg2G12, "Intel(R) Arc(TM) A530M Graphics", 8192, &[0x5697]),
    part(Dg2G12, "Intel(R) Arc(TM) Pro A60M Graphics", 8192, &[0x56b2]),
    part(Dg2G12, "Intel(R) Arc(TM) Pro A60 Graphics", 8192, &[0x56b3]),
    part(Dg2G12, PLAIN, 8192, &[0x4f85, 0x4f86, 0x56a3, 0x56a4]),
];

pub(crate) fn find(pci_id: u16) -> Option<&'static Part> {
    PARTS.iter().find(|part| part.ids.contains(&pci_id))
}
