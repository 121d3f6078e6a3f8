//! Callbacks, profiling and timers.

use std::ffi::c_void;
use std::sync::mpsc;
use std::time::Duration;

use ferrule_tests::{Gpu, api};
use opencl_sys::*;
use opencl3::event::Event;

use super::{Log, eventually, queue_with, signal, status, user_event};

type Callback = Box<dyn FnOnce(i32) + Send>;

fn on_status(event: &Event, trigger: i32, callback: impl FnOnce(i32) + Send + 'static) {
    extern "C" fn call(_: cl_event, status: i32, data: *mut c_void) {
        // SAFETY: the data is the box below, and a callback runs once.
        let callback = unsafe { Box::from_raw(data.cast::<Callback>()) };
        callback(status);
    }
    event
        .set_callback(trigger, call, Box::into_raw(Box::new(Box::new(callback) as Callback)).cast())
        .unwrap();
}

fn receive<T>(receiver: &mpsc::Receiver<T>) -> T {
    receiver.recv_timeout(Duration::from_secs(60)).expect("the callback runs")
}

#[test]
fn callbacks_come_in_the_order_of_their_stages_with_no_further_call() {
    let gpu = Gpu::new();
    let (log, gate, (sender, receiver)) = (Log::new(&gpu), user_event(&gpu), mpsc::channel());
    let event = log.append(&gpu.queue, 1, &[&gate]);
    for trigger in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        let sender = sender.clone();
        on_status(&event, trigger, move |status| sender.send(status).unwrap());
    }
    drop(event);
    signal(&gate, CL_COMPLETE);
    assert_eq!([(); 3].map(|()| receive(&receiver)), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn a_callback_learns_of_a_failure_also_when_it_is_set_afterwards() {
    let gpu = Gpu::new();
    let (gate, (sender, receiver)) = (user_event(&gpu), mpsc::channel());
    let early = sender.clone();
    on_status(&gate, CL_COMPLETE, move |status| early.send(status).unwrap());
    signal(&gate, -5);
    on_status(&gate, CL_RUNNING, move |status| sender.send(status).unwrap());
    assert_eq!([receive(&receiver), receive(&receiver)], [-5, -5]);
    assert_eq!(api().clSetUserEventStatus(gate.get(), CL_COMPLETE), Some(CL_INVALID_OPERATION));
}

#[test]
fn a_callback_may_signal_enqueue_wait_and_release_everything() {
    let gpu = Gpu::new();
    let (log, start, gate, (sender, receiver)) =
        (Log::new(&gpu), user_event(&gpu), user_event(&gpu), mpsc::channel());
    let first = log.append(&gpu.queue, 1, &[&start]);
    log.append(&gpu.queue, 2, &[&gate]);
    on_status(&first, CL_COMPLETE, move |_| {
        signal(&gate, CL_COMPLETE);
        log.append(&gpu.queue, 3, &[]);
        let digits = log.read(&gpu);
        drop((log, gate, gpu));
        sender.send(digits).unwrap();
    });
    drop(first);
    signal(&start, CL_COMPLETE);
    drop(start);
    assert_eq!(receive(&receiver), 123);
}

#[test]
fn polling_alone_sees_a_launch_through() {
    let gpu = Gpu::new();
    let event = Log::new(&gpu).append(&gpu.queue, 1, &[]);
    eventually(|| status(&event) == CL_COMPLETE);
}

#[test]
fn profiles_are_in_order_and_within_the_device_timer() {
    let gpu = Gpu::new();
    let (log, queue, gate) =
        (Log::new(&gpu), queue_with(&gpu, CL_QUEUE_PROFILING_ENABLE), user_event(&gpu));
    let now = || gpu.device.get_device_and_host_timer().unwrap()[0];
    let (before, mut host) = (now(), [0]);
    // SAFETY: `host` outlives the `finish` below.
    let events = unsafe {
        [
            log.append(&queue, 1, &[]),
            queue.enqueue_read_buffer(&log.buffer, CL_NON_BLOCKING, 0, &mut host, &[]).unwrap(),
            queue.enqueue_marker_with_wait_list(&[]).unwrap(),
            log.append(&queue, 2, &[&gate]),
            log.append(&queue, 3, &[]),
        ]
    };
    assert_eq!(events[4].profiling_command_end().unwrap_err().0, CL_PROFILING_INFO_NOT_AVAILABLE);
    signal(&gate, CL_COMPLETE);
    queue.finish().unwrap();
    let (after, mut last_end) = (now(), before);
    for event in &events {
        let stages = [
            Event::profiling_command_queued,
            Event::profiling_command_submit,
            Event::profiling_command_start,
        ];
        let [queued, submit, start] = stages.map(|stage| stage(event).unwrap());
        let end = event.profiling_command_end().unwrap();
        assert!([before, queued, submit, start, end, after].is_sorted() && start >= last_end);
        assert!(end > start || event.command_type().unwrap().0 != CL_COMMAND_NDRANGE_KERNEL);
        last_end = end;
    }
    let unprofiled = log.append(&gpu.queue, 4, &[]);
    unprofiled.wait().unwrap();
    assert_eq!(
        unprofiled.profiling_command_start().unwrap_err().0,
        CL_PROFILING_INFO_NOT_AVAILABLE
    );
}
