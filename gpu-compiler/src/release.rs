//! The releases of Intel's compiler.

use std::fmt;

/// A release of `ocloc`, which is named after its year, its week and its build.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    year: u32,
    week: u32,
    build: u32,
}

impl Release {
    pub(crate) const fn new(year: u32, week: u32) -> Self {
        Self { year, week, build: 0 }
    }

    /// Reads a text such as `26.27.039122`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        let mut next = || numbers.next()?.ok();
        Some(Self { year: next()?, week: next()?, build: next().unwrap_or(0) })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}.{}", self.year, self.week, self.build)
    }
}
