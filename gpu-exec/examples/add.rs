//! Compiles a kernel and runs it on the first GPU, with no OpenCL object.

use std::error::Error;
use std::sync::Arc;

use gpu_compiler::{Compiler, Options, Target, Variant};
use gpu_exec::{Gpu, Grid, Kernel, Launch, Module, Stream};

const SOURCE: &[u8] = b"kernel void add(global uchar *x, uchar n) { x[get_global_id(0)] += n; }";

fn main() -> Result<(), Box<dyn Error>> {
    let device = gpu_kmd::discover().next().ok_or("no GPU: run this under `ferrule sim`")??;
    let gpu = Arc::new(Gpu::all(vec![device])?.remove(0));

    let mut compiler =
        Compiler::new(Target { device: gpu.info().chip.name.into(), ..Target::default() })?;
    let spirv = compiler.translate(SOURCE, &[], &Options::default())?;
    let binary = compiler.generate(&[spirv], &Options::default(), Variant::Compact)?;
    let module =
        Module::load(&gpu, gpu_binfmt::OwnedProgram::parse(binary)?.into(), Default::default())?;

    let mut bytes = [1, 2, 3, 4];
    let data = Arc::new(gpu.memory().allocate(bytes.len(), gpu_mem::Heap::Data)?);
    data.write(0, &bytes);
    let mut launch = Launch::new(&Kernel::named(&module, "add")?)?;
    launch.set_buffer(0, &data)?;
    launch.set_value(1, &[10])?;
    launch.set_grid(Grid::linear(4, 4)?)?;

    let mut stream = Stream::new(&gpu, Default::default())?;
    stream.launch(&mut launch, &mut ())?;
    stream.finish(&mut ())?;
    data.read(0, &mut bytes);
    println!("{}: {bytes:?}", gpu.info().name);
    Ok(())
}
