//! Device-side enqueue.
//!
//! The compiler lowers its built-ins to calls of a library, which leaves a record of each command
//! in an [arena](arena). A launch from the host and all its descendants are a [`Lineage`], which has
//! its queue to itself. They run in waves: when one has ended, the host reads the records, and
//! launches the commands that are ready.

mod arena;
mod lineage;
mod schedule;

use gpu_exec::{Held, Signal};

use super::Step;
use super::locked::Locked;
use super::profile::Stamps;
use crate::error::Result;
use crate::kernel::Launch;
use crate::process;

use lineage::{Lineage, Runner};

impl Locked<'_> {
    /// `stamps` get the times of the parent alone.
    pub(super) fn run_parent(&mut self, root: Box<Launch>, stamps: &Option<Stamps>) -> Result<()> {
        let result = self.unlocked(|| Lineage::new(&root)).and_then(|mut lineage| {
            self.keep_watch();
            self.stamp(stamps, Stamps::start)?;
            self.launch(lineage.start()?)?;
            self.keep_watch();
            self.stamp(stamps, Stamps::end)?;
            lineage.finish(self)
        });
        // After a failure, the command still must not end before what it has launched.
        let drained = self.drain();
        self.unlocked(|| drop(root));
        result.and(drained)
    }
}

impl Runner for Locked<'_> {
    fn launch(&mut self, launch: &mut gpu_exec::Launch) -> Result<()> {
        self.keep_watch();
        self.state.stream.launch(launch, &mut self.completions)?;
        if launch.kernel().prints() {
            self.drain()?;
            self.take_step(Step::Print(launch.kernel().clone()))?;
        }
        self.hold_back();
        Ok(())
    }

    fn signal(&mut self, memory: Held, signal: Signal) -> Result<()> {
        self.keep_watch();
        Ok(self.state.stream.signal(memory, signal, &mut self.completions)?)
    }

    fn wait(&mut self) -> Result<()> {
        self.drain()?;
        // Lets go of what the wave has held, and lets other threads at the queue.
        self.unlocked(process::pause_for_exit);
        Ok(())
    }
}
