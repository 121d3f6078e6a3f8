//! OpenCL's names for our functions, for the log and the trace.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Lists each entry of a table as the type name of its function, and its name in OpenCL.
macro_rules! names {
    ($($name:ident: $adaptor:ident($($function:expr)?),)*) => {
        pub(crate) fn names() -> Vec<(&'static str, &'static str)> {
            let entries = [$((None$(.or(Some(std::any::type_name_of_val(&$function))))?, stringify!($name)),)*];
            entries.into_iter().filter_map(|(function, name)| Some((function?, name))).collect()
        }
    };
}
pub(crate) use names;

/// The entry points that lead to the function with this type name.
pub(super) fn of(function: &'static str) -> &'static str {
    static NAMES: LazyLock<HashMap<&str, String>> = LazyLock::new(|| {
        let mut entries = [crate::dispatch::names(), crate::extension::names()].concat();
        entries.push((std::any::type_name_of_val(&crate::api::usm::free), "clSVMFree"));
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
