//! Queues on the device. They are objects of their own type, so no call for a host queue takes one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ocl_runtime::{Error, Result};
use opencl_sys::*;

use super::context::Context;
use super::device::Device;
use crate::abi::{Handle, Held, Info, object, require};

/// The handles of the live queues, by the runtime's ids.
static HANDLES: Mutex<BTreeMap<u32, Handle<DeviceQueue>>> = Mutex::new(BTreeMap::new());

pub(crate) struct DeviceQueue {
    pub(crate) inner: Arc<ocl_runtime::DeviceQueue>,
    context: Held<Context>,
    flags: u64,
    properties: Vec<u64>,
}
object!(DeviceQueue, InvalidCommandQueue);

fn handles() -> MutexGuard<'static, BTreeMap<u32, Handle<DeviceQueue>>> {
    HANDLES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for DeviceQueue {
    fn drop(&mut self) {
        handles().remove(&self.inner.id());
    }
}

/// If a default queue is asked for and there is one, this retains that.
pub(super) fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: u64,
    size: Option<u64>,
    properties: &[u64],
) -> Result<Handle<DeviceQueue>> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _creating = ONE_AT_A_TIME.lock();
    // Intel's driver takes a size of 0 for none.
    let size = size
        .filter(|&size| size != 0)
        .map_or(Ok(ocl_runtime::DeviceQueue::PREFERRED_SIZE), u32::try_from);
    let size = size.map_err(|_| Error::InvalidValue)?;
    let inner = ocl_runtime::DeviceQueue::new(&context.inner, device.inner, size)?;
    let is_default = flags & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
    if let Some(known) =
        default_of(context, device.inner).filter(|known| is_default && known.retain().is_ok())
    {
        return Ok(known);
    }
    let properties = properties.to_vec();
    let queue = Handle::create(DeviceQueue { inner, context: context.hold(), flags, properties })?;
    handles().insert(queue.inner.id(), queue);
    if is_default {
        queue.inner.make_default();
    }
    Ok(queue)
}

pub(super) fn default_of(
    context: Handle<Context>,
    device: &ocl_runtime::Device,
) -> Option<Handle<DeviceQueue>> {
    let id = context.inner.default_device_queue(device)?;
    handles().get(&id).copied()
}

pub(crate) fn set_default(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<DeviceQueue>,
) -> Result<()> {
    require(context.inner.devices().contains(&device.inner), Error::InvalidDevice)?;
    let is_theirs = *queue.context == context && queue.inner.device() == device.inner;
    require(is_theirs, Error::InvalidCommandQueue).map(|()| queue.inner.make_default())
}

pub(super) fn get_info(queue: Handle<DeviceQueue>, name: u32, info: Info) -> Result<()> {
    match name {
        CL_QUEUE_CONTEXT => info.handle(*queue.context),
        CL_QUEUE_DEVICE => info.handle(Device::handle_of(queue.inner.device())),
        CL_QUEUE_REFERENCE_COUNT => info.uint(queue.reference_count()),
        CL_QUEUE_PROPERTIES => info.ulong(queue.flags),
        CL_QUEUE_PROPERTIES_ARRAY => info.list(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => info.handle(default_of(*queue.context, queue.inner.device())),
        CL_QUEUE_SIZE => info.uint(queue.inner.size()),
        _ => Err(Error::InvalidValue),
    }
}
