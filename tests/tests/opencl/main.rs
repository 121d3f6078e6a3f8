//! End-to-end tests, a module for each feature.

mod kernels;
