//! The entry points of features that no device has.

use ocl_runtime::Error;

use crate::abi::{Out, Raw};

/// The type of a slot in the dispatch table.
pub(crate) trait Slot {
    /// An entry point that fails with `CL_INVALID_OPERATION`, and reads no argument.
    const REFUSAL: Self;
}

/// Such a function's way to fail depends on what it returns.
pub(crate) const fn refuse<F: Slot>() -> Option<F> {
    Some(F::REFUSAL)
}

#[cold]
fn log() -> i32 {
    tracing::warn!("the application called a function of a feature that this driver does not have");
    Error::InvalidOperation.code()
}

macro_rules! refusals {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Slot for unsafe extern "C" fn($first, $($rest),*) -> i32 {
            const REFUSAL: Self = {
                extern "C" fn stub<$first, $($rest),*>(_: $first, $(_: $rest),*) -> i32 {
                    log()
                }
                stub
            };
        }

        impl<$first, $($rest),*> Slot for unsafe extern "C" fn($first, $($rest,)* *mut i32) -> Raw {
            const REFUSAL: Self = {
                unsafe extern "C" fn stub<$first, $($rest),*>(_: $first, $(_: $rest,)* errcode: *mut i32) -> Raw {
                    // SAFETY: `errcode_ret` is null or writable.
                    unsafe { Out::new(errcode) }.set(log());
                    std::ptr::null_mut()
                }
                stub
            };
        }

        refusals!($($rest)*);
    };
}
refusals!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11);
