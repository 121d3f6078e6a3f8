//! Free ranges of addresses, taken and given back in logarithmic time however fragmented they are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Ranges that neither overlap nor touch.
#[derive(Default)]
pub(crate) struct FreeRanges {
    /// Their ends, by start.
    by_start: BTreeMap<u64, u64>,
    /// Their lengths and starts.
    by_length: BTreeSet<(u64, u64)>,
}

impl FreeRanges {
    pub(crate) fn new(range: Range<u64>) -> Self {
        let mut free = Self::default();
        free.insert(range);
        free
    }

    /// Takes `length` addresses from a multiple of `alignment`, and returns the first.
    pub(crate) fn take(&mut self, length: u64, alignment: u64) -> Option<u64> {
        let fits = |&&(room, start): &&(u64, u64)| {
            start.next_multiple_of(alignment) - start <= room - length
        };
        let at_least = |room| self.by_length.range((room, 0)..);
        // The tightest range, or else one that fits wherever it starts. A search is the last resort.
        let &(room, start) = at_least(length)
            .next()
            .filter(fits)
            .or_else(|| at_least(length.saturating_add(alignment - 1)).next())
            .or_else(|| at_least(length).find(fits))?;
        let first = start.next_multiple_of(alignment);
        self.remove(start..start + room);
        self.insert(start..first);
        self.insert(first + length..start + room);
        Some(first)
    }

    pub(crate) fn give_back(&mut self, mut range: Range<u64>) {
        if let Some((&start, &end)) = self.by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.by_start.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range);
    }

    fn insert(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.by_start.insert(range.start, range.end);
            self.by_length.insert((range.end - range.start, range.start));
        }
    }

    fn remove(&mut self, range: Range<u64>) {
        self.by_start.remove(&range.start);
        self.by_length.remove(&(range.end - range.start, range.start));
    }
}
