//! The simulator as a render node.
