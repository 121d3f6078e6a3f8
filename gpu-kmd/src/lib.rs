//! Intel's Linux GPU kernel drivers behind one interface.
