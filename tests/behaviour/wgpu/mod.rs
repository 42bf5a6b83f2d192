//! What is particular to wgpu. Its rings also run the tests in `ring`.

mod failures;
mod lost_devices;
mod specification;
