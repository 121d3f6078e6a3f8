#![doc = include_str!("../README.md")]

mod command_buffer;
mod context;
mod device;
mod device_queue;
mod dispatch;
mod error;
mod event;
mod extensions;
mod flags;
mod hardware;
mod helpers;
mod host_ptr;
pub mod icd_loader;
mod image;
mod kernel;
mod memory;
mod motion;
mod observe;
mod platform;
mod printf;
mod program;
mod queue;
mod sampler;
mod tool;
mod transfer;

pub use command_buffer::{CommandBuffer, CommandBufferState, Dispatch, SyncPoint};
pub use context::{Context, ContextOptions, Notify, PrintfSink};
pub use device::{Device, Limits};
pub use device_queue::DeviceQueue;
pub use error::{Error, Result};
pub use event::{Event, Profile};
pub use extensions::{EXTENSIONS, Extension, LANGUAGE_FEATURES, SPIRV_VERSIONS};
pub use flags::{MapFlags, MemFlags, QueueProperties};
pub use gpu_compiler::Header;
pub use gpu_kmd::Priority;
pub use hardware::Problem;
pub use host_ptr::HostPtr;
pub use image::{ChannelOrder, ChannelType, Image, ImageDesc, ImageFormat, ImageType};
pub use kernel::{Arg, ArgKind, Kernel, NdRange, WorkGroupInfo};
pub use memory::{MappedImage, Mem, MemKind, SharedAllocation, UsmKind};
pub use motion::{Accelerator, BUILT_IN_KERNELS};
pub use observe::TracedCall;
pub use platform::Platform;
pub(crate) use program::KernelCode;
pub use program::{
    AccessQualifier, AddressQualifier, ArgInfo, Binary, BinaryKind, BuildInfo, BuildStatus, Job,
    Program, TypeQualifiers,
};
pub use queue::{Enqueue, Queue};
pub use sampler::{Addressing, Filter, Sampler, SamplerDesc};
pub use tool::{Instrumentation, KernelImage, Probe, Tool};
pub use transfer::{Command, ImageAction, ImagePlace, LinearPixels, Place, Rect};
