//! The memory that a batch sees.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use sim_memory::{AddressSpace, Binding};

use crate::memory::Pages;

/// Pinned pages, or some of them, at a GPU address.
#[derive(Clone)]
pub(crate) struct Mapping {
    pub(crate) addresses: Range<u64>,
    pub(crate) pages: Arc<Pages>,
    /// Of the first address's byte in the pages, which hold all that follows.
    pub(crate) offset: u64,
    pub(crate) writable: bool,
}

impl Mapping {
    pub(crate) fn whole(address: u64, pages: Arc<Pages>) -> Self {
        Self { addresses: address..address + pages.size(), pages, offset: 0, writable: true }
    }

    fn part(&self, addresses: Range<u64>) -> Option<Self> {
        let offset = self.offset + (addresses.start - self.addresses.start);
        (!addresses.is_empty()).then(|| Self { addresses, offset, ..self.clone() })
    }
}

/// The buffers that a batch may use, each at its GPU address.
pub(crate) struct Resident {
    space: AddressSpace,
    _mappings: Vec<Mapping>,
}

impl Resident {
    /// Takes mappings that do not overlap.
    pub(crate) fn new(mappings: Vec<Mapping>) -> Arc<Self> {
        let bindings = mappings.iter().map(|mapping| Binding {
            address: mapping.addresses.start,
            size: mapping.addresses.end - mapping.addresses.start,
            host: mapping.pages.start().wrapping_add(mapping.offset as usize),
            writable: mapping.writable,
        });
        // SAFETY: this value holds the simulator's pages. The application's were checked when they
        // were pinned, and whoever issued that ioctl vouches that they stay.
        let space = unsafe { AddressSpace::new(bindings.collect()) };
        Arc::new(Self { space, _mappings: mappings })
    }
}

impl std::ops::Deref for Resident {
    type Target = AddressSpace;

    fn deref(&self) -> &AddressSpace {
        &self.space
    }
}

/// An address space that remembers what was bound in it.
#[derive(Default)]
pub(crate) struct PageTables {
    mappings: BTreeMap<u64, Mapping>,
    /// The mappings as batches take them, until they change.
    resident: Option<Arc<Resident>>,
}

impl PageTables {
    /// Replaces whatever is at the mapping's addresses.
    pub(crate) fn map(&mut self, mapping: Mapping) {
        self.unmap(mapping.addresses.clone());
        self.mappings.insert(mapping.addresses.start, mapping);
    }

    /// Cuts the mappings that reach into `addresses`.
    pub(crate) fn unmap(&mut self, addresses: Range<u64>) {
        self.resident = None;
        while let Some((_, old)) = self.mappings.range(..addresses.end).next_back()
            && old.addresses.end > addresses.start
        {
            let Range { start, end } = old.addresses;
            let rest = [old.part(start..addresses.start), old.part(addresses.end..end)];
            self.mappings.remove(&start);
            self.mappings
                .extend(rest.into_iter().flatten().map(|part| (part.addresses.start, part)));
        }
    }

    pub(crate) fn unmap_all(&mut self, pages: &Arc<Pages>) {
        self.resident = None;
        self.mappings.retain(|_, mapping| !Arc::ptr_eq(&mapping.pages, pages));
    }

    pub(crate) fn resident(&mut self) -> Arc<Resident> {
        let list = || Resident::new(self.mappings.values().cloned().collect());
        self.resident.get_or_insert_with(list).clone()
    }
}

/// Where a request gets its memory from.
pub(crate) enum Memory {
    /// What was resident when it was submitted.
    Fixed(Arc<Resident>),
    /// Whatever is bound at the time, for a batch that may never end.
    Live(Arc<Mutex<PageTables>>),
}

impl Memory {
    pub(crate) fn now(&self) -> Arc<Resident> {
        match self {
            Self::Fixed(resident) => resident.clone(),
            Self::Live(tables) => tables.lock().resident(),
        }
    }
}
