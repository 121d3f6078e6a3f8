//! Commands other than launches: their rules, and the transfers that they come down to.

mod gpu;
mod host;
mod image;
mod local;
mod mirror;
mod rect;

use std::sync::Arc;

use gpu_mem::GpuAddress;
use smallvec::SmallVec;

use crate::dispatch::Held;
use crate::error::{Error, Result, require};
use crate::memory::{Placement, Usage};
use crate::queue::{Step, Work};
use crate::{Context, Enqueue, Event, HostPtr, MapFlags, Mem, Queue};

pub(crate) use gpu::CopyKernels;
pub use image::{ImageAction, ImagePlace, LinearPixels};
pub use rect::Rect;
use rect::Rows;

const LARGEST_PATTERN: usize = 128;
const LARGEST_QUICK: usize = 1 << 20;

/// Where a command reads or writes.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// A buffer, from this offset.
    Buffer(&'a Arc<Mem>, usize),
    /// The application's memory, or an SVM or USM allocation.
    Host(HostPtr),
}

/// Something that a queue can do, besides launches and maps.
#[non_exhaustive]
pub enum Command<'a> {
    /// Copies bytes.
    Copy {
        /// The source.
        from: Place<'a>,
        /// The destination.
        to: Place<'a>,
        /// How many bytes.
        size: usize,
    },
    /// Copies a box of bytes.
    CopyRect {
        /// The source.
        from: Place<'a>,
        /// Where the box is in the source.
        from_rect: Rect,
        /// The destination.
        to: Place<'a>,
        /// Where the box is in the destination.
        to_rect: Rect,
        /// The box's bytes per row, rows and slices.
        region: [usize; 3],
    },
    /// Repeats a pattern.
    Fill {
        /// The destination, aligned to the pattern's size.
        to: Place<'a>,
        /// A power of two of bytes, up to 128.
        pattern: &'a [u8],
        /// How many bytes to fill: whole patterns.
        size: usize,
    },
    /// Reads, writes, copies or fills pixels.
    Image {
        /// The first of them.
        place: ImagePlace<'a>,
        /// How many there are along each coordinate, then how many layers, then ones.
        region: [usize; 3],
        /// What to do with them.
        action: ImageAction<'a>,
    },
    /// Brings objects to where they will be used.
    Migrate {
        /// The objects.
        objects: &'a [Arc<Mem>],
        /// Whether that is the host, and not the queue's device.
        to_host: bool,
        /// Whether their contents are of no more use.
        discards: bool,
    },
    /// Maps, unmaps or migrates ranges of shared allocations, given as address and size.
    Touch(&'a [(usize, usize)]),
    /// Ends when its wait list has or, without one, when all earlier commands have.
    Marker,
    /// A marker that later commands wait for.
    Barrier,
    /// Calls a function on the host.
    Call(Box<dyn FnOnce() + Send>),
}

impl<'a> Command<'a> {
    /// The object that it copies from.
    fn source(&self) -> Option<&'a Arc<Mem>> {
        match *self {
            Self::Copy { from: Place::Buffer(buffer, _), .. }
            | Self::CopyRect { from: Place::Buffer(buffer, _), .. } => Some(buffer),
            Self::Image { place, action: ImageAction::Read(_), .. } => Some(place.image),
            _ => None,
        }
    }
}

/// One end of a transfer.
#[derive(Clone)]
struct Side {
    /// The first byte.
    host: HostPtr,
    /// The same byte for the GPU, and its owner, unless it is the application's own memory.
    gpu: Option<(GpuAddress, Held)>,
    /// Unless this is the host, `host` points into a shadow.
    placement: Placement,
    rows: Rows,
}

#[derive(Clone)]
enum Source {
    Memory(Side),
    Pattern(SmallVec<[u8; 16]>),
}

/// A copy or a fill that has passed all checks.
#[derive(Clone)]
pub(crate) struct Transfer {
    from: Source,
    to: Side,
}

impl Side {
    fn of_object(mem: &Arc<Mem>, offset: usize, rows: Rows) -> Self {
        let gpu = Some((mem.address() + offset as u64, mem.clone() as Held));
        Self { host: mem.data().add(offset), gpu, placement: mem.placement().clone(), rows }
    }

    fn on_host(host: HostPtr, rows: Rows) -> Self {
        Self { host, gpu: None, placement: Placement::Host, rows }
    }

    /// Checks that `rows`, which start `skip` bytes into `place`, lie within it.
    fn new(context: &Arc<Context>, place: Place<'_>, skip: usize, rows: Rows) -> Result<Self> {
        let end = skip.checked_add(rows.extent()).ok_or(Error::InvalidValue)?;
        match place {
            Place::Buffer(buffer, offset) => {
                buffer.check_buffer_of(context)?;
                buffer.check_bounds(offset, end)?;
                Ok(Self::of_object(buffer, offset + skip, rows))
            }
            Place::Host(host) => {
                require(
                    host.address().checked_add(end).is_some() && (host.address() != 0 || end == 0),
                    Error::InvalidValue,
                )?;
                let shared = context.find_shared(host.address());
                shared.iter().try_for_each(|shared| shared.check_bounds(host.address(), end))?;
                let host = host.add(skip);
                Ok(Self {
                    host,
                    placement: shared
                        .as_ref()
                        .map_or(Placement::Host, |shared| shared.placement().clone()),
                    gpu: shared
                        .map(|shared| (GpuAddress::new(host.address() as u64), shared as Held)),
                    rows,
                })
            }
        }
    }
}

impl Transfer {
    /// The transfer that `command` is, or else the command back.
    pub(crate) fn of<'a>(
        context: &Arc<Context>,
        command: Command<'a>,
    ) -> Result<Result<Self, Command<'a>>> {
        Ok(Ok(match command {
            Command::Copy { from, to, size } => {
                Self::copy(context, (from, 0, Rows::linear(size)), (to, 0, Rows::linear(size)))?
            }
            Command::CopyRect { from, from_rect, to, to_rect, region } => {
                let ((from_skip, from_rows), (to_skip, to_rows)) =
                    (from_rect.select(region)?, to_rect.select(region)?);
                let same_buffer = matches!((from, to), (Place::Buffer(from, _), Place::Buffer(to, _)) if Arc::ptr_eq(from, to));
                require(
                    !same_buffer || from_rows.shares_a_pitch_with(&to_rows),
                    Error::InvalidValue,
                )?;
                Self::copy(context, (from, from_skip, from_rows), (to, to_skip, to_rows))?
            }
            Command::Fill { to, pattern, size } => Self::fill(context, to, pattern, size)?,
            Command::Image { place, region, action } => {
                Self::of_image(context, place, region, action)?
            }
            other => return Ok(Err(other)),
        }))
    }

    fn copy(
        context: &Arc<Context>,
        from: (Place<'_>, usize, Rows),
        to: (Place<'_>, usize, Rows),
    ) -> Result<Self> {
        let (source, target) =
            (Side::new(context, from.0, from.1, from.2)?, Side::new(context, to.0, to.1, to.2)?);
        match (from.0, to.0) {
            // These may overlap: a buffer can be read into the memory that it was made of.
            (Place::Buffer(buffer, _), Place::Host(_)) => {
                buffer.flags().allow_host(MapFlags::READ)?
            }
            (Place::Host(_), Place::Buffer(buffer, _)) => {
                buffer.flags().allow_host(MapFlags::WRITE)?
            }
            _ => {
                let overlap =
                    source.rows.overlap(source.host.address(), &target.rows, target.host.address());
                require(!overlap, Error::MemCopyOverlap)?;
            }
        }
        Ok(Self { from: Source::Memory(source), to: target })
    }

    fn fill(context: &Arc<Context>, to: Place<'_>, pattern: &[u8], size: usize) -> Result<Self> {
        let side = Side::new(context, to, 0, Rows::linear(size))?;
        let start = match to {
            Place::Buffer(_, offset) => offset,
            Place::Host(host) => host.address(),
        };
        let valid = pattern.len().is_power_of_two()
            && pattern.len() <= LARGEST_PATTERN
            && (start | size).is_multiple_of(pattern.len());
        require(valid, Error::InvalidValue)?;
        Ok(Self { from: Source::Pattern(SmallVec::from_slice(pattern)), to: side })
    }

    fn sides(&self) -> impl Iterator<Item = &Side> {
        let from = if let Source::Memory(from) = &self.from { Some(from) } else { None };
        from.into_iter().chain([&self.to])
    }

    /// Whether it takes the host less time than handing it to another thread, or to the GPU, would save.
    pub(crate) fn is_quick(&self) -> bool {
        self.to.rows.bytes() <= LARGEST_QUICK
    }
}

impl Queue {
    /// Fills `bytes` from `offset` in `buffer`, as a blocking command.
    pub fn read(
        self: &Arc<Self>,
        buffer: &Arc<Mem>,
        offset: usize,
        bytes: &mut [u8],
    ) -> Result<()> {
        // SAFETY: the command writes only these bytes, and has ended when the borrow does.
        let host = Place::Host(unsafe { HostPtr::new(bytes.as_mut_ptr()) });
        self.copy_now(Place::Buffer(buffer, offset), host, bytes.len())
    }

    /// Copies `bytes` to `offset` in `buffer`, as a blocking command.
    pub fn write(self: &Arc<Self>, buffer: &Arc<Mem>, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the command only reads these bytes, and has ended when the borrow does.
        let host = Place::Host(unsafe { HostPtr::new(bytes.as_ptr().cast_mut()) });
        self.copy_now(host, Place::Buffer(buffer, offset), bytes.len())
    }

    fn copy_now(self: &Arc<Self>, from: Place<'_>, to: Place<'_>, size: usize) -> Result<()> {
        self.enqueue(
            Command::Copy { from, to, size },
            Enqueue { blocking: true, ..Enqueue::default() },
        )
        .map(drop)
    }

    /// Enqueues `command`.
    pub fn enqueue(
        self: &Arc<Self>,
        command: Command<'_>,
        options: Enqueue<'_>,
    ) -> Result<Option<Arc<Event>>> {
        crate::helpers::check_process()?;
        let context = self.context();
        let marker = Work { follows_all: options.wait_for.is_empty(), ..Work::default() };
        let source = command.source();
        let work = match Transfer::of(context, command)? {
            // Reading an object into the memory that it was made of is how programs bring that up to date.
            Ok(read) if source.is_some_and(|mem| read.is_to_read_only_mirror_of(mem)) => {
                Work::of(Step::Compare(read.into()))
            }
            Ok(transfer) => self.work_for(transfer),
            Err(Command::Migrate { objects, to_host, discards }) => {
                require(!objects.is_empty(), Error::InvalidValue)?;
                objects.iter().try_for_each(|object| context.check_is(object.context()))?;
                self.migration(
                    objects,
                    to_host,
                    if discards { Usage::Overwrite } else { Usage::Read },
                )
            }
            Err(Command::Touch(ranges)) => {
                for &(address, size) in ranges {
                    context
                        .find_shared(address)
                        .ok_or(Error::InvalidValue)?
                        .check_bounds(address, size)?;
                }
                Work::default()
            }
            Err(Command::Call(call)) => Work::of(Step::Call(call)),
            Err(Command::Barrier) => Work { is_barrier: true, ..marker },
            Err(_) => marker,
        };
        self.submit(work, options)
    }

    fn migration(&self, objects: &[Arc<Mem>], to_host: bool, usage: Usage) -> Work {
        let roams = |object: &&Arc<Mem>| matches!(object.placement(), Placement::Roaming(_));
        let objects: Vec<_> = objects.iter().filter(roams).cloned().collect();
        if objects.is_empty() {
            return Work::default();
        }
        let user = (!to_host).then_some(self.device());
        Work::of(Step::Call(Box::new(move || {
            // The next command that uses them tries again, and can fail.
            if let Err(error) = objects.iter().try_for_each(|object| object.migrate(user, usage)) {
                tracing::warn!(%error, "objects were not migrated");
            }
        })))
    }

    /// The host does a transfer at once if that is quick. Otherwise the GPU does it if it can, so that
    /// the commands around it need not wait for the host.
    pub(crate) fn work_for(self: &Arc<Self>, transfer: Transfer) -> Work {
        let prefers_gpu = transfer.is_between_gpu_memory()
            && (!transfer.is_quick() || !transfer.to.placement.is_on_host() || self.has_work());
        match prefers_gpu.then(|| transfer.launches(self.context(), self.device())).flatten() {
            Some(launches) => Work {
                steps: launches.into_iter().map(|launch| Step::Launch(launch.into())).collect(),
                ..Work::default()
            },
            None => Work::of(Step::Transfer(transfer.into())),
        }
    }
}
