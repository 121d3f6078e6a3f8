//! Which commands of a lineage are ready, and when each is complete.
//!
//! A command is ready when the events that it waits for have ended. It is complete when it and all its
//! descendants have run. One that waits for a failed event fails too, and so do its ancestors.
//!
//! A wave takes only some of the ready children, the latest generation first. So a recursion goes depth
//! first, and needs a queue for one wave's commands, not for a whole level of its tree.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::arena::{Arena, Child, EventId, Record};
use crate::{Error, Event};

/// The bytes of ready commands that the host takes out of their queues. Beyond this, the queues fill up.
const MAX_READY_BYTES: usize = 64 << 20;

/// A command that is not complete.
#[derive(Clone, Copy)]
pub(super) struct CommandId(usize);

/// When a kernel ran, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub(super) start: u64,
    pub(super) end: u64,
}

#[derive(Default)]
struct Command {
    /// Its nearest ancestor that has an event, or else the root. No other's completion can be seen.
    parent: Option<CommandId>,
    event: Option<EventId>,
    /// What it will do, until it is ready.
    record: Option<Box<Record>>,
    /// How many of the events that it waits for have not ended.
    unmet: usize,
    /// How many of itself and its children are not done.
    undone: usize,
    status: i32,
    /// Whether it or an ancestor has an event, whose profile a kernel may ask for.
    is_timed: bool,
    span: Span,
    /// The latest end of it and its descendants.
    last_end: u64,
}

/// A child whose turn has come.
pub(super) struct Ready {
    pub(super) command: CommandId,
    pub(super) child: Child,
    pub(super) is_timed: bool,
    size: usize,
}

/// What follows a wave.
pub(super) struct Wave {
    /// The profiles that kernels have asked for, by address. They come before the launches.
    pub(super) profiles: Vec<(u64, [u64; 2])>,
    pub(super) children: Vec<Ready>,
}

pub(super) struct Schedule {
    commands: Vec<Command>,
    vacant: Vec<CommandId>,
    waiters: HashMap<EventId, Vec<CommandId>>,
    /// The user events among those that are waited for. Any kernel may have set them.
    watched: BTreeSet<EventId>,
    unblocked: VecDeque<CommandId>,
    /// The last is launched first.
    ready: Vec<Ready>,
    ready_bytes: usize,
    profiles: Vec<(u64, [u64; 2])>,
}

impl Schedule {
    /// The launch from the host.
    pub(super) const ROOT: CommandId = CommandId(0);

    pub(super) fn new() -> Self {
        Self {
            commands: vec![Command { undone: 1, ..Command::default() }],
            vacant: Vec::new(),
            waiters: HashMap::new(),
            watched: BTreeSet::new(),
            unblocked: VecDeque::new(),
            ready: Vec::new(),
            ready_bytes: 0,
            profiles: Vec::new(),
        }
    }

    /// The status of the whole lineage, once it is complete.
    pub(super) fn outcome(&self) -> Option<i32> {
        let root = &self.commands[Self::ROOT.0];
        (root.undone == 0).then_some(root.status)
    }

    /// Takes in a command that `parent` has enqueued.
    pub(super) fn add(&mut self, arena: &Arena, parent: CommandId, record: Record) {
        let Command { parent: ancestor, event, .. } = self.commands[parent.0];
        let parent = ancestor.filter(|_| event.is_none()).unwrap_or(parent);
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.commands.push(Command::default());
            CommandId(self.commands.len() - 1)
        });
        let mut unmet = 0;
        for &event in &record.wait_list {
            let status = arena.status(event);
            if status > Event::COMPLETE {
                unmet += 1;
                self.waiters.entry(event).or_default().push(id);
                self.watched.extend((status == Event::SUBMITTED).then_some(event));
            }
        }
        self.unblocked.extend((unmet == 0).then_some(id));
        self.commands[parent.0].undone += 1;
        self.commands[id.0] = Command {
            parent: Some(parent),
            event: record.event,
            is_timed: record.event.is_some() || self.commands[parent.0].is_timed,
            record: Some(Box::new(record)),
            unmet,
            undone: 1,
            ..Command::default()
        };
    }

    /// Notes that a command has run. Its children must have been added.
    pub(super) fn end(&mut self, arena: &Arena, mut id: CommandId, span: Span) {
        self.commands[id.0].span = span;
        let (mut status, mut last_end) = (Event::COMPLETE, span.end);
        loop {
            let command = &mut self.commands[id.0];
            (status, last_end) = (status.min(command.status), last_end.max(command.last_end));
            (command.status, command.last_end) = (status, last_end);
            command.undone -= 1;
            let Some(parent) = command.parent.filter(|_| command.undone == 0) else { return };
            if let Some(event) = command.event {
                let times =
                    [command.span.end, last_end].map(|end| end.saturating_sub(command.span.start));
                let address = arena.complete(event, status, times);
                self.profiles.extend(address.map(|address| (address, times)));
                arena.release(event);
                self.wake(event);
            }
            self.vacant.push(id);
            id = parent;
        }
    }

    /// What can be done now that all that was launched has ended.
    pub(super) fn next_wave(&mut self, arena: &mut Arena) -> Wave {
        let is_set = |event: &EventId| arena.status(*event) <= Event::COMPLETE;
        for event in self.watched.iter().copied().filter(is_set).collect::<Vec<_>>() {
            self.watched.remove(&event);
            self.wake(event);
        }
        let older = self.ready.len();
        while self.ready_bytes < MAX_READY_BYTES
            && let Some(id) = self.unblocked.pop_front()
        {
            let command = &mut self.commands[id.0];
            let Some(record) = command.record.take() else { continue };
            let is_doomed =
                record.wait_list.iter().any(|&event| arena.status(event) < Event::COMPLETE);
            if is_doomed {
                command.status = Error::ExecStatusErrorForEventsInWaitList.code();
            }
            record.wait_list.iter().for_each(|&event| arena.release(event));
            arena.vacate(record.seat);
            match record.child.filter(|_| !is_doomed) {
                Some(child) => {
                    let (is_timed, size) = (command.is_timed, record.seat.size as usize);
                    self.ready.push(Ready { command: id, child, is_timed, size });
                    self.ready_bytes += size;
                }
                None => self.end(arena, id, Span::default()),
            }
        }
        self.ready[older..].reverse();
        let first = self.ready.len().saturating_sub(arena.wave_width());
        let children: Vec<_> = self.ready.drain(first..).rev().collect();
        self.ready_bytes -= children.iter().map(|ready| ready.size).sum::<usize>();
        Wave { profiles: std::mem::take(&mut self.profiles), children }
    }

    fn wake(&mut self, event: EventId) {
        for id in self.waiters.remove(&event).unwrap_or_default() {
            let command = &mut self.commands[id.0];
            command.unmet -= 1;
            self.unblocked.extend((command.unmet == 0).then_some(id));
        }
    }
}
