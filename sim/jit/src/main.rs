//! Compiles the simulator's IR to host code.

fn main() {}
