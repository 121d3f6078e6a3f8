//! Reads and writes the IR's temporaries lane by lane.

use sim_ir::abi::Slots;
use sim_ir::{Kind, MAX_LANES, Value};

/// The indices of a mask's set bits.
pub(crate) fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes of values, as zero-extended bits.
pub(crate) trait Lanes {
    fn get(&self, value: Value, lane: usize) -> u64;
    fn set(&mut self, value: Value, lane: usize, bits: u64);

    #[inline(always)]
    fn word(&self, value: Value, lane: usize) -> u32 {
        self.get(value, lane) as u32
    }

    #[inline(always)]
    fn fill(&mut self, result: Value, lane: impl Fn(&Self, usize) -> u64) {
        for index in 0..usize::from(result.lanes).min(MAX_LANES) {
            self.set(result, index, lane(self, index));
        }
    }

    #[inline(always)]
    fn pack(&self, value: Value) -> u32 {
        let all = (0..MAX_LANES).fold(0, |bits, lane| bits | (self.word(value, lane) & 1) << lane);
        all & sim_ir::lane_bits(value.lanes)
    }
}

impl Lanes for Slots {
    #[inline(always)]
    fn get(&self, value: Value, lane: usize) -> u64 {
        let (slot, lane) = (usize::from(value.slot), lane % MAX_LANES);
        if value.kind == Kind::Long {
            self.longs[slot][lane]
        } else {
            self.words[slot][lane].into()
        }
    }

    #[inline(always)]
    fn set(&mut self, value: Value, lane: usize, bits: u64) {
        let (slot, lane) = (usize::from(value.slot), lane % MAX_LANES);
        match value.kind {
            Kind::Long => self.longs[slot][lane] = bits,
            Kind::Word => self.words[slot][lane] = bits as u32,
            Kind::Bool => self.words[slot][lane] = bits as u32 & 1,
        }
    }
}
