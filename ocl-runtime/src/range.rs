//! Index spaces, and how they divide into work-groups.

use gpu_exec::Grid;

use crate::error::{Error, Result, require};

/// The index space of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    dimensions: u32,
    offset: [u64; 3],
    global: [u64; 3],
    local: Option<[u32; 3]>,
}

impl NdRange {
    /// A range of one to three dimensions. Without `local`, the driver chooses the work-group size.
    #[inline]
    pub fn new(
        offset: Option<&[usize]>,
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Result<Self> {
        require((1..=3).contains(&global.len()), Error::InvalidWorkDimension)?;
        let along_axes = |sizes: &[usize], unused: usize| -> Result<_> {
            require(sizes.len() == global.len(), Error::InvalidWorkDimension)?;
            Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(unused) as u64))
        };
        let narrow = |sizes: [u64; 3]| {
            require(sizes.iter().all(|&size| size <= u32::MAX.into()), Error::InvalidWorkItemSize)
                .map(|()| sizes.map(|size| size as u32))
        };
        let range = Self {
            dimensions: global.len() as u32,
            global: along_axes(global, 1)?,
            offset: offset.map_or(Ok([0; 3]), |offset| along_axes(offset, 0))?,
            local: local.map(|local| narrow(along_axes(local, 1)?)).transpose()?,
        };
        let fits = |axis: usize| range.offset[axis].checked_add(range.global[axis]).is_some();
        require((0..3).all(fits), Error::InvalidGlobalOffset)?;
        Ok(range)
    }

    /// Whether a size or an index has more than the 32 bits that ordinary code is given.
    #[inline]
    pub(crate) fn is_wide(&self) -> bool {
        (0..3).any(|axis| self.offset[axis] + self.global[axis] > u32::MAX.into())
    }

    /// How many dimensions it has.
    pub fn dimensions(&self) -> usize {
        self.dimensions as usize
    }

    /// Its first index in each dimension.
    pub fn offset(&self) -> Vec<usize> {
        self.list(self.offset)
    }

    /// Its size in each dimension.
    pub fn global(&self) -> Vec<usize> {
        self.list(self.global)
    }

    /// The size of its work-groups, if one was given.
    pub fn local(&self) -> Option<Vec<usize>> {
        self.local.map(|local| self.list(local.map(u64::from)))
    }

    fn list(&self, sizes: [u64; 3]) -> Vec<usize> {
        sizes[..self.dimensions()].iter().map(|&size| size as usize).collect()
    }

    /// Divides the range into work-groups that `rules` allow.
    pub(crate) fn divide(&self, rules: &GroupRules) -> Result<Grid> {
        let local = self.local.or(rules.required).unwrap_or_else(|| rules.choose(self.global));
        let empty = self.global.contains(&0);
        let local = if empty { local.map(|size| size.max(1)) } else { local };
        let items = local.iter().fold(1u64, |items, &size| items.saturating_mul(size.into()));
        require(
            rules.required.is_none_or(|required| required == local),
            Error::InvalidWorkGroupSize,
        )?;
        require(local.iter().all(|&size| size <= rules.max_items), Error::InvalidWorkItemSize)?;
        require((1..=rules.max_items.into()).contains(&items), Error::InvalidWorkGroupSize)?;
        let grid = Grid::new(self.dimensions, self.offset, self.global, local)?;
        require(rules.non_uniform || grid.is_uniform(), Error::InvalidWorkGroupSize)?;
        Ok(grid)
    }
}

/// What a kernel and its device ask of work-groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupRules {
    pub(crate) required: Option<[u32; 3]>,
    pub(crate) max_items: u32,
    pub(crate) simd: u32,
    pub(crate) non_uniform: bool,
    /// How many groups it takes to occupy the whole device.
    pub(crate) groups_to_fill: u32,
}

impl GroupRules {
    const PREFERRED_ITEMS: u32 = 256;
    /// Leaves room for several rows in a group, so that neighbours share cache lines.
    const PREFERRED_ROW: u32 = 64;

    /// A work-group size that fills its hardware threads, yet leaves enough groups to fill the device.
    fn choose(&self, global: [u64; 3]) -> [u32; 3] {
        let items = global.iter().fold(1u64, |items, &size| items.saturating_mul(size));
        let items = u32::try_from(items).unwrap_or(u32::MAX);
        let share = (items / self.groups_to_fill).clamp(self.simd, Self::PREFERRED_ITEMS);
        let target = (1 << share.ilog2()).min(self.max_items);
        let row = self.side(global[0], target.min(Self::PREFERRED_ROW));
        let y = largest_divisor(global[1], target / row, 1).unwrap_or(1);
        let z = largest_divisor(global[2], target / (row * y), 1).unwrap_or(1);
        [self.side(global[0], target / (y * z)), y, z]
    }

    /// The length, up to `limit`, of a group's side along the axis that SIMD lanes follow.
    fn side(&self, size: u64, limit: u32) -> u32 {
        largest_divisor(size, limit, self.simd).unwrap_or_else(|| {
            match self.non_uniform && size > limit.into() {
                true => limit,
                false => largest_divisor(size, limit, 1).unwrap_or(1),
            }
        })
    }
}

/// The largest multiple of `step`, up to `limit`, that divides `size`.
fn largest_divisor(size: u64, limit: u32, step: u32) -> Option<u32> {
    (1..=size.min(limit.into()) as u32 / step)
        .rev()
        .map(|count| count * step)
        .find(|&divisor| size.is_multiple_of(divisor.into()))
}
