//! The simulated GPU, through raw ioctls.

mod commands;
mod ioctls;
mod rig;
mod scheduling;
mod walkers;
