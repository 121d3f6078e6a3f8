//! OpenCL on Intel GPUs as a safe Rust API.

mod command_buffer;
mod compiler;
mod context;
mod device;
mod dispatch;
mod error;
mod event;
mod extensions;
mod flags;
mod helpers;
mod host_ptr;
mod kernel;
mod memory;
mod platform;
mod printf;
mod program;
mod queue;
mod record;
mod transfer;

pub use compiler::Header;
pub use command_buffer::{CommandBuffer, CommandBufferState, Dispatch, SyncPoint};
pub use context::{Context, ContextOptions, Notify, PrintfSink};
pub use device::{Device, Limits};
pub use error::{Error, Result};
pub use event::{Event, Profile};
pub use extensions::{EXTENSIONS, Extension, LANGUAGE_FEATURES, SPIRV_VERSIONS};
pub use flags::{MapFlags, MemFlags, QueueProperties};
pub use host_ptr::HostPtr;
pub use kernel::{Arg, ArgKind, Kernel, NdRange, WorkGroupInfo};
pub use memory::{Mem, MemKind, SharedAllocation, UsmKind};
pub use platform::Platform;
pub(crate) use program::KernelCode;
pub use program::{AccessQualifier, AddressQualifier, ArgInfo, Binary, BinaryKind, BuildInfo, BuildStatus, Job, Program, TypeQualifiers};
pub use queue::{Enqueue, Queue};
pub use transfer::{Command, Place, Rect};
