//! Where the compiler's results are cached, and in what record.

use ferrule_host::cache::Cache;
use serde::{Deserialize, Serialize};

/// What a run of the compiler has printed and written.
#[derive(Serialize, Deserialize)]
pub(crate) struct Output {
    pub(crate) log: String,
    #[serde(with = "serde_bytes")]
    pub(crate) file: Vec<u8>,
}

/// The user's cache of programs. Each key in it must cover `SOURCE_DIGEST`, as releases share it.
pub(crate) fn of_programs() -> Option<Cache> {
    Cache::of_user("programs/v2")
}
