//! Runs the machine code of Intel's execution units.

mod dispatch;

use std::sync::atomic::AtomicBool;

pub use dispatch::Dispatch;
use sim_memory::{AddressSpace, Fault};

/// A fault, and where in the kernel it happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} (group {group:?}, thread {thread})")]
pub struct ThreadFault {
    /// What went wrong.
    pub fault: Fault,
    /// The work-group.
    pub group: [u32; 3],
    /// The thread within the group.
    pub thread: u32,
}

/// The kernels that a device has seen, in lowered and compiled form.
#[derive(Default)]
pub struct Engine {}

impl Engine {
    /// Prepares one walker. Setting `cancel` stops its threads with [`Fault::Cancelled`].
    pub fn launch<'a>(
        &'a self,
        dispatch: &'a Dispatch,
        memory: &'a AddressSpace,
        cancel: &'a AtomicBool,
    ) -> Result<Launch<'a>, Fault> {
        Ok(Launch { _parts: (dispatch, memory, cancel) })
    }
}

/// One walker, shared by the host threads that run its groups.
pub struct Launch<'a> {
    _parts: (&'a Dispatch, &'a AddressSpace, &'a AtomicBool),
}

impl Launch<'_> {
    /// Runs work-groups to their end, one after the other.
    pub fn run_groups(
        &self,
        _worker: &mut Worker,
        mut groups: impl Iterator<Item = [u32; 3]>,
    ) -> Result<(), ThreadFault> {
        let fault = Fault::Unsupported("execution units".into());
        groups.next().map_or(Ok(()), |group| Err(ThreadFault { fault, group, thread: 0 }))
    }
}

/// The registers and local memory that one host thread runs groups in.
pub struct Worker {
    _slot: u32,
}

impl Worker {
    /// A worker that stands for subslice `slot`, which decides its threads' share of scratch space.
    pub fn new(slot: u32) -> Self {
        Self { _slot: slot }
    }
}
