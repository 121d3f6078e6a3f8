//! Copies and fills that the GPU does with kernels.

use std::sync::Arc;

use gpu_mem::{GpuAddress, Heap, Memory};

use crate::error::{Error, Result, require};
use crate::grid::Grid;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::module::{LoadError, Module};
use crate::resource::Held;

const ELEMENT_SIZES: [usize; 3] = [16, 4, 1];
const GROUP_SIZE: usize = 256;
/// A launch counts its work-items in 32 bits.
const WIDEST_LAUNCH: usize = 1 << 31;

/// The source or the destination of a copy.
pub struct CopyEnd {
    address: GpuAddress,
    pitches: [usize; 2],
    /// Applied to offsets within a row.
    mask: usize,
    owner: Held,
}

impl CopyEnd {
    /// The most bytes in a pattern.
    pub const LARGEST_PATTERN: usize = 128;

    /// Rows that start at `address`, in the memory of `owner`. `pitches` has the bytes from one row
    /// to the next, and from one slice to the next.
    pub fn rows(owner: Held, address: GpuAddress, pitches: [usize; 2]) -> Self {
        Self { address, pitches, mask: usize::MAX, owner }
    }

    /// A source whose rows repeat `pattern`, which has a power of two of bytes.
    pub fn pattern(memory: &Memory, pattern: &[u8]) -> Result<Self> {
        require(
            pattern.len().is_power_of_two() && pattern.len() <= Self::LARGEST_PATTERN,
            Error::InvalidArgument,
        )?;
        let allocation = memory.allocate(Self::LARGEST_PATTERN, Heap::Data)?;
        allocation.write(0, &pattern.repeat(Self::LARGEST_PATTERN / pattern.len()));
        Ok(Self {
            address: allocation.address(),
            pitches: [0; 2],
            mask: Self::LARGEST_PATTERN - 1,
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

/// A GPU's copy kernels, one for each element size.
pub struct CopyKernels(Vec<(usize, Arc<Kernel>)>);

impl CopyKernels {
    /// Their OpenCL C, which the caller compiles: this crate runs no compiler.
    pub const SOURCE: &str = include_str!("copy.cl");

    /// The kernels in `module`, which was built from [`Self::SOURCE`].
    pub fn new(module: &Arc<Module>) -> Result<Self, LoadError> {
        let kernel = |size| Ok((size, Kernel::named(module, &format!("copy_{size}"))?));
        ELEMENT_SIZES.into_iter().map(kernel).collect::<Result<_, _>>().map(Self)
    }

    /// The launches that copy a box of `width` bytes, `height` rows and `depth` slices.
    pub fn launches(
        &self,
        from: &CopyEnd,
        to: &CopyEnd,
        [width, height, depth]: [usize; 3],
    ) -> Result<Vec<Launch>> {
        let (mut launches, mut done) = (Vec::new(), 0);
        // The widest elements that alignment allows come first, and narrower ones take what is left of each row.
        for (size, kernel) in &self.0 {
            while to.is_aligned_to(*size) && from.is_aligned_to(*size) && width - done >= *size {
                let count = ((width - done) / size).min(WIDEST_LAUNCH);
                let sizes = [from.mask as u64, (count * size) as u64, height as u64];
                let mut launch = Launch::new(kernel)?;
                for (index, value) in [to.arguments(done), from.arguments(done), sizes]
                    .as_flattened()
                    .iter()
                    .enumerate()
                {
                    launch.set_value(index, &value.to_le_bytes())?;
                }
                launch.set_grid(grid([count, height, depth])?)?;
                launch.uses.extend([to.owner.clone(), from.owner.clone()]);
                launches.push(launch);
                done += count * size;
            }
        }
        Ok(launches)
    }
}

/// Whole work-groups that cover so many elements.
fn grid([width, height, depth]: [usize; 3]) -> Result<Grid> {
    require(height.max(depth) <= WIDEST_LAUNCH, Error::TooLarge)?;
    let row = width.next_power_of_two().min(GROUP_SIZE);
    let rows = height.next_power_of_two().min(GROUP_SIZE / row);
    let global = [width.next_multiple_of(row), height.next_multiple_of(rows), depth];
    Grid::new(3, [0; 3], global.map(|size| size as u64), [row as u32, rows as u32, 1])
}
