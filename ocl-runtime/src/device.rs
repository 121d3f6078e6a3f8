//! Devices, their limits and their clocks.

use std::fmt;
use std::sync::OnceLock;

use gpu_compiler::{Target, Toolchain};
use gpu_kmd::DeviceInfo;
use gpu_mem::{DeviceId, Memory};
use parking_lot::Mutex;

use crate::dispatch::{self, Blitter, Family};
use crate::error::Result;
use crate::transfer::CopyKernels;
use crate::{EXTENSIONS, Extension, LANGUAGE_FEATURES, Platform};

/// Half of it, the largest allocation, is the least that OpenCL allows.
const LEAST_MEMORY_MIB: u64 = 64;
const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;
/// The two clocks drift apart by parts per million, so a comparison of them ages.
const CALIBRATION_LIFE: u64 = NANOSECONDS_PER_SECOND / 10;

/// What a device can do. Sizes are in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Its execution units.
    pub compute_units: u32,
    /// The work-items in a group.
    pub max_work_group_size: usize,
    /// The sub-groups in a group.
    pub max_sub_groups: u32,
    /// The sub-group sizes that a kernel may require.
    pub sub_group_sizes: &'static [usize],
    /// The local memory of a group.
    pub local_mem_size: u64,
    /// The memory that all objects may take together.
    pub global_mem_size: u64,
    /// The largest object.
    pub max_alloc_size: u64,
    /// Its last cache before memory.
    pub cache_size: u64,
    /// A line of that cache.
    pub cache_line_size: u32,
    /// Its highest clock rate in MHz.
    pub clock_mhz: u32,
    /// What a sub-buffer's origin must be a multiple of.
    pub base_address_align: usize,
    /// A kernel's arguments together.
    pub max_parameter_size: usize,
    /// The printf records of one launch.
    pub printf_buffer_size: usize,
    /// A tick of its timer, in nanoseconds.
    pub timer_resolution: usize,
    /// Whether it works in the host's memory.
    pub host_unified_memory: bool,
}

/// A GPU.
pub struct Device {
    id: DeviceId,
    gpu: gpu_kmd::Device,
    memory: Memory,
    limits: Limits,
    family: Box<dyn Family>,
    calibration: Mutex<Option<Calibration>>,
    copy_kernels: OnceLock<Option<CopyKernels>>,
    blitter: Mutex<Option<Blitter>>,
}

/// One moment on both clocks.
#[derive(Clone, Copy)]
pub(crate) struct Calibration {
    host_time: u64,
    ticks: u64,
    frequency: u64,
    unused_bits: u32,
}

impl Calibration {
    /// The host's time when the GPU's counter, which wraps, was at `ticks`.
    pub(crate) fn host_time_of(&self, ticks: u64) -> u64 {
        let elapsed =
            (ticks.wrapping_sub(self.ticks) << self.unused_bits) as i64 >> self.unused_bits;
        let elapsed =
            i128::from(elapsed) * i128::from(NANOSECONDS_PER_SECOND) / i128::from(self.frequency);
        self.host_time.saturating_add_signed(elapsed as i64)
    }
}

impl Device {
    pub(crate) fn new(id: DeviceId, gpu: gpu_kmd::Device, memory: Memory) -> Option<Self> {
        let info = gpu.info();
        let Some(family) = dispatch::family_of(info, memory.code_base()) else {
            tracing::warn!(info.name, "a GPU of an unknown family is skipped");
            return None;
        };
        let traits = family.traits();
        // The host needs memory too, and so do the kernel driver and the display.
        let local_memory = info.local_memory.filter(|_| family.copy_engine().is_some());
        let usable_mib =
            (local_memory.map_or(info.system_memory, |local| local.size) / 5 * 4) >> 20;
        let wanted_mib = ferrule_host::setting::number("FERRULE_MEMORY_MIB", usable_mib);
        let global_mem_size = wanted_mib.max(LEAST_MEMORY_MIB).min(usable_mib) << 20;
        let limits = Limits {
            compute_units: info.topology.eus,
            max_work_group_size: traits.max_group_threads as usize * traits.simd_sizes[0],
            max_sub_groups: traits.max_group_threads,
            sub_group_sizes: traits.simd_sizes,
            local_mem_size: traits.slm_size.into(),
            global_mem_size,
            max_alloc_size: global_mem_size / 2,
            cache_size: info.l3_size,
            cache_line_size: 64,
            clock_mhz: info.max_frequency_mhz.unwrap_or(traits.usual_clock_mhz),
            base_address_align: Memory::MIN_ALIGNMENT,
            max_parameter_size: 2048,
            printf_buffer_size: dispatch::PRINTF_BUFFER_SIZE,
            timer_resolution: (NANOSECONDS_PER_SECOND / info.timestamp_frequency.max(1)).max(1)
                as usize,
            host_unified_memory: info.local_memory.is_none(),
        };
        Some(Self {
            id,
            gpu,
            memory,
            limits,
            family,
            calibration: Mutex::default(),
            copy_kernels: OnceLock::new(),
            blitter: Mutex::default(),
        })
    }

    /// A small number that no other device of the platform has.
    pub fn index(&self) -> usize {
        self.id.index()
    }

    /// Its name. That of a simulated device ends in `(simulated)`.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// What the kernel driver says of it.
    pub fn info(&self) -> &DeviceInfo {
        self.gpu.info()
    }

    /// The version of its graphics IP, packed as Intel's tools pack it: 12.0 is `12 << 22`.
    pub fn ip_version(&self) -> u32 {
        self.info().chip.ip_version(0).pack()
    }

    /// What it can do.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The device's timer and the host's, now. The GPU's timestamps are converted to the host's time
    /// base, so the two are equal.
    pub fn device_and_host_time(&self) -> Result<(u64, u64)> {
        let now = self.calibrate()?.host_time;
        Ok((now, now))
    }

    /// The extensions that it reports.
    pub fn extensions(&self) -> impl Iterator<Item = &'static Extension> + use<> {
        EXTENSIONS.iter().chain(self.family.traits().extensions)
    }

    /// Ferrule's version, and after a `+` the release of the compiler that builds for this device.
    /// Applications key their caches of binaries on it.
    pub fn driver_version(&self) -> String {
        let toolchain = Toolchain::for_device(self.info().chip.name);
        let release = toolchain.ok().and_then(Toolchain::release);
        let compiler = release.map(|release| format!("+ocloc.{release}")).unwrap_or_default();
        format!("{}{compiler}", env!("CARGO_PKG_VERSION"))
    }

    /// Tells the compiler of the same extensions and features that the device reports.
    pub(crate) fn compiler_target(&self) -> Target {
        Target {
            device: self.info().chip.name.into(),
            extensions: self.extensions().map(|extension| extension.name).collect(),
            features: LANGUAGE_FEATURES.into(),
        }
    }

    /// Whether it has memory of its own, and the means to fill that.
    pub(crate) fn has_local_memory(&self) -> bool {
        self.info().local_memory.is_some() && self.family.copy_engine().is_some()
    }

    /// Lends its blitter, which starts with its first use and anew after an error.
    pub(crate) fn with_blitter(
        &'static self,
        work: impl FnOnce(&mut Blitter) -> Result<()>,
    ) -> Result<()> {
        let mut slot = self.blitter.lock();
        let mut blitter = slot.take().map_or_else(|| Blitter::new(self), Ok)?;
        work(&mut blitter)?;
        *slot = Some(blitter);
        Ok(())
    }

    pub(crate) fn id(&self) -> DeviceId {
        self.id
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.memory
    }

    pub(crate) fn family(&self) -> &dyn Family {
        &*self.family
    }

    /// The first call builds them, or takes them from the compile cache.
    pub(crate) fn copy_kernels(&'static self) -> Option<&'static CopyKernels> {
        self.copy_kernels.get_or_init(|| CopyKernels::build(self).ok()).as_ref()
    }

    /// A comparison of the clocks that is recent at the host's time `now`.
    pub(crate) fn calibration(&self, now: u64) -> Result<Calibration> {
        let recent = self
            .calibration
            .lock()
            .filter(|known| now.saturating_sub(known.host_time) < CALIBRATION_LIFE);
        recent.map_or_else(|| self.calibrate(), Ok)
    }

    fn calibrate(&self) -> Result<Calibration> {
        let before = Platform::host_time();
        let ticks = self.gpu.timestamp()?;
        let calibration = Calibration {
            host_time: before.midpoint(Platform::host_time()),
            ticks,
            frequency: self.info().timestamp_frequency.max(1),
            unused_bits: 64 - self.info().capabilities.timestamp_bits,
        };
        *self.calibration.lock() = Some(calibration);
        Ok(calibration)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
