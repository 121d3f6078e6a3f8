//! Finds the launch that a walker belongs to.
//!
//! A launch carries its number as the address of one more entry of its binding table, which its
//! code never uses. That holds however launches are reordered, split or replayed.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use gpu_binfmt::{ArgKind, Pointer};
use gpu_exec::{Grid, Kernel, Launch, Resource, Result, Surface};
use gpu_mem::{GpuAddress, Residency};
use gpu_sim_abi::observer::Walker;
use parking_lot::Mutex;

/// A label must be aligned as a surface's address is.
const LABEL_STEP: u64 = 64;

/// A launch as it was enqueued. Its command holds it.
pub(crate) struct Record {
    label: u64,
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) grid: Grid,
    pub(crate) local_memory: u32,
    pub(crate) surfaces: Vec<Surface>,
    payload: Vec<u8>,
    known: Arc<Mutex<Known>>,
}

#[derive(Default)]
struct Known {
    last_label: u64,
    records: HashMap<u64, Weak<Record>>,
    /// By the address of a kernel.
    label_indices: HashMap<u64, u8>,
}

#[derive(Default)]
pub(crate) struct Launches(Arc<Mutex<Known>>);

impl Launches {
    /// A launch whose binding table is full gets no label.
    pub(crate) fn label(&self, launch: &mut Launch) {
        let (mut known, surfaces) = (self.0.lock(), launch.surfaces().to_vec());
        let (label, index) = (known.last_label + LABEL_STEP, surfaces.len() as u8);
        let surface = Surface::Buffer { address: GpuAddress::new(label), size: 4, slack: 0 };
        if launch.add_probe(surface, None).is_err() {
            return;
        }
        let record = Arc::new(Record {
            label,
            kernel: launch.kernel().clone(),
            grid: *launch.grid(),
            local_memory: launch.slm_size(),
            surfaces,
            payload: launch.payload().to_vec(),
            known: self.0.clone(),
        });
        known.last_label = label;
        known.records.insert(label, Arc::downgrade(&record));
        known.label_indices.extend(record.starts().map(|start| (start, index)));
        launch.uses.push(record);
    }

    pub(crate) fn label_index(&self, kernel: u64) -> Option<u8> {
        self.0.lock().label_indices.get(&kernel).copied()
    }

    pub(crate) fn find(&self, walker: Walker) -> Option<Arc<Record>> {
        let record = self.0.lock().records.get(&walker.label)?.upgrade()?;
        // Other code may have taken the place of a kernel that had labels.
        record.starts().contains(&walker.kernel).then_some(record)
    }
}

impl Record {
    /// Where its threads may start: a walker that generates local ids skips the code that loads them.
    fn starts(&self) -> [u64; 2] {
        [0, self.kernel.description().skip_per_thread_load_offset]
            .map(|skip| self.kernel.address().get() + u64::from(skip))
    }

    /// Its arguments that point to device memory, with their indices.
    pub(crate) fn pointers(&self) -> impl Iterator<Item = (usize, &Pointer)> {
        self.kernel.description().args.iter().enumerate().filter_map(|(index, arg)| {
            match &arg.kind {
                ArgKind::Buffer(buffer) => Some((index, &buffer.pointer)),
                _ => None,
            }
        })
    }

    pub(crate) fn address_in(&self, pointer: &Pointer) -> Option<u64> {
        let bytes = self.payload.get(pointer.address?.range())?;
        Some(GpuAddress::new(u64::from_le_bytes(bytes.try_into().ok()?)).get())
    }

    /// The global id of a group's `channel`, in the launch's dimensions.
    pub(crate) fn work_item(&self, group: [u32; 3], mut channel: u32) -> Vec<u64> {
        let (offset, global, local) = (self.grid.offset(), self.grid.global(), self.grid.local());
        let mut id = [0; 3];
        for axis in self.kernel.description().walk_order.unwrap_or([0, 1, 2]) {
            let axis = usize::from(axis).min(2);
            let first = u64::from(group[axis]) * u64::from(local[axis]);
            // A group at the edge may be smaller.
            let size = global[axis].wrapping_sub(first).clamp(1, local[axis].into()) as u32;
            id[axis] = offset[axis].wrapping_add(first).wrapping_add((channel % size).into());
            channel /= size;
        }
        id[..self.grid.dimensions()].to_vec()
    }
}

impl Resource for Record {
    fn make_resident(&self, _: &mut Residency) -> Result<()> {
        Ok(())
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        self.known.lock().records.remove(&self.label);
    }
}
