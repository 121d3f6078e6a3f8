//! `FERRULE_DUMP`: a listing of each submission, on hardware as on the simulator.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, process};

use gpu_mem::{GpuAddress, Residency};

use crate::Device;

/// Lists one queue's batches in their order, since state lasts from each to the next.
pub(crate) type Lister = Box<dyn FnMut(GpuAddress, &Residency) -> String + Send + Sync>;

pub(crate) struct Dump {
    folder: PathBuf,
    queue: u64,
    lister: Lister,
}

impl Dump {
    /// A new queue's dump, if the user asks for one.
    pub(crate) fn requested(device: &Device) -> Option<Self> {
        static QUEUES: AtomicU64 = AtomicU64::new(1);
        let folder = env::var_os("FERRULE_DUMP").filter(|folder| !folder.is_empty())?.into();
        let queue = QUEUES.fetch_add(1, Ordering::Relaxed);
        Some(Self { folder, queue, lister: device.family().lister() })
    }

    #[cold]
    pub(crate) fn write(&mut self, start: GpuAddress, residency: &Residency) {
        static SUBMISSIONS: AtomicU64 = AtomicU64::new(1);
        let number = SUBMISSIONS.fetch_add(1, Ordering::Relaxed);
        let path =
            self.folder.join(format!("{}-{number:06}-queue{}.txt", process::id(), self.queue));
        let listing = (self.lister)(start, residency);
        if let Err(error) =
            fs::create_dir_all(&self.folder).and_then(|()| fs::write(&path, listing))
        {
            tracing::error!(%error, "cannot write {}", path.display());
        }
    }
}
