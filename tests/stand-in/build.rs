fn main() {
    // cudarc opens the driver by this name, which then finds the stand-in if that is already
    // loaded.
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libcuda.so");
    }
}
