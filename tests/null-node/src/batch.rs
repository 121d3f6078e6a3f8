//! Follows a batch, for its jumps and its writes to memory.

use std::sync::atomic::{AtomicU64, Ordering};

use gpu_cmds::CommandSet;
use gpu_cmds::gen12lp::{
    Command, GpgpuWalker, MiBatchBufferEnd, MiBatchBufferStart, PipeControl, PostSync,
};
use gpu_kmd::GpuAddress;

const fn opcode(header: u32) -> u32 {
    header >> if header >> 29 == 0 { 23 } else { 16 }
}

const END: u32 = opcode(MiBatchBufferEnd::HEADER);
const START: u32 = opcode(MiBatchBufferStart::HEADER);
const PIPE_CONTROL: u32 = opcode(PipeControl::HEADER);
const WALKER: u32 = opcode(GpgpuWalker::HEADER);

/// An object of a submission.
pub(crate) struct Window {
    pub(crate) address: GpuAddress,
    pub(crate) size: u64,
    pub(crate) host: usize,
}

fn find(windows: &[Window], address: u64) -> Option<*mut u32> {
    windows.iter().find_map(|window| {
        let offset = GpuAddress::new(address).get().wrapping_sub(window.address.get());
        (offset < window.size).then(|| (window.host + offset as usize) as *mut u32)
    })
}

/// Returns how many walkers the batch has, unless it uses memory that is not in `windows`.
///
/// # Safety
/// The windows must be mapped, and the batch must end within them.
pub(crate) unsafe fn run(
    windows: &[Window],
    start: GpuAddress,
    ticks: impl Fn() -> u64,
) -> Option<u64> {
    let (mut next, mut caller, mut walkers) = (find(windows, start.get())?, None, 0);
    loop {
        // SAFETY: by this function's contract.
        let command = unsafe { std::slice::from_raw_parts(next, Command::length(*next)) };
        next = next.wrapping_add(command.len());
        match opcode(command[0]) {
            WALKER => walkers += 1,
            END => match caller.take() {
                Some(caller) => next = caller,
                None => return Some(walkers),
            },
            START => {
                let jump = MiBatchBufferStart::decode(command);
                caller = if jump.second_level { Some(next) } else { caller };
                next = find(windows, jump.address)?;
            }
            PIPE_CONTROL => {
                let PipeControl { post_sync, address, immediate, .. } =
                    PipeControl::decode(command);
                if post_sync != PostSync::NONE {
                    let value =
                        if post_sync == PostSync::WRITE_IMMEDIATE { immediate } else { ticks() };
                    // SAFETY: the address is in a window, and hardware needs it aligned too.
                    unsafe { AtomicU64::from_ptr(find(windows, address)?.cast()) }
                        .store(value, Ordering::Release);
                }
            }
            _ => {}
        }
    }
}
