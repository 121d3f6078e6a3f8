//! Ferrule's OpenCL installable client driver.
