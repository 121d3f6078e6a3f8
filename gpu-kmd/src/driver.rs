//! What differs between Intel's kernel drivers.

use crate::{Access, Binding, ContextOptions, Health, Node, Residency, Result, Topology};

/// What a kernel driver reports about its GPU.
pub(crate) struct Hardware {
    pub(crate) topology: Topology,
    pub(crate) timestamp_frequency: u64,
    pub(crate) address_space_size: u64,
}

/// A point on a DRM timeline sync object.
#[derive(Clone, Copy)]
pub(crate) struct SyncPoint {
    pub(crate) timeline: u32,
    pub(crate) value: u64,
}

pub(crate) struct Submission<'a> {
    pub(crate) context: u32,
    pub(crate) residency: &'a mut Residency,
    pub(crate) batch: Binding,
    pub(crate) offset: u32,
    pub(crate) after: &'a [SyncPoint],
    pub(crate) signal: SyncPoint,
}

/// A kernel driver's own ioctls. Closing buffers and waiting for fences are the same for all.
pub(crate) trait KernelDriver: Send + Sync {
    fn name(&self) -> &'static str;
    /// The PCI device id and revision.
    fn identify(&self, node: &Node) -> Result<(u16, u8)>;
    fn describe(&self, node: &Node) -> Result<Hardware>;
    fn timestamp(&self, node: &Node) -> Result<u64>;

    fn create_buffer(&self, node: &Node, size: u64) -> Result<u32>;
    fn import(&self, node: &Node, host: *mut u8, size: u64, access: Access) -> Result<u32>;
    /// The offset at which the node maps a buffer.
    fn map_offset(&self, node: &Node, buffer: u32) -> Result<u64>;

    fn create_address_space(&self, node: &Node) -> Result<u32>;
    fn destroy_address_space(&self, node: &Node, space: u32) -> Result<()>;
    fn bind(&self, node: &Node, space: u32, binding: Binding) -> Result<()>;
    fn unbind(&self, node: &Node, space: u32, binding: Binding) -> Result<()>;

    fn create_context(&self, node: &Node, space: u32, options: &ContextOptions) -> Result<u32>;
    fn destroy_context(&self, node: &Node, context: u32) -> Result<()>;
    fn submit(&self, node: &Node, submission: Submission<'_>) -> Result<()>;
    fn health(&self, node: &Node, context: u32) -> Result<Health>;
}
