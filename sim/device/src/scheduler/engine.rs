//! The thread that takes turns between the contexts.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::Shared;
use crate::parking::{park_until, spin_until};
use crate::pool::Pool;
use crate::request::{Context, Fence, Request, Timeline};
use crate::streamer::{Halt, Pause, Streamer};
use crate::{Config, dump};

const SHORTEST_POLL: Duration = Duration::from_micros(5);
const LONGEST_POLL: Duration = Duration::from_millis(2);

/// One timeline's queue and hardware state.
struct Channel {
    timeline: Weak<Timeline>,
    queue: VecDeque<Arc<Request>>,
    streamer: Streamer,
}

struct Engine<'a> {
    shared: &'a Shared,
    config: &'a Config,
    pool: Pool,
}

pub(super) fn run(shared: &Shared, config: &Config) {
    let pool =
        Pool::new(config.threads, config.subslices * u32::from(config.model.eus_per_subslice));
    let mut engine = Engine { shared, config, pool };
    let mut channels = Vec::new();
    let mut poll = SHORTEST_POLL;
    let rung = || shared.doorbell.load(Ordering::SeqCst);
    loop {
        if shared.doorbell.swap(false, Ordering::SeqCst) {
            shared
                .inbox
                .lock()
                .drain(..)
                .for_each(|request| enqueue(&mut channels, request, config));
        }
        if shared.closed.load(Ordering::SeqCst) {
            return;
        }
        if channels.iter_mut().fold(false, |worked, channel| engine.take_turn(channel) | worked) {
            poll = SHORTEST_POLL;
        } else if channels.iter().all(|channel| channel.queue.is_empty()) {
            channels.retain(|channel| channel.timeline.strong_count() > 0);
            park_until(rung);
        } else {
            // Only semaphores are left, and nothing tells when the CPU writes to one.
            if poll > SHORTEST_POLL || !spin_until(rung) {
                std::thread::park_timeout(poll);
            }
            poll = LONGEST_POLL.min(poll * 2);
        }
    }
}

fn enqueue(channels: &mut Vec<Channel>, request: Request, config: &Config) {
    let timeline = Arc::downgrade(&request.fence.timeline);
    let index = channels.iter().position(|channel| channel.timeline.ptr_eq(&timeline));
    let index = index.unwrap_or_else(|| {
        let streamer = Streamer::new(config, request.fence.timeline.engine);
        channels.push(Channel { timeline, queue: VecDeque::new(), streamer });
        channels.len() - 1
    });
    channels[index].queue.push_back(Arc::new(request));
}

impl Engine<'_> {
    /// Runs a channel's first request for a while, and returns whether it got anywhere.
    fn take_turn(&mut self, channel: &mut Channel) -> bool {
        let Some(request) = channel.queue.front() else { return false };
        if !request.context.is_stopped() {
            if !request.after.iter().all(Fence::is_signaled) {
                return false;
            }
            match self.execute(&mut channel.streamer, request) {
                Ok(Pause::End) => {}
                Ok(Pause::TimeSlice) => return true,
                Ok(Pause::Semaphore { advanced }) => {
                    // A context that waits can be preempted, so it has not hung.
                    request.context.note_progress();
                    return advanced;
                }
                Err(halt) => self.reset(&request.context, &halt),
            }
        } else if request.context.is_guilty() && channel.streamer.abandon() {
            self.report_hang(&request.context, &"a batch that does not end");
        }
        request.fence.signal();
        request.context.note_progress();
        self.shared.wake_waiters();
        channel.queue.pop_front();
        true
    }

    fn execute(&mut self, streamer: &mut Streamer, request: &Arc<Request>) -> Result<Pause, Halt> {
        if let (Some(folder), false) = (&self.config.dump, streamer.is_in_batch()) {
            let (id, state) = (request.context.id, streamer.state());
            if let Err(error) = dump::write(folder, id, request.start, state, &request.memory.now())
            {
                (self.config.report)(format_args!("cannot write to {}: {error}", folder.display()));
            }
        }
        *self.shared.running.lock() = Some(request.context.clone());
        if self.shared.closed.load(Ordering::SeqCst) {
            request.context.stop();
        }
        let result = streamer.run(request, &mut self.pool);
        *self.shared.running.lock() = None;
        result
    }

    fn reset(&self, context: &Context, halt: &Halt) {
        if !halt.is_cancellation() {
            (self.config.report)(format_args!("context {} is banned: {halt}", context.id));
            context.ban();
        } else if context.is_guilty() {
            self.report_hang(context, &halt.place);
        }
    }

    fn report_hang(&self, context: &Context, place: &dyn std::fmt::Display) {
        (self.config.report)(format_args!(
            "context {} is banned: nothing finished within the time limit of {:?} \
             (FERRULE_SIM_TIME_LIMIT), in {place}",
            context.id,
            self.config.time_limit.unwrap_or_default(),
        ));
    }
}
