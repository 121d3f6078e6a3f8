//! Squares some numbers on the first device.

use ocl_runtime::{
    Arg, Context, Enqueue, Error, Kernel, Mem, MemFlags, NdRange, Platform, Program, Queue,
};

const SOURCE: &str =
    "kernel void square(global uchar *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";

fn main() -> Result<(), Error> {
    let device = Platform::get().devices().first().ok_or(Error::DeviceNotFound)?;
    let context = Context::new(&[device], Default::default())?;
    let queue = Queue::new(&context, device, Default::default())?;
    let program = Program::from_source(&context, SOURCE.as_bytes());
    program.build(&[device], "")?.run()?;

    let mut numbers = [1, 2, 3, 4, 5];
    let buffer = Mem::buffer(&context, MemFlags::READ_WRITE, numbers.len(), None)?;
    let kernel = Kernel::new(&program, "square")?;
    kernel.set_arg(0, Arg::Mem(Some(&buffer)))?;
    queue.write(&buffer, 0, &numbers)?;
    queue.launch(&kernel, &NdRange::new(None, &[numbers.len()], None)?, Enqueue::default())?;
    queue.read(&buffer, 0, &mut numbers)?;
    println!("{}: {numbers:?}", device.name());
    Ok(())
}
