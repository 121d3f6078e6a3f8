//! Host memory that is a mapping of its own.

use std::ptr::null_mut;

const PAGE: usize = 4096;

/// Whole pages, followed by one that cannot be touched.
pub(crate) struct Pages {
    start: *mut u8,
    size: usize,
}

impl Pages {
    pub(crate) fn new(contents: &[u8]) -> Self {
        let (size, flags) =
            (contents.len().next_multiple_of(PAGE), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new, and is writable where the contents go.
        unsafe {
            let start = libc::mmap(null_mut(), size + PAGE, libc::PROT_NONE, flags, -1, 0);
            assert_eq!(libc::mprotect(start, size, libc::PROT_READ | libc::PROT_WRITE), 0);
            start.cast::<u8>().copy_from(contents.as_ptr(), contents.len());
            Self { start: start.cast(), size }
        }
    }

    pub(crate) fn read_only(contents: &[u8]) -> Self {
        let pages = Self::new(contents);
        // SAFETY: the range is this mapping's, and nothing refers to it.
        assert_eq!(unsafe { libc::mprotect(pages.start.cast(), pages.size, libc::PROT_READ) }, 0);
        pages
    }

    pub(crate) fn at(&self, offset: usize) -> *mut u8 {
        self.start.wrapping_add(offset)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the pages can be read, and tests look only while no command writes them.
        unsafe { std::slice::from_raw_parts(self.start, self.size) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's, and tests release their objects first.
        unsafe { libc::munmap(self.start.cast(), self.size + PAGE) };
    }
}
