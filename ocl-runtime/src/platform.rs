//! The platform, and which devices it has.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpu_kmd::Node;
use gpu_mem::Memory;
use rustix::time::{ClockId, clock_gettime};

use crate::{Device, helpers};

const SELECTION: &str = "FERRULE_DEVICES";
const DEFAULT_SIMULATION: &str = "tgl";
const SIMULATOR: &str = "libgpu_shim.so";
/// Where the simulator may be, seen from the folder of the file that holds this code.
const SIMULATOR_FOLDERS: [&str; 3] = [".", "..", "ferrule"];

/// The process's OpenCL platform.
pub struct Platform {
    devices: Vec<Device>,
}

impl Platform {
    /// The platform. The first call opens the devices that `FERRULE_DEVICES` lists, such as `hw,sim:tgl`.
    /// Without it, those are the GPUs of the machine, or a simulated one where there is none.
    pub fn get() -> &'static Self {
        static PLATFORM: OnceLock<Platform> = OnceLock::new();
        PLATFORM.get_or_init(|| {
            helpers::watch_forks();
            Self { devices: adopt(open_selected()) }
        })
    }

    /// Its devices.
    pub fn devices(&'static self) -> &'static [Device] {
        &self.devices
    }

    /// Tells the driver that the process is exiting. Its own threads then neither call the application
    /// back nor copy to its memory.
    pub fn shut_down() {
        helpers::begin_exit();
    }

    /// Whether this process was forked from the one that opened the devices. It can then run no
    /// command, and must not drop any object, because that would free it for the parent too.
    pub fn is_inherited() -> bool {
        helpers::is_forked()
    }

    /// The host's timer, in nanoseconds.
    pub fn host_time() -> u64 {
        let now = clock_gettime(ClockId::MonotonicRaw);
        now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
    }
}

fn adopt(gpus: Vec<gpu_kmd::Device>) -> Vec<Device> {
    let Ok(memory) = Memory::new(&gpus)
        .inspect_err(|error| tracing::error!(%error, "the devices cannot be used"))
    else {
        return Vec::new();
    };
    memory
        .devices()
        .zip(gpus)
        .filter_map(|(id, gpu)| Device::new(id, gpu, memory.clone()))
        .collect()
}

fn open_selected() -> Vec<gpu_kmd::Device> {
    let selection =
        std::env::var_os(SELECTION).unwrap_or_default().to_string_lossy().to_lowercase();
    if selection.trim().is_empty() {
        return open_default();
    }
    let mut gpus = Vec::new();
    for entry in selection.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        match entry.strip_prefix("sim:") {
            Some(model) => gpus.extend(
                open_simulated(model).inspect_err(|error| eprintln!("ferrule: {entry}: {error}")),
            ),
            None if entry == "hw" => gpus.extend(open_hardware().0),
            None => eprintln!(
                "ferrule: {SELECTION} has {entry:?}; its entries are `hw` or such as `sim:tgl`"
            ),
        }
    }
    gpus
}

fn open_default() -> Vec<gpu_kmd::Device> {
    let (gpus, problem) = open_hardware();
    if !gpus.is_empty() {
        return gpus;
    }
    let simulated = open_simulated(DEFAULT_SIMULATION)
        .inspect_err(|error| tracing::warn!(%error, "there is no device"));
    if let (Some(problem), Ok(_)) = (problem, &simulated) {
        eprintln!("ferrule: using a simulated GPU, because {problem}");
    }
    simulated.into_iter().collect()
}

/// The usable GPUs, and what is wrong with one that may be Intel's.
fn open_hardware() -> (Vec<gpu_kmd::Device>, Option<gpu_kmd::Error>) {
    let (mut gpus, mut problem) = (Vec::new(), None);
    for gpu in gpu_kmd::discover() {
        match gpu.inspect_err(|error| tracing::warn!(%error, "a render node is skipped")) {
            Ok(gpu) => gpus.push(gpu),
            Err(gpu_kmd::Error::UnsupportedDriver(driver)) if driver != "xe" => {}
            Err(error) => problem = Some(error),
        }
    }
    (gpus, problem)
}

fn open_simulated(model: &str) -> gpu_kmd::Result<gpu_kmd::Device> {
    let folder = own_file().and_then(|file| Some(file.parent()?.to_owned())).unwrap_or_default();
    let library = SIMULATOR_FOLDERS
        .iter()
        .map(|relative| folder.join(relative).join(SIMULATOR))
        .find(|path| path.is_file());
    let missing =
        || gpu_kmd::Error::Simulator(format!("{SIMULATOR} is not in {}", folder.display()));
    // SAFETY: the library is this driver's own simulator, installed beside it.
    gpu_kmd::Device::new(unsafe { Node::simulated(library.ok_or_else(missing)?, model) }?)
}

/// The library or program that holds this code.
fn own_file() -> Option<PathBuf> {
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success `dladdr` fills `info`, whose name is a C string that lasts while we are loaded.
    let name = unsafe {
        (libc::dladdr(own_file as *const libc::c_void, info.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(info.assume_init().dli_fname))
    };
    let library =
        name.and_then(|name| Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok());
    library.or_else(|| std::env::current_exe().ok())
}
