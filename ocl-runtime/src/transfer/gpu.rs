//! Transfers that the GPU does, with kernels of the driver's own.

use gpu_exec::{CopyEnd, CopyKernels, Launch};

use super::{Side, Source, Transfer};
use crate::Device;
use crate::allocation::Usage;

impl Side {
    fn for_kernels(&self, usage: Usage, device: &Device) -> Option<CopyEnd> {
        let &(address, _) =
            self.gpu.as_ref().filter(|_| self.placement.is_within_reach_of(device.gpu.id()))?;
        // A pitch that is never used must not spoil the alignment.
        let [_, height, depth] = self.rows.region;
        let pitches = [(height, self.rows.row_pitch), (depth, self.rows.slice_pitch)];
        let pitches = pitches.map(|(count, pitch)| if count > 1 { pitch } else { 0 });
        Some(CopyEnd::rows(self.resource(usage)?, address, pitches))
    }
}

impl Transfer {
    /// Whether the GPU can reach both ends.
    pub(crate) fn is_between_gpu_memory(&self) -> bool {
        self.to.gpu.is_some() && !matches!(&self.from, Source::Memory(from) if from.gpu.is_none())
    }

    /// The launches that do it on `device`. There are none if it touches the application's own
    /// memory or another GPU's, or if there are no `kernels`.
    pub(crate) fn launches(
        &self,
        device: &'static Device,
        kernels: fn(&'static Device) -> Option<&'static CopyKernels>,
    ) -> Option<Vec<Launch>> {
        let to = self.to.for_kernels(self.to.usage_as_destination(), device)?;
        let from = match &self.from {
            Source::Memory(side) => side.for_kernels(Usage::Read, device)?,
            Source::Pattern(pattern) => CopyEnd::pattern(device.gpu.memory(), pattern).ok()?,
        };
        kernels(device)?.launches(&from, &to, self.to.rows.region).ok()
    }
}
