//! The memory that one submission uses.

use gpu_kmd::GpuAddress;
use hashbrown::HashSet;

use crate::{Allocation, DeviceId, Result};

/// Up to this many buffers, a linear search beats hashing.
const FEW: usize = 16;

/// The buffers behind a set of allocations, each listed once. It does not keep them alive.
#[derive(Debug)]
pub struct Residency {
    device: DeviceId,
    list: gpu_kmd::Residency,
    first: Vec<GpuAddress>,
    others: HashSet<GpuAddress>,
}

impl Residency {
    /// An empty set for `device`.
    pub fn new(device: DeviceId) -> Self {
        Self { device, list: gpu_kmd::Residency::new(), first: Vec::new(), others: HashSet::new() }
    }

    /// Adds an allocation, in constant time, and binds it to the device if it is new there.
    #[inline]
    pub fn insert(&mut self, allocation: &Allocation) -> Result<()> {
        let key = allocation.block.address;
        if self.first.contains(&key) {
            return Ok(());
        }
        let binding = allocation.binding(self.device)?;
        if self.first.len() < FEW {
            self.first.push(key);
        } else if !self.others.insert(key) {
            return Ok(());
        }
        self.list.push(binding);
        Ok(())
    }

    /// Empties the set, and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.list.clear();
        self.first.clear();
        self.others.clear();
    }

    /// The list to submit with.
    #[inline]
    pub fn list(&mut self) -> &mut gpu_kmd::Residency {
        &mut self.list
    }
}
