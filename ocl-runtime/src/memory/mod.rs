//! Memory objects, and allocations that host and device address alike.

mod image;
mod map;
mod placement;
mod shared;

use std::sync::Arc;

use gpu_compiler::contract::PIPE_HEADER;
use gpu_kmd::PAGE_SIZE;
use gpu_mem::{Allocation, GpuAddress, Heap};
use parking_lot::Mutex;

use crate::dispatch::Resource;
use crate::error::{Error, Result, require};
use crate::helpers::Destructors;
use crate::transfer::Transfer;
use crate::{Context, Device, HostPtr, Image, MemFlags, observe};

pub use image::MappedImage;
pub(crate) use placement::{Claim, Placement, Usage};
pub(crate) use shared::SharedAllocations;
pub use shared::{SharedAllocation, UsmKind};

/// The GPU's caches write back whole lines, so it must not share one with the application's other data.
const CACHE_LINE: usize = 64;
/// Where release 22.43 of the compiler keeps a pipe's lock. Stored binaries have its code.
const PIPE_LOCK: u64 = 64;

/// What sort of object a [`Mem`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemKind {
    /// A buffer or a sub-buffer.
    Buffer,
    /// An image.
    Image(Image),
    /// A pipe.
    Pipe {
        /// The bytes in a packet.
        packet_size: u32,
        /// The packets that it holds.
        max_packets: u32,
    },
}

/// A memory object.
// Launches write to it, so it shares no cache line with what other threads use.
#[repr(align(64))]
pub struct Mem {
    kind: MemKind,
    flags: MemFlags,
    size: usize,
    offset: usize,
    host_ptr: Option<HostPtr>,
    storage: Storage,
    maps: Mutex<map::Mappings>,
    // In this order, callbacks run after the storage has gone and before the parent's and the context's.
    destructors: Destructors,
    parent: Option<Arc<Mem>>,
    context: Arc<Context>,
}

/// Where an object's bytes are.
#[derive(Clone)]
struct Storage {
    allocation: Arc<Allocation>,
    offset: usize,
    backing: Backing,
    placement: Placement,
    /// Whether other data follows the bytes, and not padding.
    has_neighbours: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Backing {
    /// The only copy, in the driver's memory or the application's.
    Direct,
    /// The only copy, in an SVM allocation.
    Shared,
    /// A copy of the application's memory; maps and unmaps bring the two into step.
    Mirror,
}

impl Storage {
    fn new(
        context: &Context,
        flags: MemFlags,
        size: usize,
        host_ptr: Option<HostPtr>,
    ) -> Result<Self> {
        let uses_host = flags.contains(MemFlags::USE_HOST_PTR);
        if let Some(host_ptr) = host_ptr.filter(|_| uses_host)
            && let Some(storage) = Self::in_place(context, size, host_ptr)?
        {
            return Ok(storage);
        }
        let allocation =
            observe::allocate(size, |size| context.memory().allocate(size, Heap::Data))?;
        if let Some(host_ptr) = host_ptr {
            // SAFETY: a `HostPtr` is valid for the object that is made from it.
            allocation.write(0, unsafe { std::slice::from_raw_parts(host_ptr.as_ptr(), size) });
        }
        Ok(Self {
            allocation,
            offset: 0,
            backing: if uses_host { Backing::Mirror } else { Backing::Direct },
            placement: Placement::Host,
            has_neighbours: false,
        })
    }

    /// Storage in the local memory of the context's devices, unless the application wants the host's.
    fn local(context: &Context, flags: MemFlags, size: usize) -> Option<Self> {
        if flags.intersects(
            MemFlags::USE_HOST_PTR | MemFlags::ALLOC_HOST_PTR | MemFlags::FORCE_HOST_MEMORY,
        ) {
            return None;
        }
        let (allocation, placement) =
            Placement::allocate_local(context.devices(), size, Heap::Data)?;
        Some(Self {
            allocation,
            offset: 0,
            backing: Backing::Direct,
            placement,
            has_neighbours: false,
        })
    }

    /// The application's own memory as storage, if the GPU can use it safely.
    fn in_place(context: &Context, size: usize, host_ptr: HostPtr) -> Result<Option<Self>> {
        if let Some(shared) = context.find_shared(host_ptr.address()) {
            let offset = host_ptr.address() - shared.base().address();
            require(size <= shared.size() - offset, Error::InvalidBufferSize)?;
            return Ok(Some(Self {
                allocation: shared.allocation().clone(),
                offset,
                backing: Backing::Shared,
                placement: shared.placement().clone(),
                has_neighbours: offset + size < shared.size(),
            }));
        }
        if !(host_ptr.address() | size).is_multiple_of(CACHE_LINE) {
            return Ok(None);
        }
        // SAFETY: a `HostPtr` stays valid until its object is destroyed, and the import ends before that.
        let import =
            unsafe { context.memory().import(host_ptr.as_ptr(), size, context.devices()[0].id()) };
        let import = import.inspect_err(
            |error| tracing::debug!(%error, "copying host memory that cannot be imported"),
        );
        Ok(import.ok().map(|allocation| Self {
            allocation: observe::imported(allocation),
            offset: 0,
            backing: Backing::Direct,
            placement: Placement::Host,
            has_neighbours: !(host_ptr.address() + size).is_multiple_of(PAGE_SIZE as usize),
        }))
    }
}

impl Mem {
    /// A buffer of `size` bytes. `host_ptr` goes with [`MemFlags::USE_HOST_PTR`] or [`MemFlags::COPY_HOST_PTR`].
    pub fn buffer(
        context: &Arc<Context>,
        flags: MemFlags,
        size: usize,
        host_ptr: Option<HostPtr>,
    ) -> Result<Arc<Self>> {
        flags.validate()?;
        require((1..=context.max_alloc_size()).contains(&size), Error::InvalidBufferSize)?;
        let wants_host_ptr = flags.intersects(MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR);
        require(wants_host_ptr == host_ptr.is_some(), Error::InvalidHostPtr)?;
        if let Some(storage) = Storage::local(context, flags, size) {
            let buffer = Arc::new(Self::new(context, MemKind::Buffer, flags, size, storage));
            if let Some(host_ptr) = host_ptr {
                Transfer::from_buffer(&buffer, 0, size, host_ptr).reversed().run_on_host()?;
            }
            return Ok(buffer);
        }
        let storage = Storage::new(context, flags, size, host_ptr)?;
        let host_ptr = host_ptr.filter(|_| flags.contains(MemFlags::USE_HOST_PTR));
        Ok(Arc::new(Self { host_ptr, ..Self::new(context, MemKind::Buffer, flags, size, storage) }))
    }

    /// A pipe of `max_packets` packets.
    pub fn pipe(
        context: &Arc<Context>,
        flags: MemFlags,
        packet_size: u32,
        max_packets: u32,
    ) -> Result<Arc<Self>> {
        let only_flags = MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS;
        require(only_flags.contains(flags), Error::InvalidValue)?;
        // One slot stays empty, to tell a full pipe from an empty one.
        let slots = max_packets.checked_add(1).ok_or(Error::InvalidPipeSize)?;
        let packets_fit =
            (1..=Self::MAX_PIPE_PACKET_SIZE).contains(&packet_size) && max_packets > 0;
        require(packets_fit, Error::InvalidPipeSize)?;
        let size = PIPE_HEADER + packet_size as usize * slots as usize;
        require(size <= context.max_alloc_size(), Error::MemObjectAllocationFailure)?;
        let storage = Storage::new(context, flags, size, None)?;
        storage.allocation.write(0, &[0; PIPE_HEADER]);
        storage.allocation.write(0, &slots.to_le_bytes());
        let flags = if flags.is_empty() { only_flags } else { flags };
        Ok(Arc::new(Self::new(
            context,
            MemKind::Pipe { packet_size, max_packets },
            flags,
            size,
            storage,
        )))
    }

    /// The largest packet that a pipe can carry, in bytes.
    pub const MAX_PIPE_PACKET_SIZE: u32 = 1024;

    /// A buffer that is `size` bytes of this one, from `origin`.
    pub fn sub_buffer(
        self: &Arc<Self>,
        flags: MemFlags,
        origin: usize,
        size: usize,
    ) -> Result<Arc<Self>> {
        require(self.kind == MemKind::Buffer && self.parent.is_none(), Error::InvalidMemObject)?;
        let flags = flags.inherit(self.flags)?;
        require(size > 0, Error::InvalidBufferSize)?;
        self.check_bounds(origin, size)?;
        let aligned = self
            .context
            .devices()
            .iter()
            .any(|device| origin.is_multiple_of(device.limits().base_address_align));
        require(aligned, Error::MisalignedSubBufferOffset)?;
        let storage = Storage {
            offset: self.storage.offset + origin,
            has_neighbours: self.has_neighbours() || origin + size < self.size,
            ..self.storage.clone()
        };
        Ok(Arc::new(Self {
            offset: origin,
            host_ptr: self.host_ptr.map(|host_ptr| host_ptr.add(origin)),
            parent: Some(self.clone()),
            ..Self::new(&self.context, MemKind::Buffer, flags, size, storage)
        }))
    }

    fn new(
        context: &Arc<Context>,
        kind: MemKind,
        flags: MemFlags,
        size: usize,
        storage: Storage,
    ) -> Self {
        Self {
            kind,
            flags,
            size,
            offset: 0,
            host_ptr: None,
            storage,
            maps: Mutex::default(),
            destructors: Destructors::default(),
            parent: None,
            context: context.clone(),
        }
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// What sort of object it is.
    pub fn kind(&self) -> &MemKind {
        &self.kind
    }

    /// The flags that it was given or has inherited.
    pub fn flags(&self) -> MemFlags {
        self.flags
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The object that it was made from.
    pub fn parent(&self) -> Option<&Arc<Mem>> {
        self.parent.as_ref()
    }

    /// Where a sub-buffer starts in its parent.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The application's memory, under [`MemFlags::USE_HOST_PTR`].
    pub fn host_ptr(&self) -> Option<HostPtr> {
        self.host_ptr
    }

    /// Whether [`Mem::host_ptr`] points into shared virtual memory.
    pub fn uses_svm_pointer(&self) -> bool {
        self.storage.backing == Backing::Shared
    }

    /// Runs `callback` when the object, and every command that uses it, has gone.
    pub fn on_destroy(&self, callback: Box<dyn FnOnce() + Send>) {
        self.destructors.push(callback);
    }

    pub(crate) fn check_bounds(&self, offset: usize, size: usize) -> Result<()> {
        require(offset.checked_add(size).is_some_and(|end| end <= self.size), Error::InvalidValue)
    }

    /// Checks that it is a buffer which commands of `context` may use.
    pub(crate) fn check_buffer_of(&self, context: &Arc<Context>) -> Result<()> {
        require(self.kind == MemKind::Buffer, Error::InvalidMemObject)?;
        require(Arc::ptr_eq(&self.context, context), Error::InvalidContext)
    }

    /// Whether a write just past its end would change other data.
    #[inline]
    pub(crate) fn has_neighbours(&self) -> bool {
        self.storage.has_neighbours
    }

    fn is_mirror(&self) -> bool {
        self.storage.backing == Backing::Mirror
    }

    /// Whether it is a copy of the application's memory, and the `size` bytes at `host` are
    /// read-only pages of that.
    pub(crate) fn mirrors_read_only(&self, host: HostPtr, size: usize) -> bool {
        let span = match &self.kind {
            MemKind::Image(image) => image.host_pitches.slice * image.desc.extent(0)[2],
            _ => self.size,
        };
        let is_inside = |own: HostPtr| host.address().wrapping_sub(own.address()) < span;
        self.is_mirror()
            && self.host_ptr.is_some_and(is_inside)
            && gpu_mem::is_read_only(host.as_ptr(), size)
    }

    pub(crate) fn placement(&self) -> &Placement {
        &self.storage.placement
    }

    /// Moves a roaming object to `user`, or to the host, ahead of its use there.
    pub(crate) fn migrate(&self, user: Option<&Device>, usage: Usage) -> Result<()> {
        let Placement::Roaming(copies) = self.placement() else { return Ok(()) };
        copies.prepare(self.addresses(), user.map(Device::id), usage)
    }

    fn addresses(&self) -> std::ops::Range<u64> {
        self.address().get()..self.address().get() + self.size as u64
    }

    /// Its first byte, for the host: that of its shadow, if it is in local memory.
    pub(crate) fn data(&self) -> HostPtr {
        HostPtr::of(&self.storage.allocation).add(self.storage.offset)
    }

    /// The word through which kernels keep a pipe's readers and writers apart.
    #[inline]
    pub(crate) fn pipe_lock(&self) -> Option<GpuAddress> {
        matches!(self.kind, MemKind::Pipe { .. }).then(|| self.address() + PIPE_LOCK)
    }

    /// Its first byte, for the GPU.
    pub(crate) fn address(&self) -> GpuAddress {
        self.storage.allocation.address() + self.storage.offset as u64
    }
}

impl Resource for Mem {
    fn make_resident(&self, residency: &mut gpu_mem::Residency) -> Result<()> {
        let Placement::Roaming(copies) = self.placement() else {
            return Ok(residency.insert(&self.storage.allocation)?);
        };
        let is_read_only = self.flags.contains(MemFlags::READ_ONLY);
        copies.lend(
            self.addresses(),
            if is_read_only { Usage::Read } else { Usage::Modify },
            residency,
        )
    }
}
