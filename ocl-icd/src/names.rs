//! OpenCL's names for our functions, for the log and the trace.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

/// Entry points: the type name of each one's function, and its name in OpenCL.
pub(crate) type Entries = Vec<(&'static str, &'static str)>;

static SOURCE: OnceLock<fn() -> Entries> = OnceLock::new();

/// Says where the names are listed. Most processes never ask for them.
pub(crate) fn set_source(source: fn() -> Entries) {
    SOURCE.get_or_init(|| source);
}

/// Lists the entries of a table.
macro_rules! names {
    ($($name:ident: $adaptor:ident($($function:expr)?),)*) => {
        pub(crate) fn names() -> $crate::names::Entries {
            let entries = [$((None$(.or(Some(std::any::type_name_of_val(&$function))))?, stringify!($name)),)*];
            entries.into_iter().filter_map(|(function, name)| Some((function?, name))).collect()
        }
    };
}
pub(crate) use names;

/// The entry points that lead to the function with this type name.
pub(crate) fn of(function: &'static str) -> &'static str {
    static NAMES: LazyLock<HashMap<&str, String>> = LazyLock::new(|| {
        let mut entries = SOURCE.get().map(|source| source()).unwrap_or_default();
        entries.sort_unstable();
        let mut names = HashMap::<_, String>::new();
        for (function, name) in entries {
            let known = names.entry(function).or_insert_with(|| name.into());
            // A name with a vendor's suffix adds nothing.
            if !known.split(" or ").any(|known| name.starts_with(known)) {
                *known += &format!(" or {name}");
            }
        }
        names
    });
    NAMES.get(function).map_or(function, String::as_str)
}
