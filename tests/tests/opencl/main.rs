//! End-to-end tests, a module for each feature.

mod icd;
mod kernels;
mod printf;
mod programs;
mod symbols;
