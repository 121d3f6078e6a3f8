//! Where launches leave their printf records.

use std::sync::Arc;

use gpu_mem::{Allocation, Heap};

use crate::error::Result;
use crate::family::Direction;
use crate::gpu::Gpu;
use crate::own_memory::OwnMemory;

const HEADER: usize = size_of::<u32>();

/// The memory that kernels print to: the offset of the end of the records, and then the records.
#[derive(Clone)]
pub struct PrintfBuffer(OwnMemory);

impl PrintfBuffer {
    /// The size of a printf buffer. The compiler builds this size into the code that appends records.
    pub const SIZE: usize = 4 << 20;

    pub(crate) fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let buffer = Self(OwnMemory::new(gpu, Self::SIZE, Heap::Data)?);
        buffer.clear(HEADER).map(|()| buffer)
    }

    pub(crate) fn allocation(&self) -> &Arc<Allocation> {
        self.0.allocation()
    }

    /// Empties it, and returns its bytes if it had records, for `gpu_binfmt::printf` to read. The
    /// launches that print to it must have ended.
    pub fn take_records(&self) -> Result<Option<Vec<u8>>> {
        let mut end = [0; HEADER];
        self.0.copy(Direction::Download, 0..HEADER)?;
        self.allocation().read(0, &mut end);
        let end = (u32::from_le_bytes(end) as usize).min(Self::SIZE);
        if end <= HEADER {
            return Ok(None);
        }
        let mut records = vec![0; end];
        self.0.copy(Direction::Download, HEADER..end)?;
        self.allocation().read(0, &mut records);
        self.clear(end).map(|()| Some(records))
    }

    fn clear(&self, end: usize) -> Result<()> {
        self.allocation().write(0, &(HEADER as u32).to_le_bytes());
        self.allocation().write(HEADER, &vec![0; end - HEADER]);
        self.0.copy(Direction::Upload, 0..end)
    }
}
