//! Makes C entry points of ordinary functions.
//!
//! A function takes [`Argument`]s and returns a `Result`. Its stub checks the handles, stops panics
//! and turns the result into OpenCL's conventions. The stub's type follows from the function's, so
//! the compiler checks each one against its slot in the dispatch table.
//!
//! | adaptor | the function's last parameter | what C has in its place |
//! | --- | --- | --- |
//! | [`status`] | | |
//! | [`create`] | | `errcode_ret` |
//! | [`query`] | [`Info`] | `param_value_size, param_value, param_value_size_ret` |
//! | [`enqueue`] | [`Events`] | `num_events_in_wait_list, event_wait_list, event` |
//! | [`map`] | [`Events`] | the same, and `errcode_ret` |
//! | [`record`] | [`SyncPoints`] | `num_sync_points_in_wait_list, sync_point_wait_list, sync_point, mutable_handle` |
//! | [`pointer`] | | (an error is a null result) |

use std::any::type_name;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use gpu_observe::TracedCall;
use ocl_runtime::{Error, Platform, Result, SyncPoint};

use crate::abi::{Argument, Handle, Info, Object, Out, Raw};
use crate::api::command_buffer::record::SyncPoints;
use crate::api::event::Events;
use crate::names;

/// What [`create`], [`map`] and [`pointer`] functions return.
pub(crate) trait Created {
    /// The function's result, and its error code.
    fn into_raw(self) -> (*mut c_void, i32);
}

/// `clLinkProgram` fails and yet returns a program, for the sake of its log.
impl<T: Object> Created for (Handle<T>, Result<()>) {
    fn into_raw(self) -> (*mut c_void, i32) {
        (self.0.raw(), code(&self.1))
    }
}

impl<T: Object> Created for Handle<T> {
    fn into_raw(self) -> (*mut c_void, i32) {
        (self.raw(), 0)
    }
}

impl Created for *mut c_void {
    fn into_raw(self) -> (*mut c_void, i32) {
        (self, 0)
    }
}

/// Runs the function whose type is `F` behind the panic barrier.
#[inline(always)]
fn call<F: Copy, T>(body: impl FnOnce(F) -> Result<T>) -> Result<T> {
    const { assert!(size_of::<F>() == 0, "an entry point must be a function item") };
    // SAFETY: `F` has no bytes and is `Copy`, and an adaptor was given a value of it.
    let function = unsafe { std::mem::zeroed() };
    let traced = TracedCall::begin();
    let result =
        catch_unwind(AssertUnwindSafe(|| body(function))).unwrap_or(Err(Error::OutOfResources));
    if result.is_err() || traced.is_some() {
        note(type_name::<F>(), result.as_ref().err().copied(), traced);
    }
    result
}

#[cold]
fn note(function: &'static str, error: Option<Error>, traced: Option<TracedCall>) {
    let _ = catch_unwind(|| {
        error.inspect(|error| tracing::debug!("{}: {error}", names::of(function)));
        traced.into_iter().for_each(|call| call.end(names::of(function), error));
    });
}

/// Making an object takes locks, which a fork may have left with threads that are gone.
#[inline(always)]
fn may_create() -> Result<()> {
    Platform::check_process()
}

#[inline(always)]
fn code<T>(result: &Result<T>) -> i32 {
    result.as_ref().map_or_else(|error| error.code(), |_| 0)
}

fn created(result: Result<impl Created>, errcode: Out<i32>) -> *mut c_void {
    let (raw, code) =
        result.map_or_else(|error| (ptr::null_mut(), error.code()), Created::into_raw);
    errcode.set(code);
    raw
}

macro_rules! adaptors {
    ($($adaptor:ident: $trait:ident),*) => {$(
        pub(crate) trait $trait<Arguments>: Copy {
            type Stub: Copy;
            const STUB: Self::Stub;
        }

        pub(crate) const fn $adaptor<F: $trait<Arguments>, Arguments>(_: F) -> Option<F::Stub> {
            Some(F::STUB)
        }
    )*};
}
adaptors!(status: Status, create: Create, query: Query, enqueue: Enqueue, map: Map, pointer: Pointer, record: Record);

/// Implements one adaptor for one number of arguments.
macro_rules! stub {
    ($trait:ident [$($A:ident)*] [$($R:ident)?] ($($Last:ty)?) -> $Ok:ty,
     ($($extra:ident: $Extra:ty),*) -> $Returned:ty, $last:tt, |$result:ident| $finish:expr) => {
        #[allow(non_snake_case, unused_unsafe)]
        impl<F, $($A: Argument,)* $($R: Created)?> $trait<($($A,)*)> for F
        where
            F: Copy + Fn($($A,)* $($Last)?) -> Result<$Ok>,
        {
            type Stub = unsafe extern "C" fn($($A::Raw,)* $($Extra),*) -> $Returned;
            const STUB: Self::Stub = {
                unsafe extern "C" fn stub<F, $($A: Argument,)* $($R: Created)?>(
                    $($A: $A::Raw,)* $($extra: $Extra),*
                ) -> $Returned
                where
                    F: Copy + Fn($($A,)* $($Last)?) -> Result<$Ok>,
                {
                    // SAFETY: the application passes pointers as OpenCL requires them.
                    unsafe {
                        let $result = call(|function: F| stub!(@call function [$($A)*] $last));
                        $finish
                    }
                }
                stub::<F, $($A,)* $($R)?>
            };
        }
    };
    (@call $function:ident $A:tt [; $check:ident]) => { $check().and_then(|()| stub!(@call $function $A [])) };
    (@call $function:ident [$($A:ident)*] [$($last:expr)?]) => { $function($($A::from_c($A)?,)* $($last)?) };
}

macro_rules! stubs {
    ($($A:ident)*) => {
        stub!(Status [$($A)*] [] () -> (), () -> i32, [], |result| code(&result));
        stub!(Pointer [$($A)*] [R] () -> R, () -> Raw, [], |result| created(result, Out::new(ptr::null_mut())));
        stub!(Create [$($A)*] [R] () -> R, (errcode: *mut i32) -> Raw, [; may_create], |result| created(result, Out::new(errcode)));
        stub!(Query [$($A)*] [] (Info) -> (), (size: usize, value: *mut c_void, size_ret: *mut usize) -> i32,
            [Info::new(size, value, size_ret)], |result| code(&result));
        stub!(Enqueue [$($A)*] [] (Events) -> (), (count: u32, list: *const Raw, event: *mut Raw) -> i32,
            [Events::new(count, list, event)], |result| code(&result));
        stub!(Map [$($A)*] [R] (Events) -> R, (count: u32, list: *const Raw, event: *mut Raw, errcode: *mut i32) -> Raw,
            [Events::new(count, list, event)], |result| created(result, Out::new(errcode)));
        stub!(Record [$($A)*] [] (SyncPoints) -> (), (count: u32, list: *const SyncPoint, point: *mut SyncPoint, handle: *mut Raw) -> i32,
            [SyncPoints::new(count, list, point, handle)], |result| code(&result));
    };
}

macro_rules! stubs_up_to {
    () => { stubs!(); };
    ($first:ident $($rest:ident)*) => { stubs!($first $($rest)*); stubs_up_to!($($rest)*); };
}
stubs_up_to!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15);
