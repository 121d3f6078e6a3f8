//! Encode, decode and print Intel GPU commands and state.
