//! GPU address spaces.

use crate::device::log_failed_release;
use crate::{Binding, Buffer, Device, GpuAddress, Result};

/// A set of page tables, which contexts can share.
#[derive(Debug)]
pub struct AddressSpace {
    pub(crate) device: Device,
    pub(crate) id: u32,
}

impl Device {
    /// Creates an empty address space.
    pub fn create_address_space(&self) -> Result<AddressSpace> {
        let id = self.driver().create_address_space(self.node())?;
        Ok(AddressSpace { device: self.clone(), id })
    }
}

impl AddressSpace {
    /// The GPU that this address space belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Places all of `buffer` at `address`, which is aligned to a page.
    pub fn bind(&self, buffer: &Buffer, address: GpuAddress) -> Result<Binding> {
        let binding = Binding { handle: buffer.backing.handle(), address, size: buffer.size() };
        self.device.driver().bind(self.device.node(), self.id, binding, buffer.backing)?;
        Ok(binding)
    }

    /// Frees a binding's addresses. Call it once no batch uses them, before the buffer is dropped.
    pub fn unbind(&self, binding: Binding) -> Result<()> {
        self.device.driver().unbind(self.device.node(), self.id, binding)
    }
}

impl Drop for AddressSpace {
    fn drop(&mut self) {
        log_failed_release(self.device.driver().destroy_address_space(self.device.node(), self.id));
    }
}
