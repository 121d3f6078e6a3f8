//! `FERRULE_DUMP`: a listing of each submission, on hardware as on the simulator.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, process};

use gpu_cmds::{State, list_batch};
use gpu_mem::{DeviceId, GpuAddress, Residency};
use zerocopy::IntoBytes;

pub(crate) struct Dump {
    folder: PathBuf,
    queue: u64,
    /// The pipeline's state, which lasts from one of the queue's batches to the next.
    state: Box<State>,
}

impl Dump {
    /// A new queue's dump, if the user asks for one.
    pub(crate) fn requested() -> Option<Self> {
        static QUEUES: AtomicU64 = AtomicU64::new(1);
        let folder = env::var_os("FERRULE_DUMP").filter(|folder| !folder.is_empty())?.into();
        let queue = QUEUES.fetch_add(1, Ordering::Relaxed);
        Some(Self { folder, queue, state: Box::default() })
    }

    /// An empty set for `device`, which can be read if there is a `dump`.
    pub(crate) fn residency(dump: &Option<Self>, device: DeviceId) -> Residency {
        if dump.is_some() { Residency::readable(device) } else { Residency::new(device) }
    }

    #[cold]
    pub(crate) fn write(&mut self, start: GpuAddress, residency: &Residency) {
        static SUBMISSIONS: AtomicU64 = AtomicU64::new(1);
        let number = SUBMISSIONS.fetch_add(1, Ordering::Relaxed);
        let path =
            self.folder.join(format!("{}-{number:06}-queue{}.txt", process::id(), self.queue));
        let read = |address, dwords: &mut [u32]| {
            residency.read(GpuAddress::new(address), dwords.as_mut_bytes())
        };
        let mut listing = String::new();
        // A string takes any text.
        let _ = list_batch(&mut listing, start.get(), &mut self.state, &read);
        if let Err(error) =
            fs::create_dir_all(&self.folder).and_then(|()| fs::write(&path, listing))
        {
            tracing::error!(%error, "cannot write {}", path.display());
        }
    }
}
