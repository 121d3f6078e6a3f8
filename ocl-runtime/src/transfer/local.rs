//! Transfers from and to a GPU's local memory, which the host waits for.

use std::sync::Arc;

use gpu_exec::{Direction, Held, Result};

use super::{Side, Source, Transfer};
use crate::allocation::{Claim, Placement, Usage};

impl Side {
    /// The same rows as the host has them.
    pub(crate) fn shadow(&self) -> Self {
        Self::on_host(self.host, self.rows)
    }

    fn is_local(&self) -> bool {
        matches!(self.placement, Placement::Local(_))
    }

    /// How a transfer uses its destination, from the first row to the last.
    pub(super) fn usage_as_destination(&self) -> Usage {
        if self.rows.bytes() == self.rows.extent() { Usage::Overwrite } else { Usage::Modify }
    }

    fn claim(&self, usage: Usage) -> Option<Claim> {
        let (Placement::Roaming(copies), Some((address, object))) = (&self.placement, &self.gpu)
        else {
            return None;
        };
        let range = address.get()..address.get() + self.rows.extent() as u64;
        Some(Claim { copies: copies.clone(), range, usage, _object: object.clone() })
    }

    /// What a launch must hold to use it. Of a roaming object, that is only this part.
    pub(super) fn resource(&self, usage: Usage) -> Option<Held> {
        match self.claim(usage) {
            Some(claim) => Some(Arc::new(claim)),
            None => self.gpu.as_ref().map(|(_, owner)| owner.clone()),
        }
    }

    fn bring_to_host(&self, usage: Usage) -> Result<()> {
        self.claim(usage).map_or(Ok(()), |claim| claim.copies.prepare(claim.range, None, usage))
    }

    /// Copies between this side, if it is in local memory, and `other` as the host sees that.
    fn blit(&self, direction: Direction, other: &Self) -> Result<()> {
        let (Placement::Local(device), Some((address, owner))) = (&self.placement, &self.gpu)
        else {
            return Ok(());
        };
        let offsets = self.rows.offsets().zip(other.rows.offsets());
        let rows =
            offsets.map(|(own, others)| (*address + own as u64, other.host.add(others).as_ptr()));
        // SAFETY: `other` is a checked range of an object that the transfer holds, or a `HostPtr`.
        unsafe { device.gpu.copy_rows(direction, &**owner, rows, self.rows.width()) }
    }
}

impl Transfer {
    /// What the host cannot hand to the blitter as it is goes through the destination's shadow.
    pub(super) fn run_with_blitter(&self) -> Result<()> {
        if let Source::Memory(from) = &self.from {
            from.bring_to_host(Usage::Read)?;
        }
        self.to.bring_to_host(self.to.usage_as_destination())?;
        match &self.from {
            Source::Memory(from) if from.is_local() => from.blit(Direction::Download, &self.to)?,
            Source::Memory(from) if self.to.is_local() => {
                return self.to.blit(Direction::Upload, from);
            }
            _ => self.run_on_cpu(),
        }
        self.to.blit(Direction::Upload, &self.to)
    }
}
