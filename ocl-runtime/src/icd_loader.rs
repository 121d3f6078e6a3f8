//! Which OpenCL drivers the ICD loader has. A simulated GPU must not take the place of their devices.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use ferrule_host::installation::file_at;

/// The file name of Ferrule's driver.
pub const DRIVER: &str = "libocl_icd.so";
const VENDORS: &str = "/etc/OpenCL/vendors";
/// What every driver exports. Loaders do too.
const ENTRY_POINT: &[u8] = b"clGetExtensionFunctionAddress\0";
/// The start of a loader's file name, which Python's wheels continue with a hash.
const LOADER_PREFIX: &[u8] = b"libOpenCL";

/// Where loaders look for drivers.
pub struct Vendors {
    /// A folder of `.icd` files, one such file, or a library.
    pub place: PathBuf,
    /// The variable that names the place, if one does.
    pub variable: Option<&'static str>,
}

/// A driver that a loader is told to load. The library may be missing.
pub struct Registration {
    /// The file or variable that names it.
    pub source: PathBuf,
    /// A path, or a name for the dynamic linker to look up.
    pub library: PathBuf,
}

fn setting(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(Into::into)
}

impl Vendors {
    /// As this process's environment has it.
    pub fn from_environment() -> Self {
        let named = |name| Some(Self { place: setting(name)?, variable: Some(name) });
        named("OCL_ICD_VENDORS")
            .or_else(|| named("OPENCL_VENDOR_PATH"))
            .unwrap_or_else(|| Self { place: VENDORS.into(), variable: None })
    }

    /// The drivers there, and those in `OCL_ICD_FILENAMES`, which Khronos's loader adds.
    pub fn registrations(&self) -> Vec<Registration> {
        let place = &self.place;
        let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
        let mut found = match fs::read_dir(place) {
            Ok(entries) => {
                let files = entries.flatten().map(|entry| entry.path());
                files.filter(|file| is_icd(file)).filter_map(Registration::read).collect()
            }
            Err(_) if is_icd(place) => {
                let folder = setting("OPENCL_VENDOR_PATH").unwrap_or(VENDORS.into());
                let files = [folder.join(place), place.clone()];
                Vec::from_iter(files.into_iter().find_map(Registration::read))
            }
            Err(_) => vec![Registration { source: place.clone(), library: place.clone() }],
        };
        let source = "OCL_ICD_FILENAMES";
        let list = setting(source).unwrap_or_default();
        let libraries = env::split_paths(&list).filter(|path| !path.as_os_str().is_empty());
        found.extend(libraries.map(|library| Registration { source: source.into(), library }));
        found
    }
}

impl Registration {
    fn read(file: PathBuf) -> Option<Self> {
        let text = file.is_file().then(|| fs::read(&file))?.ok()?;
        let line = text.split(|&byte| byte == b'\n').next()?.trim_ascii();
        (!line.is_empty()).then(|| Self { library: OsStr::from_bytes(line).into(), source: file })
    }
}

/// Loads the drivers that are registered beside Ferrule, and returns whether any was still to come.
/// Khronos's loader asks each driver for its platforms before it loads the next.
pub fn load_other_drivers() -> bool {
    let libraries = Vendors::from_environment().registrations().into_iter().map(|r| r.library);
    let (ours, others): (Vec<_>, Vec<_>) = libraries.partition(|library| is_ferrule(library));
    if ours.is_empty() {
        return false;
    }
    let before = other_drivers().len();
    for library in others {
        // SAFETY: the loader is about to do the same. Few drivers can be unloaded, so this one stays.
        std::mem::forget(unsafe { Library::open(Some(library), RTLD_LAZY | RTLD_LOCAL) });
    }
    other_drivers().len() > before
}

/// The other OpenCL drivers in this process. Unlike the registrations, that leaves out stale `.icd`
/// files, and covers loaders with a folder of their own, such as conda's.
pub fn other_drivers() -> Vec<PathBuf> {
    let is_loader = |file: &Path| {
        file.file_name().is_some_and(|name| name.as_bytes().starts_with(LOADER_PREFIX))
    };
    let mut drivers = Vec::from_iter(loaded_libraries().iter().filter_map(|path| exporter(path)));
    drivers.retain(|file| !is_loader(file) && !is_ferrule(file));
    drivers.sort();
    drivers.dedup();
    drivers
}

/// Whether one of them has a platform. Call this only once the loader has asked them the same.
pub fn has_other_platform() -> bool {
    type GetPlatforms = unsafe extern "C" fn(u32, *mut c_void, *mut u32) -> i32;
    type GetFunction = unsafe extern "C" fn(*const c_char) -> Option<GetPlatforms>;
    let count = |driver: &PathBuf| {
        let mut count = 0;
        // SAFETY: the library is loaded already, and `cl_khr_icd` gives the functions these types.
        unsafe {
            let driver = Library::open(Some(driver), RTLD_LAZY | libc::RTLD_NOLOAD).ok()?;
            let get_function = driver.get::<GetFunction>(ENTRY_POINT).ok()?;
            let get_platforms = get_function(c"clIcdGetPlatformIDsKHR".as_ptr())?;
            (get_platforms(0, std::ptr::null_mut(), &raw mut count) == 0).then_some(count)
        }
    };
    other_drivers().iter().filter_map(count).any(|count| count > 0)
}

fn is_ferrule(library: &Path) -> bool {
    let library = library.canonicalize().unwrap_or_else(|_| library.into());
    library.ends_with(DRIVER) || Some(library) == file_at(is_ferrule as *const c_void)
}

/// The file that has the entry point: this loaded library, or one that it is linked with.
fn exporter(library: &Path) -> Option<PathBuf> {
    // SAFETY: the library is loaded already, so none of its code runs. The symbol is not called.
    unsafe {
        let library = Library::open(Some(library), RTLD_LAZY | libc::RTLD_NOLOAD).ok()?;
        file_at(library.get::<*const c_void>(ENTRY_POINT).ok()?.into_raw())
    }
}

fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the name is a C string, and `list` is the vector below.
        let (name, list) =
            unsafe { (CStr::from_ptr((*info).dlpi_name), &mut *list.cast::<Vec<PathBuf>>()) };
        list.extend((!name.is_empty()).then(|| OsStr::from_bytes(name.to_bytes()).into()));
        0
    }
    let mut list = Vec::<PathBuf>::new();
    // SAFETY: `add` takes a list of this type.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
    list
}
