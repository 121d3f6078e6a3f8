//! Copies between an object and the application's memory that it mirrors, which may be read-only.

use gpu_mem::shared_bytes;

use super::{Source, Transfer};

impl Transfer {
    /// Whether the destination equals the source already. Both must be in the host's memory.
    pub(crate) fn changes_nothing(&self) -> bool {
        self.differing_rows().next().is_none()
    }

    /// Copies, on the host, only the rows that differ, which leaves other pages clean.
    pub(crate) fn copy_changes(self) {
        for (source, target) in self.differing_rows() {
            // SAFETY: one row is in an object that `self` holds, and the other in the memory that the
            // object was made from.
            unsafe { shared_bytes::copy(source, target, self.to.rows.width()) };
        }
    }

    fn differing_rows(&self) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        let from = if let Source::Memory(from) = &self.from { Some(from) } else { None };
        let sources =
            from.into_iter().flat_map(|from| from.rows.offsets().map(|at| from.host.add(at)));
        let targets = self.to.rows.offsets().map(|at| self.to.host.add(at));
        let rows = sources.zip(targets).map(|(source, target)| (source.as_ptr(), target.as_ptr()));
        // SAFETY: each side is a checked range of an object that `self` holds, or a `HostPtr`.
        rows.filter(|&(source, target)| !unsafe {
            shared_bytes::are_equal(source, target, self.to.rows.width())
        })
    }
}
