//! What every entry point shares: stubs, handles, pointers and the size protocol.

mod argument;
pub(crate) mod entry;
mod handle;
mod info;
mod names;

pub(crate) use argument::{
    Argument, Callback, Out, Properties, Text, Triple, UserData, array, handles, list, require,
};
pub(crate) use handle::{Handle, Held, Object, Raw, Slab, object};
pub(crate) use info::{Info, NameVersion};
pub(crate) use names::names;
