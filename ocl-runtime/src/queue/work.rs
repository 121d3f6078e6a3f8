//! What a command comes down to: steps on the GPU and on the host.

use std::sync::Arc;

use gpu_mem::GpuAddress;
use smallvec::SmallVec;

use crate::KernelCode;
use crate::dispatch::{Held, Launch};
use crate::helpers::Job;
use crate::transfer::Transfer;

pub(crate) enum Step {
    Launch(Box<Launch>),
    /// A launch that enqueues on the device, and all its descendants.
    Family(Box<Launch>),
    /// Calls of recorded commands, and what keeps them alive.
    Replay(Held, Arc<[GpuAddress]>),
    Transfer(Box<Transfer>),
    /// A transfer to read-only pages, which fails unless it has nothing to change.
    Compare(Box<Transfer>),
    /// Prints what a launch of this code left in the queue's printf buffer.
    Print(Arc<KernelCode>),
    Call(Job),
}

impl Step {
    pub(super) fn is_on_gpu(&self) -> bool {
        matches!(self, Self::Launch(_) | Self::Replay(..))
    }
}

/// One command.
#[derive(Default)]
pub(crate) struct Work {
    pub(crate) steps: SmallVec<[Step; 1]>,
    /// In an out-of-order queue: it follows all earlier commands.
    pub(crate) follows_all: bool,
    /// In an out-of-order queue: all later commands follow it.
    pub(crate) is_barrier: bool,
}

impl Work {
    pub(crate) fn of(step: Step) -> Self {
        Self { steps: SmallVec::from_buf([step]), ..Self::default() }
    }

    pub(crate) fn of_launch(launch: &Launch) -> Self {
        if launch.enqueues() {
            return Self::of(Step::Family(Box::new(launch.clone())));
        }
        let mut work = Self::of(Step::Launch(Box::new(launch.clone())));
        work.steps.extend(launch.entry.prints().then(|| Step::Print(launch.entry.code.clone())));
        work
    }

    pub(super) fn is_on_gpu(&self) -> bool {
        self.steps.iter().all(Step::is_on_gpu)
    }

    /// Whether even a non-blocking call should do it itself, if nothing is ahead of it.
    pub(super) fn is_quick(&self) -> bool {
        matches!(&self.steps[..], [Step::Transfer(transfer)] if transfer.is_quick())
    }
}
