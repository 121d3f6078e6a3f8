//! The driver has threads and exit handlers, so `dlclose` must leave its code in place.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
