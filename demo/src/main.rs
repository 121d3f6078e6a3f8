//! An ordinary OpenCL program that renders a picture.

fn main() {}
