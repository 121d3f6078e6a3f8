//! What only the Rust interface can do. The C interface's tests, in `tests/`, cover the rest.

use std::sync::{Arc, Once};

use ocl_runtime::*;

fn queue() -> Arc<Queue> {
    static CHOOSE: Once = Once::new();
    // SAFETY: each test starts with this, so no thread is reading the environment yet.
    CHOOSE.call_once(|| unsafe { std::env::set_var("FERRULE_DEVICES", "sim:tgl") });
    let device = &Platform::get().devices()[0];
    let context = Context::new(&[device], ContextOptions::default()).unwrap();
    Queue::new(&context, device, QueueProperties::empty()).unwrap()
}

fn buffer(queue: &Queue, size: usize) -> Arc<Mem> {
    Mem::buffer(queue.context(), MemFlags::READ_WRITE, size, None).unwrap()
}

#[test]
fn a_kernel_changes_what_was_written() {
    let queue = queue();
    let source = b"kernel void k(global uchar *x, uchar n) { x[get_global_id(0)] *= n; }";
    let program = Program::from_source(queue.context(), source);
    program.build(&[], "").unwrap().run().unwrap();
    let (kernel, data, mut bytes) =
        (Kernel::new(&program, "k").unwrap(), buffer(&queue, 3), [1, 2, 3]);
    let launch =
        || queue.launch(&kernel, &NdRange::new(None, &[2], None)?, Enqueue::default()).map(drop);
    kernel.set_arg(0, Arg::Mem(Some(&data))).unwrap();
    assert_eq!(launch(), Err(Error::InvalidKernelArgs));
    kernel.set_arg(1, Arg::Value(&[5])).unwrap();
    queue.write(&data, 0, &bytes).unwrap();
    launch().unwrap();
    queue.read(&data, 0, &mut bytes).unwrap();
    assert_eq!(bytes, [5, 10, 3]);
    assert_eq!(queue.read(&data, 1, &mut bytes), Err(Error::InvalidValue));
}

#[test]
fn a_panic_in_a_host_command_fails_only_that_command() {
    let queue = queue();
    let with_event = Enqueue { want_event: true, ..Enqueue::default() };
    let failed = queue.enqueue(Command::Call(Box::new(|| panic!("as planned"))), with_event);
    let next = queue.enqueue(Command::Call(Box::new(|| ())), with_event);
    queue.finish().unwrap();
    let statuses = [failed, next].map(|event| event.unwrap().unwrap().status());
    assert_eq!(statuses, [Error::OutOfResources.code(), Event::COMPLETE]);
}

#[test]
fn writes_that_race_give_a_mixture_of_their_bytes() {
    let first = queue();
    let second = Queue::new(first.context(), first.device(), QueueProperties::empty()).unwrap();
    let (data, mut bytes) = (buffer(&first, 4096), [0; 4096]);
    std::thread::scope(|scope| {
        for (queue, value) in [(&first, 1), (&second, 2)] {
            let data = &data;
            scope.spawn(move || {
                (0..500).for_each(|_| queue.write(data, 0, &[value; 4096]).unwrap())
            });
        }
    });
    first.read(&data, 0, &mut bytes).unwrap();
    assert!(bytes.iter().all(|byte| [1, 2].contains(byte)));
}
