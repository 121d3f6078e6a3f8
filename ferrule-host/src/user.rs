//! Ferrule's folders in the user's home. They need not exist.

use std::path::PathBuf;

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
