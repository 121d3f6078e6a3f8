//! A software Intel GPU behind the kernel driver's interface.
