//! The parameter types of entry points, each made from the value that C passes.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::slice;

use ocl_runtime::{Error, Result};

use super::{Handle, Object, Raw};

pub(crate) trait Argument: Sized {
    type Raw;

    /// # Safety
    /// `raw` must be what OpenCL requires of such a parameter, and the result must not outlive the call.
    unsafe fn from_c(raw: Self::Raw) -> Result<Self>;
}

macro_rules! arguments {
    ($([$($generics:tt)*] $type:ty = |$raw:ident: $Raw:ty| $value:expr;)*) => {$(
        impl<$($generics)*> Argument for $type {
            type Raw = $Raw;

            #[inline(always)]
            unsafe fn from_c($raw: $Raw) -> Result<Self> {
                $value
            }
        }
    )*};
}

arguments! {
    [] u32 = |raw: u32| Ok(raw);
    [] i32 = |raw: i32| Ok(raw);
    [] u64 = |raw: u64| Ok(raw);
    [] usize = |raw: usize| Ok(raw);
    [] bool = |raw: u32| Ok(raw != 0);
    [T] *const T = |raw: *const T| Ok(raw);
    [T] *mut T = |raw: *mut T| Ok(raw);
    [T] Out<T> = |raw: *mut T| Ok(Out(raw));
    [] Text = |raw: *const c_char| Ok(Text(raw));
    [] Triple = |raw: *const usize| Ok(Triple(raw));
    [T] Properties<T> = |raw: *const T| Ok(Properties(raw));
    [F] Callback<F> = |raw: Option<F>| Ok(Callback(raw));
    [] UserData = |raw: *mut c_void| Ok(UserData(raw));
    [T: Object] Handle<T> = |raw: Raw| Handle::from_raw(raw);
    [T: Object] Option<Handle<T>> = |raw: Raw| Handle::optional(raw);
}

/// Fails with `error` unless `rule` holds.
#[inline]
pub(crate) fn require(rule: bool, error: Error) -> Result<()> {
    if rule { Ok(()) } else { Err(error) }
}

/// The application's array, or `None` for a null pointer.
///
/// # Safety
/// `items` must be null or point to `count` values that outlive `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(items: *const T, count: usize) -> Option<&'a [T]> {
    let is_possible = !items.is_null() && count <= isize::MAX as usize / size_of::<T>();
    // SAFETY: by this function's contract.
    is_possible.then(|| unsafe { slice::from_raw_parts(items, count) })
}

/// A list that is either null with a count of zero, or neither.
///
/// # Safety
/// As for [`array`].
#[inline]
pub(crate) unsafe fn list<'a, T>(items: *const T, count: u32) -> Option<&'a [T]> {
    // SAFETY: by this function's contract.
    (items.is_null() == (count == 0))
        .then(|| unsafe { array(items, count as usize) }.unwrap_or_default())
}

/// The objects of a [`list`] of handles.
///
/// # Safety
/// As for [`array`].
pub(crate) unsafe fn handles<T: Object>(items: *const Raw, count: u32) -> Result<Vec<Handle<T>>> {
    // SAFETY: by this function's contract.
    unsafe { list(items, count) }
        .ok_or(Error::InvalidValue)?
        .iter()
        .map(|&raw| Handle::from_raw(raw))
        .collect()
}

/// Where the application wants a result, if it does.
#[derive(Clone, Copy)]
pub(crate) struct Out<T>(*mut T);

impl<T> Out<T> {
    /// # Safety
    /// `place` must be null, or writable for as long as the result is kept.
    pub(crate) unsafe fn new(place: *mut T) -> Self {
        Self(place)
    }

    pub(crate) fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub(crate) fn set(&self, value: T) {
        if self.is_wanted() {
            // SAFETY: by the constructor's contract.
            unsafe { self.0.write_unaligned(value) };
        }
    }

    /// Writes the start of an array.
    ///
    /// # Safety
    /// The place must be null or have room for all of `values`.
    pub(crate) unsafe fn set_all(&self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate().filter(|_| self.is_wanted()) {
            // SAFETY: by this function's contract.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }
}

/// A C string, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the application passes a terminated string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub(crate) fn get(&self) -> Option<Cow<'_, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }
}

/// An origin or a region: three sizes, or null.
#[derive(Clone, Copy)]
pub(crate) struct Triple(*const usize);

impl Triple {
    pub(crate) fn get(self) -> Result<[usize; 3]> {
        // SAFETY: the application passes three values.
        unsafe { self.0.cast::<[usize; 3]>().as_ref() }.copied().ok_or(Error::InvalidValue)
    }
}

/// Pairs of a name and a value up to a zero name, or null.
#[derive(Clone, Copy)]
pub(crate) struct Properties<T>(*const T);

impl<T: Copy + Default + PartialEq> Properties<T> {
    /// The list with its terminator, as the `*_PROPERTIES` queries return it.
    pub(crate) fn as_slice(&self) -> &[T] {
        if self.0.is_null() {
            return &[];
        }
        let mut end = 0;
        // SAFETY: the application passes a terminated list, and this stops at its terminator.
        unsafe {
            while *self.0.add(end) != T::default() {
                end += 2;
            }
            slice::from_raw_parts(self.0, end + 1)
        }
    }

    /// The pairs, or `repeated` if a name occurs twice.
    pub(crate) fn pairs(&self, repeated: Error) -> Result<&[[T; 2]]> {
        let (pairs, _) = self.as_slice().as_chunks();
        let is_new = |(index, [name, _]): (usize, &[T; 2])| {
            pairs[..index].iter().all(|earlier| earlier[0] != *name)
        };
        require(pairs.iter().enumerate().all(is_new), repeated).map(|()| pairs)
    }
}

/// A function of the application's, or null.
pub(crate) struct Callback<F>(Option<F>);

impl<F> Callback<F> {
    pub(crate) fn required(self) -> Result<F> {
        self.0.ok_or(Error::InvalidValue)
    }

    /// Data without a function to take it is an error.
    pub(crate) fn optional(self, data: UserData) -> Result<Option<F>> {
        require(self.0.is_some() || data.0.is_null(), Error::InvalidValue).map(|()| self.0)
    }
}

/// A pointer that the driver only hands back to the application.
#[derive(Clone, Copy)]
pub(crate) struct UserData(pub(crate) *mut c_void);

impl UserData {
    /// A closure that calls this captures the whole value, which may cross threads.
    pub(crate) fn get(self) -> *mut c_void {
        self.0
    }
}

// SAFETY: it is never read through, and OpenCL tells applications that callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}
