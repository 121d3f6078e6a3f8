//! `cl_khr_command_buffer`: the object and its queries.

pub(crate) mod mutable;
pub(crate) mod record;

use std::sync::Mutex;

use ocl_runtime::{CommandBufferState, Error, Result};

use super::device::QUEUE_PROPERTIES;
use super::event::Events;
use super::queue::Queue;
use crate::abi::{Handle, Held, Info, Properties, Raw, handles, object, require};

// The bindings have an older revision of this extension.
const FLAGS: u64 = 0x1293;
const MUTABLE_DISPATCH_ASSERTS: u64 = 0x12b7;
const FLAG_SIMULTANEOUS_USE: u64 = 1 << 0;
const FLAG_MUTABLE: u64 = 1 << 1;
const ASSERT_NO_ADDITIONAL_WORK_GROUPS: u64 = 1 << 0;
const INFO_QUEUES: u32 = 0x1294;
const INFO_NUM_QUEUES: u32 = 0x1295;
const INFO_REFERENCE_COUNT: u32 = 0x1296;
const INFO_STATE: u32 = 0x1297;
const INFO_PROPERTIES_ARRAY: u32 = 0x1298;
const INFO_CONTEXT: u32 = 0x1299;
const COMMAND_COMMAND_BUFFER: u32 = 0x12a8;
const DEVICE_CAPABILITIES: u32 = 0x12a9;
const DEVICE_SUPPORTED_QUEUE_PROPERTIES: u32 = 0x129a;
const DEVICE_REQUIRED_QUEUE_PROPERTIES: u32 = 0x12aa;
const DEVICE_MUTABLE_DISPATCH_CAPABILITIES: u32 = 0x12b0;
const CAPABILITY_KERNEL_PRINTF: u64 = 1 << 0;
const CAPABILITY_DEVICE_SIDE_ENQUEUE: u64 = 1 << 1;
const CAPABILITY_SIMULTANEOUS_USE: u64 = 1 << 2;

pub(crate) struct CommandBuffer {
    inner: ocl_runtime::CommandBuffer,
    commands: Mutex<Vec<Held<mutable::MutableCommand>>>,
    queue: Held<Queue>,
    properties: Vec<u64>,
    asserts: u64,
}
object!(CommandBuffer, InvalidCommandBuffer);

/// The device queries of both extensions.
pub(crate) fn get_device_info(name: u32, info: Info) -> Result<()> {
    match name {
        DEVICE_CAPABILITIES => info.ulong(
            CAPABILITY_KERNEL_PRINTF | CAPABILITY_DEVICE_SIDE_ENQUEUE | CAPABILITY_SIMULTANEOUS_USE,
        ),
        DEVICE_SUPPORTED_QUEUE_PROPERTIES => info.ulong(QUEUE_PROPERTIES),
        DEVICE_REQUIRED_QUEUE_PROPERTIES => info.ulong(0),
        DEVICE_MUTABLE_DISPATCH_CAPABILITIES => info.ulong(mutable::ALL_FIELDS),
        _ => Err(Error::InvalidValue),
    }
}

/// The queue of a list that may have one at most.
fn only_queue(count: u32, queues: *const Raw) -> Result<Option<Handle<Queue>>> {
    require(count <= 1, Error::InvalidValue)?;
    // SAFETY: the application passes `count` queues.
    Ok(unsafe { handles(queues, count) }?.pop())
}

pub(crate) fn create(
    count: u32,
    queues: *const Raw,
    properties: Properties<u64>,
) -> Result<Handle<CommandBuffer>> {
    let queue = only_queue(count, queues)?.ok_or(Error::InvalidValue)?;
    let (mut flags, mut asserts) = (0, 0);
    for &[name, value] in properties.pairs(Error::InvalidValue)? {
        match name {
            FLAGS if value & !(FLAG_SIMULTANEOUS_USE | FLAG_MUTABLE) == 0 => flags = value,
            MUTABLE_DISPATCH_ASSERTS if value & !ASSERT_NO_ADDITIONAL_WORK_GROUPS == 0 => {
                asserts = value
            }
            _ => return Err(Error::InvalidValue),
        }
    }
    Handle::create(CommandBuffer {
        inner: ocl_runtime::CommandBuffer::new(&queue.inner, flags & FLAG_MUTABLE != 0),
        commands: Mutex::default(),
        queue: queue.hold(),
        properties: properties.as_slice().to_vec(),
        asserts,
    })
}

pub(crate) fn finalize(buffer: Handle<CommandBuffer>) -> Result<()> {
    buffer.inner.finalize()
}

pub(crate) fn enqueue(
    count: u32,
    queues: *const Raw,
    buffer: Handle<CommandBuffer>,
    events: Events,
) -> Result<()> {
    let queue = only_queue(count, queues)?.unwrap_or(*buffer.queue);
    events
        .submit(queue, COMMAND_COMMAND_BUFFER, false, |how| buffer.inner.replay(&queue.inner, how))
}

pub(crate) fn get_info(buffer: Handle<CommandBuffer>, name: u32, info: Info) -> Result<()> {
    match name {
        INFO_QUEUES => info.handle(*buffer.queue),
        INFO_NUM_QUEUES => info.uint(1),
        INFO_REFERENCE_COUNT => info.uint(buffer.reference_count()),
        INFO_STATE => info.uint(match buffer.inner.state() {
            CommandBufferState::Recording => 0,
            CommandBufferState::Executable => 1,
            CommandBufferState::Finalized => 2,
        }),
        INFO_PROPERTIES_ARRAY => info.list(&buffer.properties),
        INFO_CONTEXT => info.handle(*buffer.queue.context),
        _ => Err(Error::InvalidValue),
    }
}
