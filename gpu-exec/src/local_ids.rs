//! The per-thread part of a payload: the local id of each lane.

use gpu_binfmt::{Kernel, KernelFlags, LocalIds};

/// Functions that find the ids through their implicit arguments expect all three dimensions.
fn layout(kernel: &Kernel<'_>) -> LocalIds {
    match kernel.payload.local_ids {
        LocalIds { channels: 0, .. }
            if kernel.flags.contains(KernelFlags::IMPLICIT_ARGS_PREFIX) =>
        {
            LocalIds { channels: 3, stride: 2 * kernel.simd_size.max(16) }
        }
        own => own,
    }
}

/// The bytes that each hardware thread of `kernel` starts with.
pub(crate) fn size_per_thread(kernel: &Kernel<'_>, register_size: usize) -> usize {
    let ids = layout(kernel);
    (usize::from(ids.channels) * ids.stride as usize).max(1).next_multiple_of(register_size)
}

/// Replaces `table` with the data of all threads of a group of size `local`.
pub(crate) fn generate(
    table: &mut Vec<u8>,
    kernel: &Kernel<'_>,
    size_per_thread: usize,
    local: [u32; 3],
) {
    let (layout, lanes) = (layout(kernel), kernel.simd_size as usize);
    let items = local.iter().product::<u32>() as usize;
    table.clear();
    table.resize(items.div_ceil(lanes) * size_per_thread, 0);
    let order = kernel.walk_order.unwrap_or([0, 1, 2]).map(|axis| usize::from(axis).min(2));
    let mut id = [0u32; 3];
    let slots = table.chunks_exact_mut(size_per_thread).enumerate();
    for (thread, data) in slots {
        for lane in 0..lanes.min(items - thread * lanes) {
            for (channel, value) in id.iter().enumerate().take(layout.channels.into()) {
                let at = channel * layout.stride as usize + 2 * lane;
                if let Some(slot) = data.get_mut(at..at + 2) {
                    slot.copy_from_slice(&(*value as u16).to_le_bytes());
                }
            }
            advance(&mut id, local, order);
        }
    }
}

fn advance(id: &mut [u32; 3], local: [u32; 3], order: [usize; 3]) {
    for axis in order {
        id[axis] += 1;
        if id[axis] < local[axis] {
            return;
        }
        id[axis] = 0;
    }
}
