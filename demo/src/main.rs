//! Renders a Julia set on the first OpenCL device, checks it against the CPU and saves it.
//!
//! Nothing here knows which driver it runs on.

mod reference;

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Parser;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_WRITE_ONLY};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const WIDTH: usize = 960;
const HEIGHT: usize = 540;
const PIXEL_SIZE: f32 = 3.3 / WIDTH as f32;
const ITERATIONS: i32 = 300;
/// The device's `cos`, `log2` and `sqrt` may differ from the CPU's in their last bits.
const TOLERANCE: u8 = 2;

/// Renders a Julia set on the first OpenCL device, checks it against the CPU and saves it
#[derive(Parser)]
struct Options {
    /// The PNG file to write
    #[arg(default_value = "julia.png")]
    picture: PathBuf,
}

fn main() -> Result<()> {
    let path = Options::parse().picture;
    let devices = get_all_devices(CL_DEVICE_TYPE_ALL).context("no OpenCL driver was found")?;
    let device = Device::new(*devices.first().context("no OpenCL device was found")?);
    println!("device   {}", device.name()?);

    let start = Instant::now();
    let context = Context::from_device(&device)?;
    let program = Program::create_and_build_from_source(&context, include_str!("julia.cl"), "")
        .map_err(|log| anyhow!(log))?;
    println!("build    {}", milliseconds(start.elapsed()));

    let start = Instant::now();
    let pixels = render(&context, &program)?;
    println!("render   {} for {WIDTH} x {HEIGHT} pixels", milliseconds(start.elapsed()));

    save(&path, &pixels).with_context(|| format!("cannot write {}", path.display()))?;
    println!("picture  {}", path.display());

    let start = Instant::now();
    let wrong = count_wrong(&pixels);
    ensure!(wrong == 0, "{wrong} pixels differ from those that the CPU computes");
    println!(
        "check    every pixel matches the CPU's, which took {}",
        milliseconds(start.elapsed())
    );
    Ok(())
}

fn render(context: &Context, program: &Program) -> Result<Vec<[u8; 3]>> {
    let queue = CommandQueue::create_default(context, 0)?;
    let kernel = Kernel::create(program, "julia")?;
    let mut pixels = vec![[0; 3]; WIDTH * HEIGHT];
    // SAFETY: the arguments have the kernel's types, the buffer has a pixel for each work-item, and the read blocks.
    unsafe {
        let buffer = Buffer::<[u8; 3]>::create(
            context,
            CL_MEM_WRITE_ONLY,
            pixels.len(),
            std::ptr::null_mut(),
        )?;
        ExecuteKernel::new(&kernel)
            .set_arg(&buffer)
            .set_arg(&PIXEL_SIZE)
            .set_arg(&ITERATIONS)
            .set_global_work_sizes(&[WIDTH, HEIGHT])
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut pixels, &[])?;
    }
    Ok(pixels)
}

fn count_wrong(pixels: &[[u8; 3]]) -> usize {
    let is_wrong = |&index: &usize| {
        pixels[index].iter().zip(reference::pixel(index)).any(|(a, b)| a.abs_diff(b) > TOLERANCE)
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let share = |first| {
            scope.spawn(move || (first..pixels.len()).step_by(cores).filter(is_wrong).count())
        };
        let shares: Vec<_> = (0..cores).map(share).collect();
        shares.into_iter().map(|share| share.join().expect("the reference does not panic")).sum()
    })
}

fn save(path: &Path, pixels: &[[u8; 3]]) -> Result<()> {
    let mut encoder =
        png::Encoder::new(BufWriter::new(File::create(path)?), WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}

fn milliseconds(time: Duration) -> String {
    format!("{:.0} ms", time.as_secs_f64() * 1e3)
}
