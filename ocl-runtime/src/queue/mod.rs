//! Command queues.
//!
//! A queue feeds one GPU context, which runs commands in the order in which they are *issued*. The
//! caller issues a command itself when nothing holds it back. Otherwise the command goes to the
//! backlog, and a worker thread, which exists only meanwhile, issues it when its turn comes.

mod backlog;
mod family;
mod locked;
mod profile;
mod stream;
mod ticker;
mod work;
mod worker;

use std::sync::Arc;

use gpu_kmd::Priority;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use crate::dispatch::Held;
use crate::error::{Error, Result, require};
use crate::event::Audience;
use crate::{Context, Device, Event, Kernel, NdRange, Platform, QueueProperties, helpers};

use backlog::Backlog;
pub(crate) use stream::Fence;
use stream::{Stream, Timeline};
pub(crate) use work::{Step, Work};

/// How a command is enqueued.
#[derive(Clone, Copy, Default)]
pub struct Enqueue<'a> {
    /// The `CL_COMMAND_*` value that its event reports.
    pub command_type: u32,
    /// The events that must complete before it starts.
    pub wait_for: &'a [Arc<Event>],
    /// Whether to return an event for it.
    pub want_event: bool,
    /// Whether to return only when it has ended.
    pub blocking: bool,
}

/// A queue of commands for one device.
// Launches write to it, so it shares no cache line with what other threads use.
#[repr(align(64))]
pub struct Queue {
    device: &'static Device,
    properties: QueueProperties,
    timeline: Arc<Timeline>,
    state: Mutex<State>,
    backlog_shrank: Condvar,
    context: Arc<Context>,
}

struct State {
    stream: Stream,
    backlog: Backlog,
    /// A thread is issuing a command that takes it out of the lock, and nothing may cut in.
    busy: bool,
    has_worker: bool,
    /// The ticks since the last command, while the ticker watches the queue.
    quiet_ticks: Option<u32>,
    /// How many threads are waiting for the GPU, and so will retire its work.
    waiters: usize,
    /// The queue itself while the GPU has work of its, which must end although the application lets go.
    keep_alive: Option<Arc<Queue>>,
}

/// What must not happen under a queue's lock, because it may call the application or another queue.
#[derive(Default)]
struct Aftermath {
    released: SmallVec<[Held; 6]>,
    audiences: Vec<Audience>,
}

impl Aftermath {
    #[inline]
    fn advance(&mut self, event: &Arc<Event>, status: i32) {
        self.audiences.extend(event.advance(status).filter(|audience| !audience.is_empty()));
    }

    #[inline]
    fn submitted(&mut self, event: &Arc<Event>) {
        if event.last_status() > Event::SUBMITTED {
            if event.queue().is_some_and(|queue| queue.is_profiled()) {
                event.update_profile(|profile| profile.submit = Platform::host_time());
            }
            self.advance(event, Event::SUBMITTED);
        }
    }
}

impl Drop for Aftermath {
    #[inline]
    fn drop(&mut self) {
        if !self.audiences.is_empty() {
            self.released.clear();
            self.audiences.drain(..).for_each(Audience::tell);
        }
    }
}

impl Queue {
    /// A queue for `device`, which is one of `context`'s.
    pub fn new(
        context: &Arc<Context>,
        device: &'static Device,
        properties: QueueProperties,
    ) -> Result<Arc<Self>> {
        Self::with_priority(context, device, properties, Priority::Normal)
    }

    /// As [`Queue::new`], with a hint to the kernel's scheduler.
    pub fn with_priority(
        context: &Arc<Context>,
        device: &'static Device,
        properties: QueueProperties,
        priority: Priority,
    ) -> Result<Arc<Self>> {
        helpers::check_process()?;
        require(context.devices().contains(&device), Error::InvalidDevice)?;
        let stream = Stream::new(device, priority).map_err(|_| Error::OutOfResources)?;
        let timeline = stream.timeline().clone();
        let state = State {
            stream,
            backlog: Backlog::new(!properties.contains(QueueProperties::OUT_OF_ORDER)),
            busy: false,
            has_worker: false,
            quiet_ticks: None,
            waiters: 0,
            keep_alive: None,
        };
        let queue = Arc::new(Self {
            device,
            properties,
            timeline,
            state: Mutex::new(state),
            backlog_shrank: Condvar::new(),
            context: context.clone(),
        });
        context.add_queue(&queue);
        Ok(queue)
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The device that runs its commands.
    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// The properties that it was created with.
    pub fn properties(&self) -> QueueProperties {
        self.properties
    }

    /// Enqueues a run of `kernel`, with the arguments that it has now, over `range`.
    pub fn launch(
        self: &Arc<Self>,
        kernel: &Kernel,
        range: &NdRange,
        options: Enqueue<'_>,
    ) -> Result<Option<Arc<Event>>> {
        self.context.check_is(kernel.context())?;
        if let Some(tool) = self.context.tool() {
            return crate::tool::launch(tool, self, kernel, range, options);
        }
        let event = self.event_for(&options, options.want_event || options.blocking)?;
        // The kernel is free again before the queue's lock is dropped, which may call the application.
        // These are filled in place, because returning them would cost a tenth of the launch.
        let (mut lock, mut deferred) = (None, None);
        kernel.with_launch(self.device, range, |launch| {
            let locked = lock.insert(self.lock());
            if launch.entry.prints()
                || launch.enqueues()
                || !locked.may_issue(options.wait_for, false)
            {
                deferred = Some(Work::of_launch(launch));
                return Ok(());
            }
            locked.issue_launch(launch, event.as_ref())
        })?;
        if let Some(locked) = &mut lock {
            match deferred.take() {
                Some(work) => locked.defer(work, options.wait_for, event.clone())?,
                None => locked.hold_back(),
            }
        }
        drop(lock);
        conclude(event, &options)
    }

    /// Submits the commands so far to the device. Without this, they follow within a millisecond.
    pub fn flush(self: &Arc<Self>) -> Result<()> {
        helpers::check_process()?;
        self.lock().flush()
    }

    /// Waits until the commands so far have ended.
    pub fn finish(self: &Arc<Self>) -> Result<()> {
        helpers::check_process()?;
        let mut locked = self.lock();
        if locked.may_issue(&[], true) {
            return locked.drain();
        }
        let marker = Event::queued(self, 0, false);
        locked.defer(Work { follows_all: true, ..Work::default() }, &[], Some(marker.clone()))?;
        drop(locked);
        marker.wait();
        self.lock().state.stream.check()
    }

    pub(crate) fn submit(
        self: &Arc<Self>,
        work: Work,
        options: Enqueue<'_>,
    ) -> Result<Option<Arc<Event>>> {
        let mut event = self.event_for(&options, options.want_event)?;
        let mut locked = self.lock();
        let is_prompt = options.blocking || work.is_on_gpu() || work.is_quick() && locked.is_idle();
        if is_prompt && locked.may_issue(options.wait_for, work.follows_all) {
            locked.issue(work, event.as_ref())?;
            if options.blocking {
                locked.drain()?;
            }
            locked.hold_back();
        } else {
            if options.blocking {
                event.get_or_insert_with(|| Event::queued(self, options.command_type, false));
            }
            locked.defer(work, options.wait_for, event.clone())?;
        }
        drop(locked);
        conclude(event, &options)
    }

    /// Checks a command's wait list, and makes its event if one is `needed`.
    #[inline]
    fn event_for(
        self: &Arc<Self>,
        options: &Enqueue<'_>,
        needed: bool,
    ) -> Result<Option<Arc<Event>>> {
        helpers::check_process()?;
        for event in options.wait_for {
            self.context.check_is(event.context())?;
            if let Some(other) =
                event.queue().filter(|other| !Arc::ptr_eq(other, self) && !event.has_ended())
            {
                other.poll();
            }
        }
        Ok(needed.then(|| Event::queued(self, options.command_type, self.is_profiled())))
    }

    /// Retires what the GPU has finished.
    pub(crate) fn poll(self: &Arc<Self>) {
        self.lock().is_idle();
    }

    /// Waits until the GPU has reached `fence`, or has failed.
    pub(crate) fn wait_for(self: &Arc<Self>, fence: Fence) {
        self.lock().wait_for(fence);
    }

    /// Whether a command that is enqueued now would have to wait for others.
    pub(crate) fn has_work(self: &Arc<Self>) -> bool {
        let mut locked = self.lock();
        !(locked.is_idle() && locked.may_issue(&[], true))
    }

    /// Submits and retires what it can, and tells whether any command is left.
    pub(crate) fn hasten(self: &Arc<Self>) -> bool {
        self.flush().is_ok() && self.has_work()
    }

    #[inline]
    fn is_profiled(&self) -> bool {
        self.properties.contains(QueueProperties::PROFILING)
    }
}

/// Waits for a blocking command, and returns the event if the caller wants it.
#[inline]
fn conclude(event: Option<Arc<Event>>, options: &Enqueue<'_>) -> Result<Option<Arc<Event>>> {
    match event.as_ref().filter(|_| options.blocking).map(|event| event.wait()) {
        None | Some(Event::COMPLETE) => Ok(event.filter(|_| options.want_event)),
        Some(status) if status == Error::ExecStatusErrorForEventsInWaitList.code() => {
            Err(Error::ExecStatusErrorForEventsInWaitList)
        }
        Some(_) => Err(Error::OutOfResources),
    }
}
