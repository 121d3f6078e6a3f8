//! Lends a queue to a kernel that enqueues others on the device, until the last of them has ended.

use super::Step;
use super::locked::Locked;
use super::profile::Stamps;
use crate::device_queue::{Family, Runner};
use crate::dispatch::{Held, Launch, Signal};
use crate::error::Result;
use crate::helpers;

impl Locked<'_> {
    /// `stamps` get the times of the parent alone.
    pub(super) fn run_family(&mut self, root: Box<Launch>, stamps: &Option<Stamps>) -> Result<()> {
        let result = self.unlocked(|| Family::new(&root)).and_then(|mut family| {
            self.keep_watch();
            self.stamp(stamps, Stamps::start)?;
            self.launch(family.start()?)?;
            self.keep_watch();
            self.stamp(stamps, Stamps::end)?;
            family.finish(self)
        });
        // After a failure, the command still must not end before what it has launched.
        let drained = self.drain();
        self.unlocked(|| drop(root));
        result.and(drained)
    }
}

impl Runner for Locked<'_> {
    fn launch(&mut self, launch: &mut Launch) -> Result<()> {
        self.keep_watch();
        self.state.stream.launch(launch, &mut self.aftermath)?;
        if launch.entry.prints() {
            self.drain()?;
            self.take_step(Step::Print(launch.entry.code.clone()))?;
        }
        self.hold_back();
        Ok(())
    }

    fn signal(&mut self, memory: Held, signal: Signal) -> Result<()> {
        self.keep_watch();
        self.state.stream.signal(memory, signal, &mut self.aftermath)
    }

    fn wait(&mut self) -> Result<()> {
        self.drain()?;
        // Lets go of what the wave has held, and lets other threads at the queue.
        self.unlocked(helpers::pause_for_exit);
        Ok(())
    }
}
