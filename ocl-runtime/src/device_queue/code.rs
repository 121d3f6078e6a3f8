//! What lowering leaves in a device binary, and how the runtime reads it back.

use std::sync::Arc;

use gpu_binfmt::{ArgKind, BufferKind, Kernel, ValueArg};

use crate::KernelCode;

/// The name of the added parameter. Its number is the version of all that `library.cl` and the
/// runtime agree on, since program binaries outlive a release of the driver.
pub(crate) const FRAME_PARAMETER: &str = "__ferrule_frame_1";
const ANY_FRAME_PARAMETER: &str = "__ferrule_frame_";
/// The start of the name of a parameter that was a `queue_t`.
pub(crate) const QUEUE_PREFIX: &str = "__ferrule_queue_";
/// The start of the name of a block's kernel. Its number follows.
pub(crate) const BLOCK_PREFIX: &str = "__ferrule_block_";

/// What a kernel has if it uses device-side enqueue.
#[derive(Clone)]
pub(crate) struct Parenthood {
    /// Where it takes the address of its frame.
    pub(crate) frame: ValueArg,
    /// The blocks of its program, by number. A block's own kernel lists none.
    pub(crate) blocks: Arc<[Arc<KernelCode>]>,
}

/// Gives `kernel` the parameters that its source declares, and returns the one for its frame.
pub(crate) fn restore_parameters(
    kernel: &mut Kernel<'_>,
) -> Result<Option<ValueArg>, &'static str> {
    for arg in &mut kernel.args {
        if let (ArgKind::Buffer(buffer), Some(info)) = (&mut arg.kind, &mut arg.info)
            && let Some(name) = info.name.strip_prefix(QUEUE_PREFIX)
        {
            buffer.kind = BufferKind::DeviceQueue;
            info.name = name.to_owned().into();
            (info.type_name, info.address_qualifier) = ("queue_t".into(), "__private".into());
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
