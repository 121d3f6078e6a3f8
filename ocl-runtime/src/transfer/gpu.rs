//! Transfers that the GPU does, with kernels of the driver's own.

use std::sync::Arc;

use gpu_mem::{GpuAddress, Heap};

use super::{LARGEST_PATTERN, Source, Transfer};
use crate::dispatch::{Entry, Held, Launch};
use crate::error::Result;
use crate::kernel::Arguments;
use crate::memory::Usage;
use crate::{Arg, Context, Device, NdRange, Program};

const ELEMENT_SIZES: [usize; 3] = [16, 4, 1];
const GROUP_SIZE: usize = 256;
/// A launch counts its work-items in 32 bits.
const WIDEST_LAUNCH: usize = 1 << 31;

/// A device's copy kernels, one for each element size.
pub(crate) struct CopyKernels(Vec<(usize, Arc<Entry>)>);

impl CopyKernels {
    pub(crate) fn build(device: &'static Device) -> Result<Self> {
        let program = Program::internal(device, include_str!("copy.cl"))?;
        let entry =
            |size| Ok((size, Entry::new(program.kernel_code(&format!("copy_{size}"))?, device)?));
        ELEMENT_SIZES.into_iter().map(entry).collect::<Result<_>>().map(Self)
    }
}

/// One end of a transfer, as the kernels take it.
struct End {
    address: GpuAddress,
    pitches: [usize; 2],
    /// Applied to offsets within a row.
    mask: usize,
    owner: Held,
}

impl End {
    fn of(side: &super::Side, usage: Usage, device: &Device) -> Option<Self> {
        let &(address, _) =
            side.gpu.as_ref().filter(|_| side.placement.is_within_reach_of(device.id()))?;
        let owner = side.resource(usage)?;
        let [_, height, depth] = side.rows.region;
        let pitches = [(height, side.rows.row_pitch), (depth, side.rows.slice_pitch)];
        Some(Self {
            address,
            pitches: pitches.map(|(count, pitch)| if count > 1 { pitch } else { 0 }),
            mask: usize::MAX,
            owner,
        })
    }

    fn of_pattern(context: &Context, pattern: &[u8]) -> Option<Self> {
        let allocation = context.memory().allocate(LARGEST_PATTERN, Heap::Data).ok()?;
        allocation.write(0, &pattern.repeat(LARGEST_PATTERN / pattern.len()));
        Some(Self {
            address: allocation.address(),
            pitches: [0; 2],
            mask: LARGEST_PATTERN - 1,
            owner: Arc::new(allocation),
        })
    }

    fn is_aligned_to(&self, size: usize) -> bool {
        (self.address.get() as usize | self.pitches[0] | self.pitches[1]).is_multiple_of(size)
    }

    /// The kernel's three arguments for the rows from byte `x` on.
    fn arguments(&self, x: usize) -> [u64; 3] {
        [
            (self.address + (x & self.mask) as u64).canonical(),
            self.pitches[0] as u64,
            self.pitches[1] as u64,
        ]
    }
}

impl Transfer {
    /// Whether the GPU can reach both ends.
    pub(super) fn is_between_gpu_memory(&self) -> bool {
        self.to.gpu.is_some() && !matches!(&self.from, Source::Memory(from) if from.gpu.is_none())
    }

    /// The launches that do it on `device`. There are none if it touches the application's own
    /// memory or another GPU's, or if there is no compiler to build the kernels with.
    pub(crate) fn launches(
        &self,
        context: &Arc<Context>,
        device: &'static Device,
    ) -> Option<Vec<Launch>> {
        let to = End::of(&self.to, self.to.usage_as_destination(), device)?;
        let from = match &self.from {
            Source::Memory(side) => End::of(side, Usage::Read, device)?,
            Source::Pattern(pattern) => End::of_pattern(context, pattern)?,
        };
        let [width, height, depth] = self.to.rows.region;
        let (mut launches, mut done) = (Vec::new(), 0);
        // The widest elements that alignment allows come first, and narrower ones take what is left of each row.
        for (size, entry) in &device.copy_kernels()?.0 {
            while to.is_aligned_to(*size) && from.is_aligned_to(*size) && width - done >= *size {
                let count = ((width - done) / size).min(WIDEST_LAUNCH);
                let sizes = [from.mask as u64, (count * size) as u64, height as u64];
                let values = [to.arguments(done), from.arguments(done), sizes];
                let mut launch =
                    launch(context, entry, values.as_flattened(), [count, height, depth]).ok()?;
                launch.uses.extend([to.owner.clone(), from.owner.clone()]);
                launches.push(launch);
                done += count * size;
            }
        }
        Some(launches)
    }
}

fn launch(
    context: &Arc<Context>,
    entry: &Arc<Entry>,
    values: &[u64],
    [width, height, depth]: [usize; 3],
) -> Result<Launch> {
    let mut arguments = Arguments::new(values.len());
    for (index, (declared, value)) in entry.kernel().args.iter().zip(values).enumerate() {
        arguments.set(context, index, &declared.kind, Arg::Value(&value.to_le_bytes()))?;
    }
    let mut launch = Launch::new(entry.clone());
    arguments.bind(context, entry, &mut launch)?;
    let row = width.next_power_of_two().min(GROUP_SIZE);
    let rows = height.next_power_of_two().min(GROUP_SIZE / row);
    let global = [width.next_multiple_of(row), height.next_multiple_of(rows), depth];
    launch.set_range(&NdRange::new(None, &global, Some(&[row, rows, 1]))?)?;
    Ok(launch)
}
