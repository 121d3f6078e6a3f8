//! GPU address allocation, pools and residency for Intel GPUs.
