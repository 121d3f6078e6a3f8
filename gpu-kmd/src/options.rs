//! What a caller chooses for a context or an import.

/// A unit that runs batches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The render engine, which also runs compute kernels.
    #[default]
    Render,
    /// The blitter.
    Copy,
    /// An engine for compute kernels alone, which GPUs have from DG2 on.
    Compute,
}

/// A hint to the kernel's scheduler. `High` has an effect only in a privileged process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    /// After other contexts.
    Low,
    /// As other contexts.
    #[default]
    Normal,
    /// Before other contexts.
    High,
}

/// How a context is created.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ContextOptions {
    /// Where the context's batches run.
    pub engine: Engine,
    /// How urgent the context's batches are.
    pub priority: Priority,
}

/// What the GPU may do with imported memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only read it. i915 refuses this, which gives [`BadHostMemory`](crate::Error::BadHostMemory).
    ReadOnly,
    /// Read and write it.
    ReadWrite,
}
