//! Tools that instrument kernels, such as GT-Pin.
//!
//! A launch in a context with a tool is an ordinary command with other code, one more surface and a call
//! at its end. Without a tool, a launch pays for one test of a flag.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::dispatch::{Entry, Held, Launch, Surface};
use crate::error::{Error, Result, require};
use crate::queue::{Step, Work};
use crate::{
    Context, Device, Enqueue, Event, Kernel, KernelCode, NdRange, Queue, SharedAllocation, helpers,
};

/// Entries of a binding table from here on mean stateless and local memory, or are reserved.
pub(crate) const BINDING_TABLE_LIMIT: u32 = 240;
/// The size of a compacted instruction.
const INSTRUCTION_ALIGNMENT: usize = 8;

static ANY_ATTACHED: AtomicBool = AtomicBool::new(false);

/// Sees the kernels and launches of a context, and may replace their code. See [`Context::attach_tool`].
///
/// The driver's own kernels, which copy and fill memory, are not shown. Calls come from any thread.
pub trait Tool: Send + Sync {
    /// Is called once for each kernel of a built program and each device, when the first kernel object is
    /// made of it. If a buffer of 4 GiB or more later needs other code, that counts as another kernel.
    fn kernel_created(&self, kernel: &KernelImage<'_>) -> Instrumentation;

    /// Is called when a launch is enqueued, and for each launch of a command buffer when that is.
    fn launch_enqueued(&self, kernel_id: u64) -> Probe;
}

/// A kernel as a tool sees it.
#[non_exhaustive]
pub struct KernelImage<'a> {
    /// The device that it runs on.
    pub device: &'static Device,
    /// All that its binary says of it. The compiler's notes for tools are in `gtpin_info`.
    pub description: &'a gpu_binfmt::Kernel<'a>,
    /// Its machine code, relocated.
    pub code: &'a [u8],
    /// A hash of its code that does not depend on where that is loaded.
    pub hash: u64,
    /// The entry that is added to its binding table for [`Probe::buffer`].
    pub binding_table_index: u32,
    /// An ELF file for debuggers: the program's zebin as it is loaded, or a patchtokens kernel's DWARF.
    pub debug_data: Option<&'a [u8]>,
}

/// What a tool makes of a kernel.
#[derive(Default)]
pub struct Instrumentation {
    /// What [`Tool::launch_enqueued`] will call it.
    pub kernel_id: u64,
    /// The code to run in place of its own.
    pub code: Option<Vec<u8>>,
}

/// What a tool adds to one launch.
#[derive(Default)]
pub struct Probe {
    /// Where in the code the threads start.
    pub entry_offset: u32,
    /// The memory behind [`KernelImage::binding_table_index`]. The launch keeps it alive.
    pub buffer: Option<Arc<SharedAllocation>>,
    /// Is called once the launch has ended and before its event completes, or once it is known never to run.
    pub on_end: Option<Box<dyn FnOnce() + Send>>,
}

/// A kernel's code as its context's tool wants it.
pub(crate) struct Instrumented {
    kernel_id: u64,
    code: Vec<u8>,
    /// Hardware starts threads only at aligned addresses, so each entry offset has a copy of the code.
    entries: Mutex<HashMap<u32, Arc<Entry>>>,
}

/// Whether programs should be compiled with notes for tools.
pub(crate) fn any_attached() -> bool {
    ANY_ATTACHED.load(Ordering::Relaxed)
}

impl Context {
    /// Shows `tool` all kernels and launches from now on. A context has at most one.
    pub fn attach_tool(&self, tool: Box<dyn Tool>) -> Result<()> {
        ANY_ATTACHED.store(true, Ordering::Relaxed);
        self.tool.set(tool).map_err(|_| Error::InvalidOperation)
    }

    #[inline]
    pub(crate) fn tool(&self) -> Option<&dyn Tool> {
        self.tool.get().map(Box::as_ref)
    }
}

/// Shows the tool a kernel, unless it has seen that before.
pub(crate) fn instrument<'a>(
    tool: &dyn Tool,
    code: &'a KernelCode,
    device: &'static Device,
) -> Result<&'a Instrumented> {
    let show = || {
        let (description, machine_code) = (code.info(), code.machine_code()?);
        let debug_data = code.debug_data();
        let hash = blake3::hash(&description.code);
        let Instrumentation { kernel_id, code } = tool.kernel_created(&KernelImage {
            device,
            description,
            code: &machine_code,
            hash: u64::from_le_bytes(hash.as_bytes().as_chunks().0[0]),
            binding_table_index: description.binding_table_size,
            debug_data,
        });
        Ok(Instrumented {
            kernel_id,
            code: code.unwrap_or(machine_code),
            entries: Mutex::default(),
        })
    };
    code.instrumented.get_or_init(show).as_ref().map_err(|error| *error)
}

impl Instrumented {
    fn entry(&self, original: &Entry, offset: u32) -> Result<Arc<Entry>> {
        let mut entries = self.entries.lock();
        if let Some(known) = entries.get(&offset) {
            return Ok(known.clone());
        }
        let (mut description, start) = (original.code.info().clone(), offset as usize);
        if start >= self.code.len() || !start.is_multiple_of(INSTRUCTION_ALIGNMENT) {
            tracing::error!(kernel = %description.name, "the tool's entry offset {offset:#x} is not that of an instruction");
            return Err(Error::InvalidOperation);
        }
        require(description.binding_table_size < BINDING_TABLE_LIMIT, Error::OutOfResources)?;
        description.binding_table_size += 1;
        // The tool's code has this entry elsewhere, if at all.
        description.skip_per_thread_load_offset = 0;
        description.code = Cow::Owned(self.code.clone());
        let code = original.code.substitute(description, start, original.device)?;
        Ok(entries.entry(offset).or_insert(Entry::new(Arc::new(code), original.device)?).clone())
    }
}

/// Makes the tool's call when it is dropped, so that a launch which fails ends too.
struct End(Option<Box<dyn FnOnce() + Send>>);

impl Drop for End {
    fn drop(&mut self) {
        if let Some(call) = self.0.take() {
            helpers::pause_for_exit();
            call();
        }
    }
}

/// The command that runs `launch` as the tool wants it.
pub(crate) fn probe(tool: &dyn Tool, mut launch: Launch) -> Result<Work> {
    let original = launch.entry.clone();
    let instrumented = instrument(tool, &original.code, original.device)?;
    let Probe { entry_offset, buffer, on_end } = tool.launch_enqueued(instrumented.kernel_id);
    let end = End(on_end);
    launch.entry = instrumented.entry(&original, entry_offset)?;
    let surface = |buffer: &Arc<SharedAllocation>| Surface::Buffer {
        address: buffer.allocation().address(),
        size: buffer.size(),
        slack: 0,
    };
    launch.surfaces.push(buffer.as_ref().map_or(Surface::Null, surface));
    launch.uses.extend(buffer.map(|buffer| buffer as Held));
    let mut work = Work::of_launch(&launch);
    if end.0.is_some() {
        work.steps.push(Step::Call(Box::new(move || drop(end))));
    }
    Ok(work)
}

#[cold]
pub(crate) fn launch(
    tool: &dyn Tool,
    queue: &Arc<Queue>,
    kernel: &Kernel,
    range: &NdRange,
    options: Enqueue<'_>,
) -> Result<Option<Arc<Event>>> {
    let launch = kernel.with_launch(queue.device(), range, |launch| Ok(launch.clone()))?;
    queue.submit(probe(tool, launch)?, options)
}
