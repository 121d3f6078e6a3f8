//! What a GPU is.

/// GPUs that share their commands and their instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Also called Xe-LP.
    Gen12Lp,
    /// DG2, sold as Arc A-series.
    XeHpg,
}

/// A GPU design, as Intel's compiler tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Platform {
    /// Tiger Lake.
    TigerLake,
    /// Rocket Lake.
    RocketLake,
    /// Alder Lake S and Raptor Lake S.
    AlderLakeS,
    /// Alder Lake P and Raptor Lake P and U.
    AlderLakeP,
    /// Alder Lake N.
    AlderLakeN,
    /// DG1.
    Dg1,
    /// DG2 with up to 512 execution units.
    Dg2G10,
    /// DG2 with up to 128 execution units.
    Dg2G11,
    /// DG2 with up to 256 execution units.
    Dg2G12,
}

impl Family {
    /// No kernel driver tells it.
    pub(crate) fn threads_per_eu(self) -> u32 {
        match self {
            Self::Gen12Lp => 7,
            Self::XeHpg => 8,
        }
    }
}

impl Platform {
    /// That of the Intel GPU with this PCI device id, if it is supported.
    pub fn from_pci_id(pci_id: u16) -> Option<Self> {
        crate::parts::find(pci_id).map(|part| part.platform)
    }

    /// Its family.
    pub fn family(self) -> Family {
        match self {
            Self::Dg2G10 | Self::Dg2G11 | Self::Dg2G12 => Family::XeHpg,
            _ => Family::Gen12Lp,
        }
    }

    /// Its name for Intel's compiler, as in `ocloc -device`.
    pub fn compiler_name(self) -> &'static str {
        match self {
            Self::TigerLake => "tgllp",
            Self::RocketLake => "rkl",
            Self::AlderLakeS => "adls",
            Self::AlderLakeP => "adlp",
            Self::AlderLakeN => "adln",
            Self::Dg1 => "dg1",
            Self::Dg2G10 => "dg2-g10",
            Self::Dg2G11 => "dg2-g11",
            Self::Dg2G12 => "dg2-g12",
        }
    }
}

/// A GPU's execution units. A subslice is what the manuals call a dual subslice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topology {
    /// The slices that are enabled.
    pub slices: u32,
    /// The subslices that are enabled, in all slices.
    pub subslices: u32,
    /// The execution units that are enabled, in all subslices.
    pub eus: u32,
    /// The subslices of the design, those that are fused off included.
    pub max_subslices: u32,
    /// The execution units in a whole subslice.
    pub max_eus_per_subslice: u32,
    /// The hardware threads of one execution unit.
    pub threads_per_eu: u32,
}

impl Topology {
    /// The hardware threads that can run at once.
    pub fn threads(&self) -> u32 {
        self.eus * self.threads_per_eu
    }

    /// How many threads scratch space must have room for. It is indexed by a thread's physical
    /// position, which leaves gaps for fused-off units and for an eighth thread in each EU.
    pub fn scratch_slots(&self) -> u32 {
        self.max_subslices * self.max_eus_per_subslice * self.threads_per_eu.next_power_of_two()
    }
}

/// A discrete GPU's own memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LocalMemory {
    /// Its size in bytes.
    pub size: u64,
    /// The bytes of it that the CPU can reach, which are few without a resizable BAR.
    pub visible: u64,
}

impl LocalMemory {
    /// The granularity of its buffers and of their addresses.
    pub const PAGE_SIZE: u64 = 64 << 10;
}

/// The facts about one GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its product name. That of a simulated GPU ends in `(simulated)`.
    pub name: String,
    /// Whether a simulator answers for it.
    pub simulated: bool,
    /// The kernel driver's name.
    pub kernel_driver: &'static str,
    /// Its PCI device id.
    pub pci_id: u16,
    /// Its PCI domain, bus, device and function, where sysfs tells them.
    pub pci_address: Option<[u32; 4]>,
    /// Its PCI revision, which gives the stepping.
    pub revision: u8,
    /// Its design.
    pub platform: Platform,
    /// Its execution units.
    pub topology: Topology,
    /// The ticks of its timestamp in one second.
    pub timestamp_frequency: u64,
    /// The bits of its timestamp, which wraps around after them.
    pub timestamp_bits: u32,
    /// The size of an address space in bytes.
    pub address_space_size: u64,
    /// The bytes of system memory that buffers are taken from.
    pub system_memory: u64,
    /// Its own memory, if it is a discrete GPU.
    pub local_memory: Option<LocalMemory>,
    /// The size of its L3 cache in bytes.
    pub l3_size: u64,
    /// Its highest clock rate in MHz, where sysfs tells it.
    pub max_frequency_mhz: Option<u32>,
}
