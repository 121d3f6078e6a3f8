//! Where launches leave their printf records.

use std::sync::Arc;

use gpu_mem::{Allocation, Heap};

use super::{Direction, OwnMemory};
use crate::error::Result;
use crate::{Context, Device, KernelCode};

/// The compiler builds this size into the code that appends records.
pub(crate) const PRINTF_BUFFER_SIZE: usize = 4 << 20;
const HEADER: usize = size_of::<u32>();

/// The records, behind the offset of their end.
#[derive(Clone)]
pub(crate) struct PrintfBuffer(OwnMemory);

impl PrintfBuffer {
    pub(super) fn new(device: &'static Device) -> Result<Self> {
        let buffer = Self(OwnMemory::new(device, PRINTF_BUFFER_SIZE, Heap::Data)?);
        buffer.clear(HEADER).map(|()| buffer)
    }

    pub(super) fn allocation(&self) -> &Arc<Allocation> {
        self.0.allocation()
    }

    /// Prints what a launch of `code`, which has ended, left here.
    pub(crate) fn drain(&self, code: &KernelCode, context: &Context) {
        match self.take_records() {
            Ok(Some(records)) => context.print(code, &records),
            Ok(None) => {}
            Err(error) => tracing::error!(%error, "a kernel's output is lost"),
        }
    }

    fn take_records(&self) -> Result<Option<Vec<u8>>> {
        let mut end = [0; HEADER];
        self.0.copy(Direction::Download, 0..HEADER)?;
        self.allocation().read(0, &mut end);
        let end = (u32::from_le_bytes(end) as usize).min(PRINTF_BUFFER_SIZE);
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
