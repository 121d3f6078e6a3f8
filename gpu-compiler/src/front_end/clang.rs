//! Reaches the Clang inside `ocloc`.

/// `ocloc` has no way to pass flags to Clang, but hands it each `-D` up to the next space, and
/// Clang splits at tabs too. With a release that does otherwise, the flags have no effect.
pub(super) fn with_clang_flags(internal_options: &str, flags: &[&str]) -> String {
    format!("{internal_options} -D__FERRULE_CLANG_FLAGS__\t{}", flags.join("\t"))
}
