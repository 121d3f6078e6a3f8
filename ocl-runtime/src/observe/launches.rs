//! Finds the launch that a walker belongs to.
//!
//! A launch carries its number as the address of one more entry of its binding table, which its
//! code never uses. That holds however launches are reordered, split or replayed.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use gpu_binfmt::{ArgKind, Pointer};
use gpu_mem::{GpuAddress, Residency};
use gpu_sim_abi::observer::Walker;
use parking_lot::Mutex;

use crate::dispatch::{Launch, Resource, Surface};
use crate::kernel::Grid;
use crate::tool::BINDING_TABLE_LIMIT;
use crate::{KernelCode, Result};

/// A label must be aligned as a surface's address is.
const LABEL_STEP: u64 = 64;

/// A launch as it was enqueued. Its command holds it.
pub(super) struct Record {
    label: u64,
    pub(super) code: Arc<KernelCode>,
    pub(super) grid: Grid,
    pub(super) local_memory: u32,
    pub(super) surfaces: Vec<Surface>,
    payload: Vec<u8>,
    launches: &'static Launches,
}

#[derive(Default)]
struct Known {
    last_label: u64,
    records: HashMap<u64, Weak<Record>>,
    /// By the address of a kernel.
    label_indices: HashMap<u64, u8>,
}

#[derive(Default)]
pub(super) struct Launches(Mutex<Known>);

impl Launches {
    #[cold]
    pub(super) fn label(&'static self, launch: &mut Launch) {
        let index = launch.entry.kernel().binding_table_size;
        if index >= BINDING_TABLE_LIMIT {
            return;
        }
        launch.surfaces.truncate(index as usize);
        let mut known = self.0.lock();
        known.last_label += LABEL_STEP;
        let record = Arc::new(Record {
            label: known.last_label,
            code: launch.entry.code.clone(),
            grid: launch.grid,
            local_memory: launch.slm_size,
            surfaces: launch.surfaces.clone(),
            payload: launch.payload.clone(),
            launches: self,
        });
        known.records.insert(record.label, Arc::downgrade(&record));
        known.label_indices.extend(record.starts().map(|start| (start, index as u8)));
        let address = GpuAddress::new(record.label);
        launch.surfaces.push(Surface::Buffer { address, size: 4, slack: 0 });
        launch.uses.push(record);
    }

    pub(super) fn label_index(&self, kernel: u64) -> Option<u8> {
        self.0.lock().label_indices.get(&kernel).copied()
    }

    pub(super) fn find(&self, walker: Walker) -> Option<Arc<Record>> {
        let record = self.0.lock().records.get(&walker.label)?.upgrade()?;
        // Other code may have taken the place of a kernel that had labels.
        record.starts().contains(&walker.kernel).then_some(record)
    }
}

impl Record {
    /// Where its threads may start: a walker that generates local ids skips the code that loads them.
    fn starts(&self) -> [u64; 2] {
        [0, self.code.info().skip_per_thread_load_offset]
            .map(|skip| self.code.entry().get() + u64::from(skip))
    }

    /// Its arguments that point to device memory, with their indices.
    pub(super) fn pointers(&self) -> impl Iterator<Item = (usize, &Pointer)> {
        self.code.info().args.iter().enumerate().filter_map(|(index, arg)| match &arg.kind {
            ArgKind::Buffer(buffer) => Some((index, &buffer.pointer)),
            _ => None,
        })
    }

    pub(super) fn address_in(&self, pointer: &Pointer) -> Option<u64> {
        let bytes = self.payload.get(pointer.address?.range())?;
        Some(GpuAddress::new(u64::from_le_bytes(bytes.try_into().ok()?)).get())
    }

    /// The global id of a group's `channel`, in the launch's dimensions.
    pub(super) fn work_item(&self, group: [u32; 3], mut channel: u32) -> Vec<u64> {
        let Grid { offset, global, local, dimensions, .. } = self.grid;
        let mut id = [0; 3];
        for axis in self.code.info().walk_order.unwrap_or([0, 1, 2]) {
            let axis = usize::from(axis).min(2);
            let first = u64::from(group[axis]) * u64::from(local[axis]);
            // A group at the edge may be smaller.
            let size = global[axis].wrapping_sub(first).clamp(1, local[axis].into()) as u32;
            id[axis] = offset[axis].wrapping_add(first).wrapping_add((channel % size).into());
            channel /= size;
        }
        id[..dimensions as usize].to_vec()
    }
}

impl Resource for Record {
    fn make_resident(&self, _: &mut Residency) -> Result<()> {
        Ok(())
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        self.launches.0.lock().records.remove(&self.label);
    }
}
