//! Buffers, sub-buffers and pipes.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use ocl_runtime::{Error, HostPtr, MemFlags, MemKind, Result};
use opencl_sys::*;

use super::context::{Context, ObjectCallback, bind};
use crate::abi::{Callback, Handle, Held, Info, Properties, UserData, object, require};

/// The properties through which programs for Intel's driver pass flags.
pub(crate) const FLAG_PROPERTIES: [u64; 2] = [CL_MEM_FLAGS as u64, 0x10001];

pub(crate) struct Mem {
    pub(crate) inner: Arc<ocl_runtime::Mem>,
    pub(crate) context: Held<Context>,
    /// The object whose storage this one shares.
    pub(crate) parent: Option<Held<Mem>>,
    /// The list that it was created with. An empty list is not the same as none.
    pub(crate) properties: Vec<u64>,
}
object!(Mem, InvalidMemObject);

pub(crate) fn flags(bits: u64) -> Result<MemFlags> {
    MemFlags::from_bits(bits).ok_or(Error::InvalidValue)
}

/// The application's memory, or `None` for a null pointer.
pub(crate) fn host(pointer: *const c_void) -> Option<HostPtr> {
    // SAFETY: OpenCL has the application keep such memory valid for as long as its use lasts.
    (!pointer.is_null()).then(|| unsafe { HostPtr::new(pointer.cast_mut().cast()) })
}

/// The flags among the properties of a buffer or an image, which has no others.
pub(crate) fn flags_in(properties: Properties<u64>) -> Result<u64> {
    properties.pairs(Error::InvalidProperty)?.iter().try_fold(0, |bits, &[name, value]| {
        let is_known = FLAG_PROPERTIES.contains(&name) && MemFlags::from_bits(value).is_some();
        require(is_known, Error::InvalidProperty).map(|()| bits | value)
    })
}

pub(crate) fn create_buffer(
    context: Handle<Context>,
    bits: u64,
    size: usize,
    pointer: *mut c_void,
) -> Result<Handle<Mem>> {
    new_buffer(context, &[], bits, size, pointer)
}

pub(crate) fn create_buffer_with_properties(
    context: Handle<Context>,
    properties: Properties<u64>,
    bits: u64,
    size: usize,
    pointer: *mut c_void,
) -> Result<Handle<Mem>> {
    new_buffer(context, properties.as_slice(), bits | flags_in(properties)?, size, pointer)
}

fn new_buffer(
    context: Handle<Context>,
    properties: &[u64],
    bits: u64,
    size: usize,
    pointer: *mut c_void,
) -> Result<Handle<Mem>> {
    let inner = ocl_runtime::Mem::buffer(&context.inner, flags(bits)?, size, host(pointer))?;
    let properties = properties.to_vec();
    Handle::create(Mem { inner, context: context.hold(), parent: None, properties })
}

pub(crate) fn create_sub_buffer(
    buffer: Handle<Mem>,
    bits: u64,
    kind: u32,
    region: *const c_void,
) -> Result<Handle<Mem>> {
    require(kind == CL_BUFFER_CREATE_TYPE_REGION, Error::InvalidValue)?;
    // SAFETY: for this kind, the application passes a `cl_buffer_region`.
    let region =
        unsafe { region.cast::<cl_buffer_region>().as_ref() }.ok_or(Error::InvalidValue)?;
    let inner = buffer.inner.sub_buffer(flags(bits)?, region.origin, region.size)?;
    Handle::create(Mem {
        inner,
        context: buffer.context.hold(),
        parent: Some(buffer.hold()),
        properties: Vec::new(),
    })
}

pub(crate) fn create_pipe(
    context: Handle<Context>,
    bits: u64,
    packet_size: u32,
    max_packets: u32,
    properties: Properties<isize>,
) -> Result<Handle<Mem>> {
    // No property is defined for pipes.
    require(properties.as_slice().len() <= 1, Error::InvalidValue)?;
    let properties = vec![0; properties.as_slice().len()];
    let inner = ocl_runtime::Mem::pipe(&context.inner, flags(bits)?, packet_size, max_packets)?;
    Handle::create(Mem { inner, context: context.hold(), parent: None, properties })
}

pub(crate) fn set_destructor_callback(
    mem: Handle<Mem>,
    callback: Callback<ObjectCallback>,
    data: UserData,
) -> Result<()> {
    mem.inner.on_destroy(bind(callback.required()?, mem, data));
    Ok(())
}

pub(crate) fn get_info(mem: Handle<Mem>, name: u32, info: Info) -> Result<()> {
    let inner = &mem.inner;
    match name {
        CL_MEM_TYPE => info.uint(match inner.kind() {
            MemKind::Image(image) => image.desc().ty as u32,
            MemKind::Pipe { .. } => CL_MEM_OBJECT_PIPE,
            _ => CL_MEM_OBJECT_BUFFER,
        }),
        CL_MEM_FLAGS => info.ulong(inner.flags().bits()),
        CL_MEM_SIZE => info.size(inner.size()),
        CL_MEM_HOST_PTR => {
            info.value(inner.host_ptr().map_or(ptr::null_mut(), <*mut u8>::cast::<c_void>))
        }
        CL_MEM_MAP_COUNT => info.uint(inner.map_count() as u32),
        CL_MEM_REFERENCE_COUNT => info.uint(mem.reference_count()),
        CL_MEM_CONTEXT => info.handle(*mem.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => info.handle(mem.parent.as_deref().copied()),
        CL_MEM_OFFSET => info.size(inner.offset()),
        CL_MEM_USES_SVM_POINTER => info.bool(inner.uses_svm_pointer()),
        CL_MEM_PROPERTIES => info.list(&mem.properties),
        _ => Err(Error::InvalidValue),
    }
}

pub(crate) fn get_pipe_info(pipe: Handle<Mem>, name: u32, info: Info) -> Result<()> {
    let &MemKind::Pipe { packet_size, max_packets } = pipe.inner.kind() else {
        return Err(Error::InvalidMemObject);
    };
    match name {
        CL_PIPE_PACKET_SIZE => info.uint(packet_size),
        CL_PIPE_MAX_PACKETS => info.uint(max_packets),
        CL_PIPE_PROPERTIES => info.list(&pipe.properties),
        _ => Err(Error::InvalidValue),
    }
}
