//! The default device queue of each of a context's devices.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::Device;

/// All that a launch needs of a device queue, which it may outlive. The default is no queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct QueueRef {
    /// The value of a `queue_t`.
    pub(crate) id: u32,
    pub(crate) size: u32,
}

#[derive(Default)]
pub(crate) struct DefaultQueues(Mutex<Vec<(&'static Device, Weak<QueueRef>)>>);

impl DefaultQueues {
    /// Makes `queue` the default for as long as it lives.
    pub(crate) fn set(&self, device: &'static Device, queue: &Arc<QueueRef>) {
        let mut defaults = self.0.lock();
        defaults.retain(|(own, _)| *own != device);
        defaults.push((device, Arc::downgrade(queue)));
    }

    pub(crate) fn of(&self, device: &Device) -> QueueRef {
        let defaults = self.0.lock();
        let live =
            defaults.iter().find(|(own, _)| *own == device).and_then(|(_, queue)| queue.upgrade());
        live.map(|queue| *queue).unwrap_or_default()
    }
}
