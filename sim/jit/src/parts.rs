//! Cuts a large routine into parts that become functions of their own, because LLVM's time grows
//! much faster than a function's size. The state goes through memory from one part to the next.

use sim_ir::{BlockId, Routine};

use crate::graph::Graph;

/// A part ends at the first chance after this many operations.
const PART_SIZE: usize = 3000;
/// A loop of up to this many operations is never cut.
const WHOLE_LOOP_SIZE: usize = 12_000;

pub(crate) struct Parts<'a> {
    /// Each part's blocks, in order. The first part has the routine's entry.
    pub(crate) blocks: Vec<&'a [BlockId]>,
    of_block: Vec<usize>,
}

impl<'a> Parts<'a> {
    pub(crate) fn new(routine: &Routine, graph: &'a Graph) -> Parts<'a> {
        let block = |id: &BlockId| &routine.blocks[*id as usize];
        let mut before = vec![0];
        for id in &graph.order {
            before.push(before[before.len() - 1] + block(id).insts.len());
        }
        let mut is_in_loop = vec![false; graph.order.len()];
        for (last, id) in graph.order.iter().enumerate() {
            for first in block(id).end.successors().map(|next| graph.position(next)) {
                if first < last && before[last + 1] - before[first] <= WHOLE_LOOP_SIZE {
                    is_in_loop[first + 1..=last].fill(true);
                }
            }
        }

        let mut parts = Parts { blocks: Vec::new(), of_block: vec![0; routine.blocks.len()] };
        let mut start = 0;
        for (position, id) in graph.order.iter().enumerate() {
            if before[position] - before[start] > PART_SIZE && !is_in_loop[position] {
                parts.blocks.push(&graph.order[start..position]);
                start = position;
            }
            parts.of_block[*id as usize] = parts.blocks.len();
        }
        parts.blocks.push(&graph.order[start..]);
        parts
    }

    pub(crate) fn of(&self, block: BlockId) -> usize {
        self.of_block[block as usize]
    }

    /// For each part, the blocks at which it can be entered. The first part takes all of the routine's
    /// `entries`, and passes on those that are not its own.
    pub(crate) fn entries(&self, routine: &Routine, entries: &[BlockId]) -> Vec<Vec<BlockId>> {
        let mut all = vec![Vec::new(); self.blocks.len()];
        all[0].extend(entries);
        let crossing = self.blocks.iter().copied().flatten().flat_map(|&from| {
            let next = routine.blocks[from as usize].end.successors();
            next.filter(move |&to| self.of(to) != self.of(from))
        });
        for block in crossing.chain(entries.iter().copied()) {
            all[self.of(block)].push(block);
        }
        for blocks in &mut all {
            blocks.sort_unstable();
            blocks.dedup();
        }
        all
    }
}
