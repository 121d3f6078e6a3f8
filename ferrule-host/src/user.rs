//! Messages to the user, and Ferrule's folders in the user's home. Those need not exist.

use std::fmt;
use std::path::PathBuf;

/// Writes a line on standard error, which may be closed. It takes no lock, so it is safe after a fork.
pub fn tell(message: fmt::Arguments<'_>) {
    let line = format!("ferrule: {message}\n");
    // SAFETY: the pointer comes with its length.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// For what can be made again: `$XDG_CACHE_HOME/ferrule`.
pub fn cache_folder() -> Option<PathBuf> {
    folder("XDG_CACHE_HOME", ".cache")
}

/// For what was installed for this user: `$XDG_DATA_HOME/ferrule`.
pub fn data_folder() -> Option<PathBuf> {
    folder("XDG_DATA_HOME", ".local/share")
}

fn folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute(variable).or_else(|| Some(absolute("HOME")?.join(in_home)))?.join("ferrule"))
}
