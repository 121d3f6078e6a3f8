//! The names of segments, which are those of their sections in a zebin, and of special symbols.

pub(crate) const CONSTANTS: &str = ".data.const";
pub(crate) const GLOBALS: &str = ".data.global";
pub(crate) const STRINGS: &str = ".data.const.string";

/// The symbol that stands for the size of what precedes a kernel's payload.
pub(crate) const IMPLICIT_ARGS_SYMBOL: &str = "__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0";

pub(crate) fn text_section(kernel: &str) -> String {
    if kernel.is_empty() { ".text".into() } else { format!(".text.{kernel}") }
}

/// The inverse of [`text_section`].
pub(crate) fn kernel_of_section(section: &str) -> Option<&str> {
    section.strip_prefix(".text.").or((section == ".text").then_some(""))
}
