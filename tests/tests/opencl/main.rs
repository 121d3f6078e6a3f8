//! End-to-end tests, a module for each feature.

mod batches;
mod clone_kernel;
mod command_buffers;
mod demo;
mod gtpin;
mod icd;
mod images;
mod kernels;
mod memory;
mod printf;
mod programs;
mod queues;
mod symbols;
