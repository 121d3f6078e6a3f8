//! The GPUs that can be simulated.

use gpu_info::Part;
use sim_machine::Machine;

/// A kind of engine, numbered as both kernel drivers number it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum EngineClass {
    #[default]
    Render = 0,
    Copy = 1,
    Compute = 4,
}

/// A GPU that can be simulated: a part, and what its kernel driver reports beside the PCI id.
#[derive(Debug)]
pub struct Model {
    /// The name that users choose it by.
    pub name: &'static str,
    /// The part, which `gpu-info` knows by this PCI id.
    pub(crate) pci_id: u16,
    pub(crate) revision: u8,
    /// The subslices of the real part.
    pub(crate) subslices: u32,
    pub(crate) eus_per_subslice: u16,
    /// The bytes of the real part's own memory, or 0 if it works in the system's.
    pub(crate) local_memory: u64,
    /// The bits of an address under i915. xe gives all of them 48.
    pub(crate) address_bits: u32,
}

impl Model {
    /// Every model. The first is the default.
    pub const ALL: &[Self] = &[
        Self {
            name: "tgl",
            pci_id: 0x9a49,
            revision: 1,
            subslices: 6,
            eus_per_subslice: 16,
            local_memory: 0,
            address_bits: 48,
        },
        Self {
            name: "dg1",
            pci_id: 0x4905,
            revision: 1,
            subslices: 6,
            eus_per_subslice: 16,
            local_memory: 4 << 30,
            address_bits: 47,
        },
        Self {
            name: "dg2",
            pci_id: 0x56a0,
            revision: 8,
            subslices: 32,
            eus_per_subslice: 16,
            local_memory: 16 << 30,
            address_bits: 48,
        },
    ];

    pub(crate) fn machine(&self) -> &'static Machine {
        let part = Part::with_pci_id(self.pci_id).expect("each model is a known part");
        Machine::of(part.chip.family).expect("each model is of a simulated family")
    }

    /// The classes of its engines. It has one engine of each.
    pub(crate) fn engines(&self) -> &'static [EngineClass] {
        match self.machine().capabilities.has_compute_engine {
            true => &[EngineClass::Render, EngineClass::Copy, EngineClass::Compute],
            false => &[EngineClass::Render, EngineClass::Copy],
        }
    }

    pub(crate) fn is_discrete(&self) -> bool {
        self.local_memory > 0
    }

    /// The engine that a kernel driver's class and instance stand for.
    pub(crate) fn engine(&self, class: u16, instance: u16) -> Option<EngineClass> {
        self.engines().iter().copied().find(|engine| (*engine as u16, 0) == (class, instance))
    }
}
