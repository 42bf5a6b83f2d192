//! Gives the stand-in the name by which other libraries look for the CUDA driver.
//!
//! cudarc opens `libcuda.so`, and so does the Vulkan loader when it reads `vulkan_driver.json`.
//! Both then find the stand-in, provided that it is already loaded.

fn main() {
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libcuda.so");
    }
}
