//! Events on the device, and the host's event for a parent.

use ferrule_tests::Gpu;
use opencl_sys::*;

use super::{DEFAULT, DeviceQueue, outcome, parent, results, start};
use crate::queues::queue_with;

#[test]
fn events_and_markers_order_commands_with_their_descendants() {
    let source = "
        #define APPEND(digit) ^{ *out = 10 * *out + digit; }
        kernel void k(global int *out) {
            clk_event_t gate = create_user_event(), events[2], both, last;
            ONCE(1, &gate, &events[0], ^{ *out = 10 * *out + 2; ONCE(^{ ONCE(APPEND(3)); }); });
            ONCE(0, NULL, &events[1], ^{ ONCE(^{
                *out = 1;
                set_user_event_status(gate, CL_COMPLETE);
                release_event(gate);
            }); });
            enqueue_marker(get_default_queue(), 2, events, &both);
            ONCE(1, &both, &last, APPEND(4));
            ONCE(^{ clk_event_t copy = last; ONCE(1, &copy, NULL, APPEND(5)); release_event(copy); });
            release_event(events[0]);
            release_event(events[1]);
            release_event(both);
        }";
    assert_eq!(results(source, ""), [12345]);
}

#[test]
fn events_are_counted_run_out_and_come_back() {
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    let source = "
        void again(global int *out, int left) {
            clk_event_t event;
            if (left && ONCE(0, NULL, &event, ^{ ++*out; }) == CLK_SUCCESS) {
                ONCE(1, &event, NULL, ^{ again(out, left - 1); });
                release_event(event);
            }
        }
        kernel void k(global int *out) {
            clk_event_t kept = create_user_event(), event;
            for (out[0] = 1; is_valid_event(create_user_event()); out[0]++) {}
            out[1] = ONCE(0, NULL, &event, ^{ out[2] = -1; }) == CLK_EVENT_ALLOCATION_FAILURE;
            retain_event(kept);
            release_event(kept);
            out[2] = is_valid_event(kept) && !is_valid_event(CLK_NULL_EVENT);
            release_event(kept);
            again(out + 3, 20);
        }";
    let out = gpu.buffer(&[0; 4]);
    gpu.launch(&parent(&gpu, source, "-g"), &[&out], &[1], &[]);
    assert_eq!(gpu.read(&out), [gpu.device.max_on_device_events().unwrap() as i32, 1, 1, 20]);
}

#[test]
fn a_user_event_that_fails_or_is_never_set_fails_the_parent_and_spares_the_queue() {
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT);
    let source = "kernel void k(global int *out, int status) {
        clk_event_t gate = create_user_event();
        ONCE(1, &gate, NULL, ^{ out[0]++; });
        ONCE(^{ out[1]++; });
        if (status <= CL_COMPLETE)
            set_user_event_status(gate, status);
        release_event(gate);
    }";
    let (kernel, out) = (parent(&gpu, source, ""), gpu.buffer(&[0; 2]));
    let ends = [-7, CL_SUBMITTED, CL_COMPLETE]
        .map(|status| outcome(&start(&gpu.queue, &kernel, &[&out, &status])));
    assert_eq!(ends, [CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_OUT_OF_RESOURCES, 0]);
    assert_eq!(gpu.read(&out), [1, 3]);
}

#[test]
fn profiles_tell_a_kernels_end_from_its_descendants() {
    let gpu = Gpu::new();
    let _queue = DeviceQueue::new(&gpu, DEFAULT | CL_QUEUE_PROFILING_ENABLE);
    let source = "
        void work(global ulong *out) { for (int i = 0; i < 2000; i++) atomic_inc((global int *)(out + 5)); }
        kernel void k(global ulong *out) {
            clk_event_t event;
            ONCE(0, NULL, &event, ^{ work(out); ONCE(^{ work(out); }); });
            capture_event_profiling_info(event, CLK_PROFILING_COMMAND_EXEC_TIME, out);
            ONCE(1, &event, NULL, ^{ out[2] = out[1]; release_event(event); });
            clk_event_t other;
            ONCE(0, NULL, &other, ^{ work(out); });
            ONCE(1, &other, NULL, ^{
                capture_event_profiling_info(other, CLK_PROFILING_COMMAND_EXEC_TIME, out + 3);
                release_event(other);
            });
        }";
    let (queue, out) = (queue_with(&gpu, CL_QUEUE_PROFILING_ENABLE), gpu.buffer(&[0u64; 6]));
    let event = start(&queue, &parent(&gpu, source, ""), &[&out]);
    assert_eq!(outcome(&event), CL_COMPLETE);
    let [to_end, to_complete, seen, late_to_end, late_to_complete, work] =
        gpu.read(&out).try_into().unwrap();
    assert!(0 < to_end && to_end < to_complete, "{to_end} {to_complete}");
    assert!(0 < late_to_end && late_to_end == late_to_complete);
    assert_eq!((seen, work), (to_complete, 6000));

    let times = [
        event.profiling_command_queued(),
        event.profiling_command_submit(),
        event.profiling_command_start(),
        event.profiling_command_end(),
        event.profiling_command_complete(),
    ];
    let times = times.map(Result::unwrap);
    assert!(times.is_sorted() && times[3] < times[4], "{times:?}");
}

#[test]
fn other_queues_wait_for_the_last_descendant() {
    let gpu = Gpu::new();
    let device_queue = DeviceQueue::new(&gpu, DEFAULT);
    let source = "
        void chain(global int *out, int left) { ++*out; if (left) ONCE(^{ chain(out, left - 1); }); }
        kernel void k(global int *out) { chain(out, 49); }";
    let kernel = parent(&gpu, source, "");
    let launches = [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0].map(|properties| {
        let out = gpu.buffer(&[0]);
        (start(&queue_with(&gpu, properties), &kernel, &[&out]), out)
    });
    // The launches share the device queue, and outlive it and all else that they were made of.
    drop((kernel, device_queue));
    for (event, out) in launches {
        // SAFETY: the event is live.
        unsafe { gpu.queue.enqueue_barrier_with_wait_list(&[event.get()]) }.unwrap();
        assert_eq!(gpu.read(&out), [50]);
    }
}
