//! Device-side enqueue.
//!
//! The compiler lowers its built-ins to calls of a library, which leaves a record of each command
//! in an [arena](arena). A launch from the host and all its descendants are a [`Family`]. They run in
//! waves: when one has ended, the host reads the records, and launches the commands that are ready.

mod arena;
mod family;
mod schedule;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use gpu_binfmt::ValueArg;
use parking_lot::Mutex;

use crate::error::{Error, Result, require};
use crate::{Context, Device, KernelCode, Mem};

pub(crate) use family::{Family, Runner};

/// What a kernel has if it uses device-side enqueue.
#[derive(Clone)]
pub(crate) struct Parenthood {
    /// Where it takes the address of its frame.
    pub(crate) frame: ValueArg,
    /// The blocks of its program, by number. A block's own kernel lists none.
    pub(crate) blocks: Arc<[Arc<KernelCode>]>,
}

/// All that a launch needs of a device queue, which it may outlive. The default is no queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct QueueRef {
    /// The value of a `queue_t`.
    pub(crate) id: u32,
    size: u32,
}

/// What a launch from the host passes on to its descendants.
#[derive(Clone)]
pub(crate) struct Bequest {
    /// The default queue, and then those among its arguments.
    pub(crate) queues: Vec<QueueRef>,
    pub(crate) images: Vec<Weak<Mem>>,
}

/// A queue to which kernels add commands.
pub struct DeviceQueue {
    reference: QueueRef,
    device: &'static Device,
    context: Arc<Context>,
}

/// The default queues of a context's devices.
#[derive(Default)]
pub(crate) struct DefaultQueues(Mutex<Vec<(&'static Device, QueueRef, Weak<DeviceQueue>)>>);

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
        Ok(Arc::new(Self { reference, device, context: context.clone() }))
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
        let mut defaults = self.context.default_queues.0.lock();
        defaults.retain(|(device, ..)| *device != self.device);
        defaults.push((self.device, self.reference, Arc::downgrade(self)));
    }

    pub(crate) fn reference(&self) -> QueueRef {
        self.reference
    }
}

impl Context {
    /// The [id](DeviceQueue::id) of the default device queue of `device`.
    pub fn default_device_queue(&self, device: &Device) -> Option<u32> {
        Some(self.default_queue_ref(device).id).filter(|&id| id != 0)
    }

    pub(crate) fn default_queue_ref(&self, device: &Device) -> QueueRef {
        let defaults = self.default_queues.0.lock();
        let live =
            defaults.iter().find(|(own, _, queue)| *own == device && queue.strong_count() > 0);
        live.map(|(_, reference, _)| *reference).unwrap_or_default()
    }
}
