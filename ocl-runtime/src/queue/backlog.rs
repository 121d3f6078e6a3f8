//! The commands of a queue that cannot start yet, and which of them is next.
//!
//! An event that ends touches only the commands that wait for it, so no step scans the others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::Work;
use crate::Event;
use crate::error::{Error, Result};

/// A command's place in the order of enqueueing.
type Ticket = u64;

/// A command that cannot start yet.
pub(super) struct Pending {
    pub(super) work: Work,
    pub(super) wait_for: SmallVec<[Arc<Event>; 1]>,
    pub(super) event: Option<Arc<Event>>,
}

struct Entry {
    pending: Pending,
    /// How many events of its wait list still hold it back.
    unmet: usize,
    has_failed: bool,
}

impl Entry {
    /// Whether it may run or must fail, once that is known.
    fn verdict(&self) -> Option<Result<()>> {
        match self.has_failed {
            true => Some(Err(Error::ExecStatusErrorForEventsInWaitList)),
            false => (self.unmet == 0).then_some(Ok(())),
        }
    }
}

struct Waiters {
    /// Keeps another event from getting the same address.
    _event: Weak<Event>,
    tickets: SmallVec<[Ticket; 1]>,
}

pub(super) struct Backlog {
    is_in_order: bool,
    entries: BTreeMap<Ticket, Box<Entry>>,
    next_ticket: Ticket,
    /// By the address of the event that they wait for.
    waiters: BTreeMap<usize, Waiters>,
    /// Those with a verdict that may overtake earlier commands.
    overtakers: BTreeSet<Ticket>,
    barriers: BTreeSet<Ticket>,
}

impl Backlog {
    pub(super) fn new(is_in_order: bool) -> Self {
        Self {
            is_in_order,
            entries: BTreeMap::new(),
            next_ticket: 0,
            waiters: BTreeMap::new(),
            overtakers: BTreeSet::new(),
            barriers: BTreeSet::new(),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether a new command must wait for one of these, whatever its wait list.
    #[inline]
    pub(super) fn holds_back(&self, follows_all: bool) -> bool {
        !self.is_empty() && (self.is_in_order || follows_all || !self.barriers.is_empty())
    }

    /// Adds a command. Each event that it waits for must be [settled](Self::settle) later.
    pub(super) fn push(&mut self, pending: Pending) {
        let ticket = self.next_ticket;
        self.next_ticket += 1;
        for event in &pending.wait_for {
            let none = || Waiters { _event: Arc::downgrade(event), tickets: SmallVec::new() };
            self.waiters.entry(Arc::as_ptr(event).addr()).or_insert_with(none).tickets.push(ticket);
        }
        if pending.work.is_barrier {
            self.barriers.insert(ticket);
        }
        let entry = Entry { unmet: pending.wait_for.len(), pending, has_failed: false };
        self.entries.insert(ticket, entry.into());
        self.update(ticket, |_| ());
    }

    /// Notes that `event` holds nothing back any more: it has ended, or later commands run after it.
    pub(super) fn settle(&mut self, event: &Event) {
        let Some(waiters) = self.waiters.remove(&std::ptr::from_ref(event).addr()) else { return };
        let has_failed = event.last_status() < Event::COMPLETE;
        for ticket in waiters.tickets {
            self.update(ticket, |entry| {
                entry.unmet -= 1;
                entry.has_failed |= has_failed;
            });
        }
    }

    fn update(&mut self, ticket: Ticket, change: impl FnOnce(&mut Entry)) {
        // A command that has failed is gone before its other events end.
        let Some(entry) = self.entries.get_mut(&ticket) else { return };
        change(entry);
        if !self.is_in_order && !entry.pending.work.follows_all && entry.verdict().is_some() {
            self.overtakers.insert(ticket);
        }
    }

    fn next(&self) -> Option<Ticket> {
        let (&oldest, entry) = self.entries.first_key_value()?;
        if entry.verdict().is_some() {
            return Some(oldest);
        }
        let ticket = *self.overtakers.first()?;
        self.barriers.first().is_none_or(|&barrier| ticket <= barrier).then_some(ticket)
    }

    pub(super) fn has_ready(&self) -> bool {
        self.next().is_some()
    }

    /// Takes the first command that may run or must fail.
    pub(super) fn take_ready(&mut self) -> Option<(Pending, Result<()>)> {
        let ticket = self.next()?;
        self.overtakers.remove(&ticket);
        self.barriers.remove(&ticket);
        let entry = self.entries.remove(&ticket)?;
        let verdict = entry.verdict()?;
        Some((entry.pending, verdict))
    }
}
