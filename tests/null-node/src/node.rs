//! The answers to i915's ioctls.

use std::ffi::{c_int, c_void};
use std::os::fd::{IntoRawFd, OwnedFd};
use std::ptr;
use std::time::{Duration, Instant};

use gpu_kmd::uapi::Ioctl;
use gpu_kmd::uapi::drm::{GemClose, SyncobjCreate, SyncobjDestroy, SyncobjTimelineWait, Version};
use gpu_kmd::uapi::i915::*;
use gpu_kmd::{GpuAddress, PAGE_SIZE};
use rustix::fs::{FallocateFlags, MemfdFlags};
use rustix::io::{Errno, Result};
use rustix::mm::{MapFlags, ProtFlags};
use zerocopy::IntoBytes;

use crate::batch::{self, Window};

const PCI_ID: i32 = 0x9a49;
const SUBSLICES: u16 = 6;
const EUS_PER_SUBSLICE: u16 = 16;
const TICKS_PER_SECOND: u64 = 19_200_000;
/// Objects lie in a sparse file, which is also what the driver opens and maps.
const FILE_SIZE: u64 = 1 << 46;

#[derive(Clone, Copy)]
struct Object {
    host: usize,
    size: u64,
    /// Where it is in the file, unless it is the driver's own memory.
    offset: Option<u64>,
}

pub(crate) struct Node {
    file: OwnedFd,
    file_end: u64,
    /// By handle, less one.
    objects: Vec<Option<Object>>,
    free_handles: Vec<u32>,
    last_id: u32,
    windows: Vec<Window>,
    opened: Instant,
    submit_time: Option<Duration>,
    pub(crate) ioctls: u64,
    pub(crate) submissions: u64,
    pub(crate) walkers: u64,
}

impl Node {
    pub(crate) fn new() -> Result<Self> {
        let setting = |name| std::env::var(name).ok()?.parse().ok();
        let file = rustix::fs::memfd_create("null-node", MemfdFlags::CLOEXEC)?;
        rustix::fs::ftruncate(&file, FILE_SIZE)?;
        Ok(Self {
            file,
            file_end: PAGE_SIZE,
            objects: Vec::new(),
            free_handles: Vec::new(),
            last_id: 0,
            windows: Vec::new(),
            opened: Instant::now(),
            submit_time: setting("NULL_NODE_SUBMIT_US").map(Duration::from_micros),
            ioctls: 0,
            submissions: 0,
            walkers: 0,
        })
    }

    pub(crate) fn open(&self) -> Result<c_int> {
        rustix::io::fcntl_dupfd_cloexec(&self.file, 0).map(IntoRawFd::into_raw_fd)
    }

    /// # Safety
    /// `argument`, and the pointers in it, must be what the ioctl of this number takes.
    pub(crate) unsafe fn ioctl(&mut self, number: u8, argument: *mut c_void) -> Result<()> {
        self.ioctls += 1;
        // SAFETY: by this function's contract. `GemCreateExt` starts as `GemCreate` does.
        unsafe {
            match number {
                Execbuffer::NUMBER => self.execute(&*argument.cast())?,
                Version::NUMBER => describe(&mut *argument.cast()),
                GetParam::NUMBER => {
                    let request: &GetParam = &*argument.cast();
                    *(request.value as *mut i32) = parameter(request.param).ok_or(Errno::INVAL)?;
                }
                Query::NUMBER => {
                    let query: &Query = &*argument.cast();
                    (0..query.num_items as usize).for_each(|index| {
                        answer(&mut *(query.items_ptr as *mut QueryItem).add(index))
                    });
                }
                ContextGetParam::NUMBER => match &mut *argument.cast() {
                    ContextGetParam { param: CONTEXT_GTT_SIZE, value, .. } => *value = 1 << 48,
                    ContextGetParam { param: CONTEXT_PERSISTENCE, value, .. } => *value = 1,
                    _ => return Err(Errno::INVAL),
                },
                GemCreate::NUMBER | GemCreateExt::NUMBER => self.create(&mut *argument.cast())?,
                GemUserptr::NUMBER => {
                    let request: &mut GemUserptr = &mut *argument.cast();
                    request.handle = self.add(Object {
                        host: request.user_ptr as usize,
                        size: request.user_size,
                        offset: None,
                    });
                }
                GemMmapOffset::NUMBER => {
                    let request: &mut GemMmapOffset = &mut *argument.cast();
                    request.offset = self.object(request.handle)?.offset.ok_or(Errno::NODEV)?;
                }
                GemClose::NUMBER => self.close((*argument.cast::<GemClose>()).handle)?,
                ContextCreate::NUMBER => *argument.cast() = self.new_id(),
                SyncobjCreate::NUMBER => (*argument.cast::<SyncobjCreate>()).handle = self.new_id(),
                VmCreate::NUMBER => (*argument.cast::<VmCreate>()).vm_id = self.new_id(),
                RegRead::NUMBER => (*argument.cast::<RegRead>()).val = ticks(self.opened),
                GemBusy::NUMBER => (*argument.cast::<GemBusy>()).busy = 0,
                GemWait::NUMBER
                | SyncobjTimelineWait::NUMBER
                | GemSetDomain::NUMBER
                | GemSetTiling::NUMBER => {}
                ContextSetParam::NUMBER
                | ContextDestroy::NUMBER
                | VmDestroy::NUMBER
                | SyncobjDestroy::NUMBER => {}
                ResetStats::NUMBER => {}
                _ => return Err(Errno::INVAL),
            }
        }
        Ok(())
    }

    fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn object(&self, handle: u32) -> Result<Object> {
        self.objects.get((handle as usize).wrapping_sub(1)).copied().flatten().ok_or(Errno::NOENT)
    }

    fn add(&mut self, object: Object) -> u32 {
        let handle = self.free_handles.pop().unwrap_or_else(|| {
            self.objects.push(None);
            self.objects.len() as u32
        });
        self.objects[handle as usize - 1] = Some(object);
        handle
    }

    fn create(&mut self, request: &mut GemCreate) -> Result<()> {
        let (size, offset) = (request.size.next_multiple_of(PAGE_SIZE), self.file_end);
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice touches nothing else.
        let host = unsafe {
            rustix::mm::mmap(
                ptr::null_mut(),
                size as usize,
                access,
                MapFlags::SHARED,
                &self.file,
                offset,
            )
        }?;
        self.file_end += size;
        request.handle = self.add(Object { host: host as usize, size, offset: Some(offset) });
        Ok(())
    }

    fn close(&mut self, handle: u32) -> Result<()> {
        let Object { host, size, offset } = self.object(handle)?;
        self.objects[handle as usize - 1] = None;
        self.free_handles.push(handle);
        let Some(offset) = offset else { return Ok(()) };
        // SAFETY: the mapping is the node's own, and its object is gone.
        unsafe { rustix::mm::munmap(host as *mut c_void, size as usize) }?;
        rustix::fs::fallocate(
            &self.file,
            FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
            offset,
            size,
        )
    }

    /// # Safety
    /// The request must list its objects, and those must be mapped.
    unsafe fn execute(&mut self, request: &Execbuffer) -> Result<()> {
        if let Some(time) = self.submit_time {
            let start = Instant::now();
            while start.elapsed() < time {}
        }
        self.windows.clear();
        // SAFETY: by this function's contract.
        for listed in unsafe {
            std::slice::from_raw_parts(
                request.buffers_ptr as *const ExecObject,
                request.buffer_count as usize,
            )
        } {
            let Object { host, size, .. } = self.object(listed.handle)?;
            self.windows.push(Window { address: GpuAddress::new(listed.offset), size, host });
        }
        let batch = if request.flags & EXEC_BATCH_FIRST != 0 {
            self.windows.first()
        } else {
            self.windows.last()
        };
        let start = batch.ok_or(Errno::INVAL)?.address + request.batch_start_offset.into();
        // SAFETY: as above.
        self.walkers +=
            unsafe { batch::run(&self.windows, start, || ticks(self.opened)) }.ok_or(Errno::IO)?;
        self.submissions += 1;
        Ok(())
    }
}

fn ticks(since: Instant) -> u64 {
    1 + (since.elapsed().as_nanos() * u128::from(TICKS_PER_SECOND) / 1_000_000_000) as u64
}

/// # Safety
/// The name must have the room that the request claims.
unsafe fn describe(version: &mut Version) {
    const NAME: &[u8] = b"i915";
    if version.name != 0 {
        // SAFETY: by this function's contract.
        unsafe {
            (version.name as *mut u8).copy_from(NAME.as_ptr(), NAME.len().min(version.name_len))
        };
    }
    *version = Version {
        version_major: 1,
        version_minor: 6,
        name_len: NAME.len(),
        date_len: 0,
        desc_len: 0,
        ..*version
    };
}

fn parameter(which: i32) -> Option<i32> {
    Some(match which {
        PARAM_CHIPSET_ID => PCI_ID,
        PARAM_SUBSLICE_TOTAL => SUBSLICES.into(),
        PARAM_EU_TOTAL => (SUBSLICES * EUS_PER_SUBSLICE).into(),
        PARAM_CS_TIMESTAMP_FREQUENCY => TICKS_PER_SECOND as i32,
        PARAM_MMAP_GTT_VERSION => 4,
        PARAM_HAS_SCHEDULER => 0b111,
        PARAM_REVISION | PARAM_HAS_LLC | PARAM_HAS_EXEC_SOFTPIN | PARAM_HAS_USERPTR_PROBE => 1,
        _ => return None,
    })
}

/// # Safety
/// The item's buffer must have the length that it claims.
unsafe fn answer(item: &mut QueryItem) {
    let reply = match item.query_id {
        QUERY_TOPOLOGY_INFO => {
            // `TopologyInfo`, then the masks of the slice, of its subslices and of their EUs.
            let header: [u16; 8] =
                [0, 1, SUBSLICES, EUS_PER_SUBSLICE, 1, 1, 2, EUS_PER_SUBSLICE / 8];
            [
                header.as_bytes(),
                &[1, (1 << SUBSLICES) - 1],
                &[0xff; (SUBSLICES * EUS_PER_SUBSLICE / 8) as usize],
            ]
            .concat()
        }
        // One engine, of the render class, which is zero.
        QUERY_ENGINE_INFO => [[1u32, 0, 0, 0].as_bytes(), &[0; size_of::<EngineInfo>()]].concat(),
        // One region of system memory, whose class is zero.
        QUERY_MEMORY_REGIONS => {
            [1, 0, 0, 16 << 30, 16 << 30, 16 << 30, 16u64 << 30, 0, 0, 0, 0, 0, 0]
                .as_bytes()
                .to_vec()
        }
        _ => return item.length = -Errno::INVAL.raw_os_error(),
    };
    if item.length as usize >= reply.len() {
        // SAFETY: by this function's contract.
        unsafe { (item.data_ptr as *mut u8).copy_from(reply.as_ptr(), reply.len()) };
    }
    item.length = reply.len() as i32;
}
