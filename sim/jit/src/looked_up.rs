//! Finds the addresses that come from data which each lane loaded, such as an array of indices.
//!
//! They are usually scattered, and others usually are not. It is a guess that only orders the tests
//! of a message, so it takes the blocks in a line and ignores the edges between them.

use std::collections::HashSet;

use sim_ir::{BlockId, MAX_VALUES, Op, Routine, Value};

use crate::graph::Graph;

/// The loads at such addresses, by block and operation.
pub(crate) fn loads(routine: &Routine, graph: &Graph) -> HashSet<(BlockId, usize)> {
    let (mut found, mut loaded_dwords) = (HashSet::new(), HashSet::new());
    for &id in &graph.order {
        let mut slots = [false; MAX_VALUES];
        for (index, inst) in routine.blocks[id as usize].insts.iter().enumerate() {
            let is_loaded = |value: &Value| value.lanes > 1 && slots[usize::from(value.slot)];
            let result = match &inst.op {
                Op::Load(access) => {
                    found.extend(is_loaded(&access.low).then_some((id, index)));
                    !access.consecutive
                }
                Op::Read { region, .. } => loaded_dwords.contains(&(region.lane(0) / 4)),
                Op::Write { region, value, .. } => {
                    for dword in (0..value.lanes.into()).map(|lane| region.lane(lane) / 4) {
                        match is_loaded(value) {
                            true => loaded_dwords.insert(dword),
                            false => loaded_dwords.remove(&dword),
                        };
                    }
                    false
                }
                op => op.operands().iter().any(is_loaded),
            };
            for component in 0..inst.op.result_count() {
                slots[usize::from(inst.result.component(component).slot)] = result;
            }
        }
    }
    found
}
