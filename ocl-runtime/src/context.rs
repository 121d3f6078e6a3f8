//! Contexts: the devices that share a set of objects.

use std::io::Write;
use std::sync::{Arc, OnceLock, Weak};

use gpu_mem::Memory;
use parking_lot::Mutex;

use crate::device_queue::DefaultQueues;
use crate::error::{Error, Result, require};
use crate::helpers::{self, Destructors};
use crate::memory::SharedAllocations;
use crate::{Device, KernelCode, Queue};

/// Is told of errors that happen after the call which caused them has returned.
pub type Notify = Box<dyn Fn(&str) + Send + Sync>;
/// Is given what one launch printed.
pub type PrintfSink = Box<dyn Fn(&[u8]) + Send + Sync>;

/// How a context is created.
#[derive(Default)]
pub struct ContextOptions {
    /// Where errors go that no call can return, in place of standard error.
    pub notify: Option<Notify>,
    /// Where kernels print to, in place of standard output.
    pub printf_sink: Option<PrintfSink>,
    /// The most bytes of text that a launch may print.
    pub printf_buffer_size: Option<usize>,
}

/// A set of devices, and the objects that they share.
pub struct Context {
    devices: Vec<&'static Device>,
    max_alloc_size: usize,
    options: ContextOptions,
    queues: Mutex<Vec<Weak<Queue>>>,
    pub(crate) default_queues: DefaultQueues,
    pub(crate) shared: SharedAllocations,
    pub(crate) tool: OnceLock<Box<dyn crate::Tool>>,
    destructors: Destructors,
}

impl Context {
    /// A context of `devices`, in which repeats are ignored.
    pub fn new(devices: &[&'static Device], options: ContextOptions) -> Result<Arc<Self>> {
        helpers::check_process()?;
        helpers::reserve_thread()?;
        let max_alloc_size =
            devices.iter().map(|device| device.limits().max_alloc_size as usize).max();
        let is_first = |&(index, device): &(usize, &&Device)| !devices[..index].contains(device);
        Ok(Arc::new(Self {
            max_alloc_size: max_alloc_size.ok_or(Error::InvalidValue)?,
            devices: devices
                .iter()
                .enumerate()
                .filter(is_first)
                .map(|(_, device)| *device)
                .collect(),
            options,
            queues: Mutex::default(),
            default_queues: DefaultQueues::default(),
            shared: SharedAllocations::default(),
            tool: OnceLock::new(),
            destructors: Destructors::default(),
        }))
    }

    /// Its devices.
    pub fn devices(&self) -> &[&'static Device] {
        &self.devices
    }

    /// Runs `callback` when the context and all its objects have gone.
    pub fn on_destroy(&self, callback: Box<dyn FnOnce() + Send>) {
        self.destructors.push(callback);
    }

    pub(crate) fn memory(&self) -> &Memory {
        self.devices[0].memory()
    }

    pub(crate) fn max_alloc_size(&self) -> usize {
        self.max_alloc_size
    }

    pub(crate) fn check_is(self: &Arc<Self>, other: &Arc<Self>) -> Result<()> {
        require(Arc::ptr_eq(self, other), Error::InvalidContext)
    }

    pub(crate) fn add_queue(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        // Sweeping only when the list is full keeps the cost of a queue constant.
        if queues.len() == queues.capacity() {
            queues.retain(|queue| queue.strong_count() > 0);
            let live = queues.len();
            queues.reserve(live);
        }
        queues.push(Arc::downgrade(queue));
    }

    /// Has every queue get on with its commands, and tells whether any had some.
    pub(crate) fn hasten_queues(&self) -> bool {
        let queues: Vec<_> = self.queues.lock().iter().filter_map(Weak::upgrade).collect();
        queues.iter().filter(|queue| queue.hasten()).count() > 0
    }

    /// Tells the user and the application of a failure that no call can return.
    pub(crate) fn report(self: &Arc<Self>, message: String) {
        if tracing::enabled!(tracing::Level::ERROR) {
            tracing::error!("{message}");
        } else if self.options.notify.is_none() {
            helpers::tell_user(format_args!("{message}"));
        }
        if self.options.notify.is_some() {
            let context = self.clone();
            helpers::call_back(Box::new(move || {
                context.options.notify.iter().for_each(|notify| notify(&message))
            }));
        }
    }

    /// Delivers what a launch printed.
    pub(crate) fn print(&self, code: &KernelCode, records: &[u8]) {
        let limit = self.options.printf_buffer_size.unwrap_or(usize::MAX);
        let text = code.format_printf(records, limit);
        match &self.options.printf_sink {
            Some(sink) => sink(&text),
            None => {
                let mut stdout = std::io::stdout().lock();
                if let Err(error) = stdout.write_all(&text).and_then(|()| stdout.flush()) {
                    tracing::warn!(%error, "a kernel's output is lost");
                }
            }
        }
    }
}
