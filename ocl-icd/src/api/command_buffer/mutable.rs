//! Recorded launches, and `cl_khr_command_buffer_mutable_dispatch`, which updates them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_void;
use std::sync::PoisonError;

use ocl_runtime::{Arg, Dispatch, Error, NdRange, Result, SyncPoint};
use opencl_sys::CL_COMMAND_NDRANGE_KERNEL;

use super::record::SyncPoints;
use super::{ASSERT_NO_ADDITIONAL_WORK_GROUPS, CommandBuffer};
use crate::abi::{Handle, Held, Info, Properties, Raw, array, list, object, require};
use crate::api::kernel::{self, Kernel};

const UPDATABLE_FIELDS: u64 = 0x12b1;
const ASSERTS: u64 = 0x12b8;
const GLOBAL_OFFSET: u64 = 1 << 0;
const GLOBAL_SIZE: u64 = 1 << 1;
const LOCAL_SIZE: u64 = 1 << 2;
const ARGUMENTS: u64 = 1 << 3;
const EXEC_INFO: u64 = 1 << 4;
pub(super) const ALL_FIELDS: u64 = GLOBAL_OFFSET | GLOBAL_SIZE | LOCAL_SIZE | ARGUMENTS | EXEC_INFO;
const DISPATCH_CONFIG: u32 = 0;
const INFO_COMMAND_QUEUE: u32 = 0x12a0;
const INFO_COMMAND_BUFFER: u32 = 0x12a1;
const INFO_PROPERTIES_ARRAY: u32 = 0x12a2;
const INFO_KERNEL: u32 = 0x12a3;
const INFO_DIMENSIONS: u32 = 0x12a4;
const INFO_GLOBAL_OFFSET: u32 = 0x12a5;
const INFO_GLOBAL_SIZE: u32 = 0x12a6;
const INFO_LOCAL_SIZE: u32 = 0x12a7;
const INFO_COMMAND_TYPE: u32 = 0x12ad;

pub(crate) struct MutableCommand {
    /// The owner, with which the handle dies.
    buffer: Handle<CommandBuffer>,
    point: SyncPoint,
    kernel: Held<Kernel>,
    fields: u64,
    properties: Vec<u64>,
}
object!(MutableCommand, InvalidMutableCommand);

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
pub(crate) struct Setting {
    which: u32,
    size: usize,
    value: *const c_void,
}

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
pub(crate) struct Config {
    command: Raw,
    arg_count: u32,
    svm_arg_count: u32,
    exec_info_count: u32,
    dimensions: u32,
    args: *const Setting,
    svm_args: *const Setting,
    exec_infos: *const Setting,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
}

// The parameters are those of the C function.
#[allow(clippy::too_many_arguments)]
pub(crate) fn record_launch(
    buffer: Handle<CommandBuffer>,
    queue: Raw,
    properties: Properties<u64>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    points: SyncPoints,
) -> Result<()> {
    let (mut fields, mut asserts) = (ALL_FIELDS, buffer.asserts);
    for &[name, value] in properties.pairs(Error::InvalidValue)? {
        match name {
            UPDATABLE_FIELDS if value & !ALL_FIELDS == 0 => fields = value,
            ASSERTS if value & !ASSERT_NO_ADDITIONAL_WORK_GROUPS == 0 => asserts |= value,
            _ => return Err(Error::InvalidValue),
        }
    }
    require(asserts == 0 || !local.is_null(), Error::InvalidValue)?;
    // SAFETY: the application passes a size for each dimension.
    let range = unsafe { kernel::range(dimensions, offset, global, local) }?;
    let record = |wait_for: &[_]| {
        buffer.inner.record_launch(&kernel.inner, &range, fields & ARGUMENTS != 0, wait_for)
    };
    let point = points.record_with(queue, record)?;
    if points.mutable_handle.is_wanted() {
        let properties = properties.as_slice().to_vec();
        let command = Handle::create(MutableCommand {
            buffer,
            point,
            kernel: kernel.hold(),
            fields,
            properties,
        })?;
        buffer.commands.lock().unwrap_or_else(PoisonError::into_inner).push(command.hold());
        points.mutable_handle.set(command.raw());
        command.release()?;
    }
    Ok(())
}

pub(crate) fn update(
    buffer: Handle<CommandBuffer>,
    count: u32,
    types: *const u32,
    configs: *const *const Config,
) -> Result<()> {
    // SAFETY: the application passes `count` of each.
    let (types, configs) =
        unsafe { list(types, count).zip(list(configs, count)) }.ok_or(Error::InvalidValue)?;
    require(types.iter().all(|&kind| kind == DISPATCH_CONFIG), Error::InvalidValue)?;
    let mut dispatches = BTreeMap::new();
    for config in configs {
        // SAFETY: the application passes a structure of the type that it named.
        let config = unsafe { config.as_ref() }.ok_or(Error::InvalidValue)?;
        let command = Handle::<MutableCommand>::from_raw(config.command)?;
        require(command.buffer == buffer, Error::InvalidMutableCommand)?;
        require(config.fields() & !command.fields == 0, Error::InvalidOperation)?;
        let dispatch = match dispatches.entry(command.point.0) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(buffer.inner.dispatch(command.point)?),
        };
        // SAFETY: the application fills the structure in as the extension says.
        unsafe { config.apply(dispatch) }?;
    }
    buffer.inner.update(dispatches.into_values().collect())
}

impl Config {
    /// The fields that it changes.
    fn fields(&self) -> u64 {
        let changes = [
            (GLOBAL_OFFSET, !self.offset.is_null()),
            (GLOBAL_SIZE, !self.global.is_null()),
            (LOCAL_SIZE, !self.local.is_null()),
            (ARGUMENTS, self.arg_count > 0 || self.svm_arg_count > 0),
            (EXEC_INFO, self.exec_info_count > 0),
        ];
        changes.into_iter().filter_map(|(field, changed)| changed.then_some(field)).sum()
    }

    /// # Safety
    /// Each of its pointers must be null or point to as many values as it says.
    unsafe fn apply(&self, Dispatch { kernel, range, .. }: &mut Dispatch) -> Result<()> {
        require(
            self.dimensions == 0 || self.dimensions as usize == range.dimensions(),
            Error::InvalidOperation,
        )?;
        // SAFETY: by this function's contract.
        unsafe {
            for arg in list(self.args, self.arg_count).ok_or(Error::InvalidValue)? {
                kernel::with_arg(kernel.arg_kind(arg.which)?, arg.size, arg.value, |value| {
                    kernel.set_arg(arg.which, value)
                })?;
            }
            for arg in list(self.svm_args, self.svm_arg_count).ok_or(Error::InvalidValue)? {
                kernel.set_arg(arg.which, Arg::Pointer(arg.value.addr()))?;
            }
            for info in list(self.exec_infos, self.exec_info_count).ok_or(Error::InvalidValue)? {
                kernel::apply_exec_info(kernel, info.which, info.size, info.value)?;
            }
            let [offset, global, local] = [self.offset, self.global, self.local]
                .map(|sizes| array(sizes, range.dimensions()));
            let (old_offset, old_global, old_local) =
                (range.offset(), range.global(), range.local());
            *range = NdRange::new(
                offset.or(Some(&old_offset)),
                global.unwrap_or(&old_global),
                local.or(old_local.as_deref()),
            )?;
        }
        Ok(())
    }
}

pub(crate) fn get_info(command: Handle<MutableCommand>, name: u32, info: Info) -> Result<()> {
    let range = command.buffer.inner.dispatch(command.point)?.range;
    match name {
        INFO_COMMAND_QUEUE => info.handle(*command.buffer.queue),
        INFO_COMMAND_BUFFER => info.handle(command.buffer),
        INFO_COMMAND_TYPE => info.uint(CL_COMMAND_NDRANGE_KERNEL),
        INFO_PROPERTIES_ARRAY => info.list(&command.properties),
        INFO_KERNEL => info.handle(*command.kernel),
        INFO_DIMENSIONS => info.uint(range.dimensions() as u32),
        INFO_GLOBAL_OFFSET => info.list(&range.offset()),
        INFO_GLOBAL_SIZE => info.list(&range.global()),
        INFO_LOCAL_SIZE => info.list(&range.local().unwrap_or_else(|| vec![0; range.dimensions()])),
        _ => Err(Error::InvalidValue),
    }
}
