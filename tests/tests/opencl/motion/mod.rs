//! `cl_intel_accelerator`, `cl_intel_motion_estimation` and built-in kernels.

mod model;
mod objects;

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use ferrule_tests::{Arg, Gpu, api, call_extension};
use opencl_sys::*;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem};

pub(crate) use self::model::Frame;
use self::model::Match;
use crate::images::{Picture, flat};

type Raw = *mut c_void;
/// `cl_motion_estimation_desc_intel`: the block type, the precision, the distortion and the search path.
type Settings = [u32; 4];

const NAME: &CStr = c"block_motion_estimate_intel";
const LUMINANCE: (u32, u32) = (CL_R, CL_UNORM_INT8);

pub(crate) struct Accelerator(pub(crate) Raw);

impl Accelerator {
    fn create(gpu: &Gpu, kind: u32, descriptor: &[u32]) -> Result<Self, i32> {
        let (context, size, mut code) = (gpu.context.get(), size_of_val(descriptor), 0i32);
        // SAFETY: the types are those of the extension.
        let raw = unsafe {
            let (descriptor, code) = (descriptor.as_ptr(), &raw mut code);
            call_extension!(c"clCreateAcceleratorINTEL", Raw, context, kind, size, descriptor, code)
        };
        if code == CL_SUCCESS { Ok(Self(raw)) } else { Err(code) }
    }

    pub(crate) fn new(gpu: &Gpu, settings: Settings) -> Self {
        Self::create(gpu, CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL, &settings).unwrap()
    }
}

impl Drop for Accelerator {
    fn drop(&mut self) {
        // SAFETY: the types are those of the extension.
        assert_eq!(unsafe { call_extension!(c"clReleaseAcceleratorINTEL", i32, self.0) }, 0);
    }
}

fn built_in(gpu: &Gpu, names: &CStr) -> Result<cl_program, i32> {
    let (context, device, mut code) = (gpu.context.get(), gpu.device.id(), 0);
    let program =
        api().clCreateProgramWithBuiltInKernels(context, 1, &device, names.as_ptr(), &mut code);
    if code == CL_SUCCESS { Ok(program.unwrap()) } else { Err(code) }
}

pub(crate) fn estimator(gpu: &Gpu) -> Kernel {
    let program = built_in(gpu, NAME).unwrap();
    let kernel = Kernel::new(cl3::kernel::create_kernel(program, NAME).unwrap());
    assert_eq!(api().clReleaseProgram(program), Some(CL_SUCCESS));
    kernel
}

/// The arguments of a search, apart from its accelerator and its predictors.
pub(crate) struct Search<'a> {
    gpu: &'a Gpu,
    _images: [Picture<'a>; 2],
    vectors: Buffer<[i16; 2]>,
    residuals: Buffer<u16>,
}

impl<'a> Search<'a> {
    /// Sets them on `kernel`, with room for so many blocks, and no predictors.
    pub(crate) fn new(gpu: &'a Gpu, kernel: &Kernel, frames: [&Frame; 2], blocks: usize) -> Self {
        let image = |frame: &Frame| {
            Picture::of(gpu, LUMINANCE, &flat(frame.size[0], frame.size[1]), &frame.pixels)
        };
        let images = frames.map(image);
        let (vectors, residuals) =
            (gpu.buffer(&vec![[-1; 2]; blocks]), gpu.buffer(&vec![1; blocks]));
        let args: [&dyn Arg; 5] = [&images[0], &images[1], &null_mut(), &vectors, &residuals];
        args.iter().zip(1..).for_each(|(arg, index)| assert_eq!(arg.set(kernel, index), 0));
        Self { gpu, _images: images, vectors, residuals }
    }

    /// Searches the region that has this corner and this size.
    pub(crate) fn run(&self, kernel: &Kernel, region: [[usize; 2]; 2]) -> Result<Vec<Match>, i32> {
        let [corner, size] = region.each_ref().map(|pair| pair.as_ptr());
        // SAFETY: the range has two dimensions.
        unsafe {
            self.gpu.queue.enqueue_nd_range_kernel(kernel.get(), 2, corner, size, null(), &[])
        }
        .map_err(|error| error.0)?;
        Ok(self.gpu.read(&self.vectors).into_iter().zip(self.gpu.read(&self.residuals)).collect())
    }
}

#[test]
fn known_shifts_are_found_exactly() {
    let gpu = Gpu::new();
    let (kernel, reference) = (estimator(&gpu), Frame::noise([80, 64], 1));
    // In quarters of a pixel: whole ones to the ends of each radius, halves and quarters.
    let cases = [
        ([0, 0, 0, 0], [8, -8]),
        ([1, 0, 1, 1], [-16, 12]),
        ([2, 0, 0, 5], [-64, 48]),
        ([0, 2, 1, 5], [64, -48]),
        ([0, 1, 0, 0], [2, -6]),
        ([1, 1, 0, 1], [-14, 0]),
        ([0, 1, 1, 5], [42, 30]),
        ([0, 2, 0, 0], [-1, 7]),
        ([1, 2, 0, 1], [13, -3]),
        ([0, 2, 1, 5], [-57, 22]),
    ];
    for (settings, shift) in cases {
        let blocks = 6 << (2 * settings[0]);
        let search = Search::new(&gpu, &kernel, [&reference.moved(shift), &reference], blocks);
        assert_eq!(Accelerator::new(&gpu, settings).0.set(&kernel, 0), 0);
        let expected = vec![(shift.map(|quarters| quarters as i16), 0); blocks];
        assert_eq!(search.run(&kernel, [[16, 16], [48, 32]]), Ok(expected), "{settings:?}");
    }
}

#[test]
fn predictors_lead_to_shifts_beyond_the_radius() {
    let gpu = Gpu::new();
    let (kernel, reference) = (estimator(&gpu), Frame::noise([96, 64], 2));
    let search = Search::new(&gpu, &kernel, [&reference.moved([161, -95]), &reference], 2);
    let predictors = gpu.buffer(&[[156i16, -100], [0, 0]]);
    assert_eq!(
        [Accelerator::new(&gpu, [0, 2, 0, 0]).0.set(&kernel, 0), predictors.set(&kernel, 3)],
        [0; 2]
    );
    let found = search.run(&kernel, [[0, 32], [32, 16]]).unwrap();
    assert!(found[0] == ([161, -95], 0) && found[1].1 > 10_000, "{found:?}");
}

#[test]
fn every_mode_agrees_with_the_host() {
    let gpu = Gpu::new();
    let (kernel, mut random) = (estimator(&gpu), fastrand::Rng::with_seed(3));
    for mode in 0..54 {
        let settings = [mode % 3, mode / 3 % 3, mode / 9 % 2, [0, 1, 5][mode as usize / 18]];
        // The region ends in partial macroblocks, at the frame's edges.
        let size = [random.usize(26..40), random.usize(26..36)];
        let corner = [random.usize(..9), random.usize(..9)];
        let region = [corner, [size[0] - corner[0], size[1] - corner[1]]];
        let reference = Frame::noise(size, random.u64(..));
        let mut source = reference.moved([random.i32(-20..20), random.i32(-20..20)]);
        source.pixels.iter_mut().for_each(|pixel| *pixel ^= random.u8(..16));

        let macroblocks = region[1].iter().map(|pixels| pixels.div_ceil(16)).product();
        let mut predictors: Vec<_> =
            (0..macroblocks).map(|_| [random.i16(-30..30), random.i16(-30..30)]).collect();
        // Far outside the frame all candidates are alike.
        predictors[1] = [i16::MAX, i16::MIN];
        let (buffer, frames) = (gpu.buffer(&predictors), [&source, &reference]);
        let search = Search::new(&gpu, &kernel, frames, macroblocks << (2 * settings[0]));
        if random.bool() {
            assert_eq!(buffer.get().set(&kernel, 3), 0);
        } else {
            predictors.clear();
        }
        assert_eq!(Accelerator::new(&gpu, settings).0.set(&kernel, 0), 0);
        let expected = model::estimate(settings, frames, region, &predictors);
        assert_eq!(search.run(&kernel, region), Ok(expected), "{settings:?}");
    }
}
