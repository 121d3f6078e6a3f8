//! Settings from the process's environment.

/// The whole number in the variable `name`. Any other text is logged, and gives `default`.
pub fn number(name: &str, default: u64) -> u64 {
    let Ok(text) = std::env::var(name) else { return default };
    text.trim().parse().unwrap_or_else(|_| {
        tracing::warn!("{name}={text} is not a whole number; using {default}");
        default
    })
}
