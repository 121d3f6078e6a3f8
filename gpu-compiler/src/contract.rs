//! What a runtime must know of the code that this crate makes, beyond its metadata.
//!
//! Intel's code generator has dropped pipes and device-side enqueue, and takes only 32 bits of a
//! range. The passes that make up for that leave their marks in names, and expect these layouts.

use gpu_binfmt::{ArgKind, BufferKind, Kernel, ValueArg};

/// How the names start of all that this crate adds to a program.
pub(crate) const PREFIX: &str = "__ferrule_";
/// The name of the parameter that a kernel gains if it enqueues. Its number is the version of all that
/// `passes/enqueue/library.cl` and the runtime agree on, since binaries outlive a release.
pub(crate) const FRAME_PARAMETER: &str = "__ferrule_frame_1";
const ANY_FRAME_PARAMETER: &str = "__ferrule_frame_";
/// How the name of a parameter starts that was a `queue_t`, or a pipe with this access.
pub(crate) const QUEUE_PREFIX: &str = "__ferrule_queue_";
pub(crate) const READ_PIPE_PREFIX: &str = "__ferrule_read_pipe_";
pub(crate) const WRITE_PIPE_PREFIX: &str = "__ferrule_write_pipe_";

/// The start of the name of a block's kernel. Its number follows.
pub const BLOCK_PREFIX: &str = "__ferrule_block_";
/// The alignment of OpenCL's largest type. A block's literal and its local memory may hold any.
pub const BLOCK_ALIGNMENT: usize = 128;
/// Where a block's literal is in its frame.
pub const LITERAL_OFFSET: usize = BLOCK_ALIGNMENT;
/// A parent's images are numbered in their channel orders, from this bit up.
pub const IMAGE_NUMBER_SHIFT: u32 = 16;
/// The device events that a launch and its descendants can have in use.
pub const MAX_DEVICE_EVENTS: u32 = 8192;

/// The bytes before a pipe's packets. They start with three 32-bit numbers: how many slots there
/// are, the next to read and the next to write. One slot stays empty, to tell full from empty.
pub const PIPE_HEADER: usize = 128;

/// Whether a kernel or a parameter of this name is this crate's, not the application's.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Whether `kernel` was compiled without this crate, by a release that gives a pipe no address.
pub fn has_lost_pipe(kernel: &Kernel<'_>) -> bool {
    kernel.args.iter().any(|arg| {
        let is_declared_so = arg.info.as_ref().is_some_and(|info| !is_hidden(&info.name));
        matches!(&arg.kind, ArgKind::Buffer(buffer)
            if is_declared_so && buffer.kind == BufferKind::Pipe && buffer.pointer.address.is_none())
    })
}

/// Gives `kernel` the parameters that its source declares. If it enqueues on the device, this returns
/// the one that was added for the address of its frame.
pub fn restore_parameters(kernel: &mut Kernel<'_>) -> Result<Option<ValueArg>, &'static str> {
    for arg in &mut kernel.args {
        let (ArgKind::Buffer(buffer), Some(info)) = (&mut arg.kind, &mut arg.info) else {
            continue;
        };
        if let Some(name) = info.name.strip_prefix(QUEUE_PREFIX) {
            buffer.kind = BufferKind::DeviceQueue;
            info.name = name.to_owned().into();
            (info.type_name, info.address_qualifier) = ("queue_t".into(), "__private".into());
        }
        for (prefix, access) in
            [(READ_PIPE_PREFIX, "__read_only"), (WRITE_PIPE_PREFIX, "__write_only")]
        {
            if let Some(name) = info.name.strip_prefix(prefix) {
                buffer.kind = BufferKind::Pipe;
                info.name = name.to_owned().into();
                (info.access_qualifier, info.type_qualifiers) = (access.into(), "pipe".into());
            }
        }
    }
    let last = kernel.args.last().and_then(|arg| arg.info.as_ref());
    match last.map(|info| &*info.name).filter(|name| name.starts_with(ANY_FRAME_PARAMETER)) {
        None => Ok(None),
        Some(FRAME_PARAMETER) => match kernel.args.pop().map(|arg| arg.kind) {
            Some(ArgKind::Value(frame)) => Ok(Some(frame)),
            _ => Err("its parameter for device-side enqueue is malformed"),
        },
        Some(_) => Err("it was built for another release's device-side enqueue"),
    }
}
