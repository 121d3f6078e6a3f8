//! Finds a thread that goes round in circles, which only another's write to memory can end.

use crate::thread::{Position, Status, Thread};

/// Most groups end before they have paused this often, and so pay nothing.
const FIRST_SNAPSHOT: u32 = 8;

/// Compares a group's first running thread with its past, by Brent's method.
#[derive(Default)]
pub(crate) struct Repetition {
    position: Position,
    state: Vec<u8>,
}

impl Repetition {
    /// Whether that thread is, at the group's `pause`th pause, as it was at an earlier one.
    pub(crate) fn is_found(&mut self, threads: &[Thread], pause: u32) -> bool {
        if pause == 1 {
            self.state.clear();
        }
        let running = threads.iter().find(|thread| thread.status == Status::Running);
        let Some(thread) = running.filter(|_| pause >= FIRST_SNAPSHOT) else { return false };
        let repeats = thread.position == self.position && self.state == thread.state.bytes;
        if pause.is_power_of_two() {
            self.position = thread.position;
            thread.state.bytes.as_slice().clone_into(&mut self.state);
        }
        repeats
    }
}
