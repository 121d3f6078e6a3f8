//! The i915 kernel driver's interface, as of Linux 6.1. It refuses what that refuses.

mod context;
mod execbuffer;
mod gem;
mod query;
mod syncobj;
mod table;
mod user;

use gpu_kmd::uapi::{IOCTL_TYPE, Ioctl, drm, i915};
use hashbrown::HashMap;
use parking_lot::Mutex;
use rustix::io::{Errno, Result};
use zerocopy::FromBytes;

use self::context::Context;
use self::gem::Object;
use self::syncobj::Syncobj;
use self::table::Table;
pub(crate) use self::user::User;
use crate::scheduler::Scheduler;
use crate::{Config, Sharing};

const COPIES_IN: u32 = 1 << 30;
const COPIES_OUT: u32 = 1 << 31;
const ADDRESS_SPACE_SIZE: u64 = 1 << 48;

/// One open file of the driver.
pub(crate) struct File {
    config: Config,
    sharing: Sharing,
    scheduler: Scheduler,
    handles: Mutex<Handles>,
}

struct Handles {
    objects: Table<Object>,
    /// The object at each offset that `mmap` may ask for.
    offsets: HashMap<u64, u32>,
    next_offset: u64,
    /// A batch sees only the objects that it lists, so an address space has nothing to remember.
    spaces: Table<()>,
    contexts: Table<Context>,
    syncobjs: Table<Syncobj>,
}

impl File {
    pub(crate) fn new(config: Config, sharing: Sharing) -> Self {
        let handles = Handles {
            objects: Table::new(None),
            offsets: HashMap::new(),
            next_offset: gem::FIRST_OFFSET,
            spaces: Table::new(None),
            contexts: Table::new(Some(Context::default())),
            syncobjs: Table::new(None),
        };
        let scheduler = Scheduler::new(config.clone());
        Self { config, sharing, scheduler, handles: Mutex::new(handles) }
    }

    pub(crate) fn ioctl(&self, user: User, request: u32, argument: u64) -> Result<()> {
        require((request >> 8) as u8 == IOCTL_TYPE, Errno::NOTTY)?;
        macro_rules! dispatch {
            ($($type:ty => $handler:ident,)*) => {
                match request as u8 {
                    $(<$type>::NUMBER => exchange(user, request, argument, |argument: &mut $type| {
                        self.$handler(user, argument)
                    }),)*
                    _ => {
                        tracing::warn!("the ioctl {request:#010x} is not implemented");
                        Err(Errno::INVAL)
                    }
                }
            };
        }
        dispatch! {
            drm::Version => version,
            drm::GetCap => get_cap,
            drm::GemClose => close,
            drm::SyncobjCreate => create_syncobj,
            drm::SyncobjDestroy => destroy_syncobj,
            drm::SyncobjReset => reset_syncobjs,
            drm::SyncobjWait => wait_for_syncobjs,
            drm::SyncobjTimelineWait => wait_for_points,
            i915::GetParam => get_param,
            i915::Query => query,
            i915::RegRead => read_register,
            i915::GemCreate => create,
            i915::GemCreateExt => create_extended,
            i915::GemUserptr => userptr,
            i915::GemMmapOffset => mmap_offset,
            i915::GemSetDomain => set_domain,
            i915::GemSetTiling => set_tiling,
            i915::GemGetTiling => get_tiling,
            i915::GemBusy => busy,
            i915::GemWait => wait,
            i915::VmCreate => create_vm,
            i915::VmDestroy => destroy_vm,
            i915::ContextCreate => create_context,
            i915::ContextDestroy => destroy_context,
            i915::ContextGetParam => get_context_param,
            i915::ContextSetParam => set_context_param,
            i915::ResetStats => reset_stats,
            i915::Execbuffer => execbuffer,
        }
    }
}

/// Copies the argument in and out. Its size is the caller's, since structures grow over time.
fn exchange<T: Ioctl + FromBytes>(
    user: User,
    request: u32,
    address: u64,
    handler: impl FnOnce(&mut T) -> Result<()>,
) -> Result<()> {
    let size = |direction: u32| match request & T::REQUEST & direction {
        0 => 0,
        _ => (request >> 16 & 0x3fff) as usize,
    };
    let mut argument = user.read_part(address, size(COPIES_IN))?;
    let result = handler(&mut argument);
    if let Err(errno) = result {
        tracing::debug!("{} fails: {errno}", T::NAME);
    }
    user.write_part(address, &argument, size(COPIES_OUT))?;
    result
}

fn require(condition: bool, otherwise: Errno) -> Result<()> {
    if condition { Ok(()) } else { Err(otherwise) }
}
