//! Translation of GPU addresses to host memory.

use crate::{Access, Fault};

/// The GPU ignores the sign extension of its 48-bit addresses.
pub const ADDRESS_MASK: u64 = (1 << 48) - 1;

/// A run of GPU addresses and the host memory behind it.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    /// The first GPU address, without sign extension.
    pub address: u64,
    /// The size in bytes.
    pub size: u64,
    /// The host memory.
    pub host: *mut u8,
    /// Whether the GPU may write it.
    pub writable: bool,
}

impl Binding {
    /// Whether an access of this direction is allowed.
    pub fn allows(&self, access: Access) -> bool {
        self.writable || access == Access::Read
    }
}

/// Bindings that do not overlap, in the order of their addresses.
pub trait Bindings {
    /// The last binding that starts at or below `address`.
    fn last_up_to(&self, address: u64) -> Option<Binding>;
}

struct Sorted(Vec<Binding>);

impl Bindings for Sorted {
    fn last_up_to(&self, address: u64) -> Option<Binding> {
        self.0[..self.0.partition_point(|binding| binding.address <= address)].last().copied()
    }
}

/// The memory that is resident for one submission.
pub struct AddressSpace {
    bindings: Box<dyn Bindings>,
}

// SAFETY: the bindings are memory shared with a device, which the constructors require to stay
// mapped and which is only ever reached through raw pointers.
unsafe impl Send for AddressSpace {}
// SAFETY: as for `Send`.
unsafe impl Sync for AddressSpace {}

impl AddressSpace {
    /// An address space of bindings that do not overlap.
    ///
    /// # Safety
    /// Each binding's host memory must stay mapped, and writable if it says so, while this value
    /// lives, and no Rust reference to it may be in use meanwhile. Accesses are not synchronised,
    /// as hardware's are not, so the caller also answers for races between the threads that it lets
    /// use this value.
    pub unsafe fn new(mut bindings: Vec<Binding>) -> Self {
        bindings.sort_unstable_by_key(|binding| binding.address);
        Self { bindings: Box::new(Sorted(bindings)) }
    }

    /// An address space that looks its bindings up where they are.
    ///
    /// # Safety
    /// As for [`Self::new`], of every binding that `bindings` ever gives.
    pub unsafe fn over(bindings: impl Bindings + Send + Sync + 'static) -> Self {
        Self { bindings: Box::new(bindings) }
    }

    /// The binding that holds `address`.
    pub fn binding_at(&self, address: u64) -> Option<Binding> {
        let address = address & ADDRESS_MASK;
        self.bindings.last_up_to(address).filter(|binding| address - binding.address < binding.size)
    }

    /// The host address of `size` bytes, if one binding holds them all and allows the access.
    pub fn translate(&self, address: u64, size: u64, access: Access) -> Result<*mut u8, Fault> {
        match self.run_at(address, access) {
            Some((host, available)) if size <= available => Ok(host),
            _ => Err(Fault::Page { address, size, access }),
        }
    }

    /// The host address of `address`, and how many bytes follow it in the same binding.
    pub fn run_at(&self, address: u64, access: Access) -> Option<(*mut u8, u64)> {
        let binding = self.binding_at(address).filter(|b| b.allows(access))?;
        let offset = (address & ADDRESS_MASK) - binding.address;
        Some((binding.host.wrapping_add(offset as usize), binding.size - offset))
    }

    /// Copies GPU memory out, across adjacent bindings too.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.for_each_run(address, bytes.len(), Access::Read, |host, done, size| {
            // SAFETY: the run lies in a mapped binding, and `done + size` is within `bytes`.
            unsafe { host.copy_to(bytes.as_mut_ptr().add(done), size) }
        })
    }

    /// Copies into GPU memory, across adjacent bindings too.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.for_each_run(address, bytes.len(), Access::Write, |host, done, size| {
            // SAFETY: the run lies in a writable binding, and `done + size` is within `bytes`.
            unsafe { host.copy_from(bytes.as_ptr().add(done), size) }
        })
    }

    /// Reads `N` little-endian dwords.
    pub fn read_dwords<const N: usize>(&self, address: u64) -> Result<[u32; N], Fault> {
        let mut dwords = [[0; 4]; N];
        self.read(address, dwords.as_flattened_mut())?;
        Ok(dwords.map(u32::from_le_bytes))
    }

    fn for_each_run(
        &self,
        address: u64,
        size: usize,
        access: Access,
        mut copy: impl FnMut(*mut u8, usize, usize),
    ) -> Result<(), Fault> {
        let mut done = 0;
        while done < size {
            let (host, available) = self
                .run_at(address.wrapping_add(done as u64), access)
                .ok_or(Fault::Page { address, size: size as u64, access })?;
            let step = available.min((size - done) as u64) as usize;
            copy(host, done, step);
            done += step;
        }
        Ok(())
    }
}
