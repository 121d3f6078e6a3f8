//! The files that were built or installed together with the running code.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Seen from a library or program in a build folder, from a test in its `deps`, and from an installed program.
const FOLDERS: [&str; 3] = [".", "..", "../lib/ferrule"];

/// The library or program that holds this code.
pub fn own_file() -> Option<&'static Path> {
    static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        file_at(own_file as *const c_void).or_else(|| std::env::current_exe().ok())
    });
    FILE.as_deref()
}

/// The file that is loaded at an address. The address is not read through.
pub fn file_at(address: *const c_void) -> Option<PathBuf> {
    let look_up = |address: usize| {
        let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: on success `dladdr` fills `info`, whose name is a C string that lasts while the file is loaded.
        unsafe {
            (libc::dladdr(address as *const c_void, info.as_mut_ptr()) != 0)
                .then(|| CStr::from_ptr(info.assume_init().dli_fname).to_bytes())
        }
    };
    // A program's name is its `argv[0]`, which is a path only if it has a slash.
    let path = look_up(address.addr()).filter(|name| name.contains(&b'/'))?;
    Path::new(OsStr::from_bytes(path)).canonicalize().ok()
}

/// Each place where the file or folder `name` may be, the likeliest first.
pub fn places(name: &str) -> impl Iterator<Item = PathBuf> {
    let own_folder = own_file().and_then(Path::parent);
    FOLDERS.into_iter().filter_map(move |relative| Some(own_folder?.join(relative).join(name)))
}

/// The first of those that exists, with its links resolved.
pub fn find(name: &str) -> Option<PathBuf> {
    places(name).find_map(|place| place.canonicalize().ok())
}
