//! Decode and print the machine code of Intel's execution units.
