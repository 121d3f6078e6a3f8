//! The platform, and which devices it has.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ferrule_host::installation;
use gpu_exec::Gpu;
use gpu_kmd::Node;

use crate::{Device, Problem, hardware, icd_loader, process};

const SELECTION: &str = "FERRULE_DEVICES";
const DEFAULT_SIMULATION: &str = "tgl";
const SIMULATOR: &str = "libgpu_shim.so";

/// The process's OpenCL platform.
pub struct Platform {
    devices: Vec<Device>,
    problems: Vec<Problem>,
}

impl Platform {
    /// The platform. The first call opens the devices that `FERRULE_DEVICES` lists, such as `hw,sim:tgl`.
    /// Without it, those are the GPUs of the machine, or a simulated one where there is none and
    /// the process has no other OpenCL driver.
    pub fn get() -> &'static Self {
        static PLATFORM: OnceLock<Platform> = OnceLock::new();
        PLATFORM.get_or_init(|| {
            process::watch_forks();
            let mut problems = Vec::new();
            Self { devices: adopt(open_selected(&mut problems), &mut problems), problems }
        })
    }

    /// How many devices to expect in a process that has another OpenCL driver, if that can be told
    /// without opening one.
    pub fn count_beside_other_drivers() -> Option<usize> {
        let choices = selection();
        if choices.is_empty() {
            return hardware::count();
        }
        let count = |choice: &Choice| match choice {
            Choice::Hardware => hardware::count(),
            Choice::Automatic => Some(hardware::count()?.max(simulator().is_ok().into())),
            Choice::Simulated(_) => simulator().is_ok().then_some(1),
            Choice::Unknown(_) => None,
        };
        choices.iter().map(count).sum()
    }

    /// Its devices.
    pub fn devices(&'static self) -> &'static [Device] {
        &self.devices
    }

    /// Why an Intel GPU, or a device that was asked for, is not among them. Show these to the user:
    /// a simulated device may have taken its place.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Tells the driver that the process is exiting. Its own threads then neither call the application
    /// back nor copy to its memory, until the next command or wait, or for a second.
    pub fn shut_down() {
        process::begin_exit();
    }

    /// Whether this process was forked from the one that opened the devices. It can then run no
    /// command, and must not drop any object, because that would free it for the parent too.
    pub fn is_inherited() -> bool {
        process::is_forked()
    }

    /// Fails in such a process, and tells the user why, once.
    #[inline]
    pub fn check_process() -> crate::Result<()> {
        process::check()
    }

    /// The host's timer, in nanoseconds.
    pub fn host_time() -> u64 {
        gpu_exec::host_time()
    }
}

fn adopt(gpus: Vec<gpu_kmd::Device>, problems: &mut Vec<Problem>) -> Vec<Device> {
    let gpus = Gpu::all(gpus).inspect_err(|error| {
        let cause = format!("the devices cannot be used: {error}");
        problems.push(Problem::new(cause, "see `dmesg`, or try a newer kernel"));
    });
    gpus.into_iter().flatten().map(Device::new).collect()
}

/// An entry of `FERRULE_DEVICES`.
enum Choice {
    Hardware,
    /// The hardware, or a simulated GPU where there is none.
    Automatic,
    Simulated(String),
    Unknown(String),
}

fn selection() -> Vec<Choice> {
    let list = std::env::var_os(SELECTION).unwrap_or_default().to_string_lossy().to_lowercase();
    let choice = |entry: &str| match (entry, entry.strip_prefix("sim:")) {
        (_, Some(model)) => Choice::Simulated(model.into()),
        ("hw", _) => Choice::Hardware,
        ("auto", _) => Choice::Automatic,
        _ => Choice::Unknown(entry.into()),
    };
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(choice).collect()
}

fn open_selected(problems: &mut Vec<Problem>) -> Vec<gpu_kmd::Device> {
    let mut choices = selection();
    if choices.is_empty() {
        let is_alone = icd_loader::other_drivers().is_empty();
        choices.push(if is_alone { Choice::Automatic } else { Choice::Hardware });
    }
    let mut gpus = Vec::new();
    for choice in choices {
        match choice {
            Choice::Hardware => gpus.extend(hardware::open(problems)),
            Choice::Automatic => {
                let mut found = hardware::open(problems);
                if found.is_empty() && simulator().is_ok() {
                    found.extend(open_simulated(DEFAULT_SIMULATION).map_err(|p| problems.push(p)));
                }
                gpus.extend(found);
            }
            Choice::Simulated(model) => {
                gpus.extend(open_simulated(&model).map_err(|p| problems.push(p)));
            }
            Choice::Unknown(entry) => problems.push(Problem::new(
                format_args!("{SELECTION} has {entry:?}"),
                "make its entries `hw`, `auto`, or such as `sim:tgl`",
            )),
        }
    }
    gpus
}

fn simulator() -> Result<PathBuf, Problem> {
    installation::find(SIMULATOR).ok_or_else(|| {
        let folder = installation::own_file().and_then(Path::parent).unwrap_or(Path::new(""));
        Problem::new(
            format_args!("{SIMULATOR} is not in {}", folder.display()),
            "install the package ferrule-simulator",
        )
    })
}

fn open_simulated(model: &str) -> Result<gpu_kmd::Device, Problem> {
    let library = simulator()?;
    // SAFETY: the library is this driver's own simulator, installed beside it.
    let gpu = unsafe { Node::simulated(&library, model) }.and_then(gpu_kmd::Device::new);
    // SAFETY: as above.
    gpu.inspect(|_| unsafe { gpu_observe::attach(&library) }).map_err(|error| {
        Problem::new(error, format_args!("correct {SELECTION}, or the FERRULE_SIM variable"))
    })
}
