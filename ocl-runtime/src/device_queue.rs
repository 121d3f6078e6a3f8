//! The queues to which kernels add commands. `queue/descendants` runs those.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::context::QueueRef;
use crate::error::{Error, Result, require};
use crate::{Context, Device};

/// A queue to which kernels add commands.
pub struct DeviceQueue {
    reference: Arc<QueueRef>,
    device: &'static Device,
    context: Arc<Context>,
}

impl DeviceQueue {
    /// The size in bytes of a queue for which the application names none.
    pub const PREFERRED_SIZE: u32 = 4 << 20;
    /// The largest size.
    pub const MAX_SIZE: u32 = 16 << 20;
    /// How many queues applications are told that they can have. More are not refused.
    pub const MAX_QUEUES: u32 = 8;
    /// How many events a launch and its descendants can have in use at once.
    pub const MAX_EVENTS: u32 = gpu_compiler::contract::MAX_DEVICE_EVENTS;

    /// A queue that holds `size` bytes of commands, for `device`, which is one of `context`'s.
    pub fn new(context: &Arc<Context>, device: &'static Device, size: u32) -> Result<Arc<Self>> {
        static LAST_ID: AtomicU32 = AtomicU32::new(0);
        require(context.devices().contains(&device), Error::InvalidDevice)?;
        require((1..=Self::MAX_SIZE).contains(&size), Error::InvalidValue)?;
        let last =
            LAST_ID.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |id| id.checked_add(1));
        let reference = QueueRef { id: last.map_err(|_| Error::OutOfResources)? + 1, size };
        Ok(Arc::new(Self { reference: Arc::new(reference), device, context: context.clone() }))
    }

    /// A number that no other device queue has had.
    pub fn id(&self) -> u32 {
        self.reference.id
    }

    /// The bytes of commands that it holds.
    pub fn size(&self) -> u32 {
        self.reference.size
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The device whose kernels use it.
    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// Has `get_default_queue` return it, in the launches that are enqueued while it lives.
    pub fn make_default(self: &Arc<Self>) {
        self.context.default_queues.set(self.device, &self.reference);
    }

    pub(crate) fn reference(&self) -> QueueRef {
        *self.reference
    }
}
