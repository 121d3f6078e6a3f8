//! Handles.

use std::collections::BTreeSet;

/// Hands out the lowest free handle, as the kernel does, so that a stale one soon means another
/// object here too.
pub(super) struct Table<T> {
    slots: Vec<Option<T>>,
    free: BTreeSet<u32>,
}

impl<T> Table<T> {
    /// A table in which handle 0 is `zero`, for good.
    pub(super) fn new(zero: Option<T>) -> Self {
        Self { slots: vec![zero], free: BTreeSet::new() }
    }

    pub(super) fn insert(&mut self, value: T) -> u32 {
        let handle = self.free.pop_first().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[handle as usize] = Some(value);
        handle
    }

    pub(super) fn get(&mut self, handle: u32) -> Option<&mut T> {
        self.slots.get_mut(handle as usize)?.as_mut()
    }

    pub(super) fn remove(&mut self, handle: u32) -> Option<T> {
        let value = self.slots.get_mut(handle as usize).filter(|_| handle != 0)?.take()?;
        self.free.insert(handle);
        Some(value)
    }
}
