//! What is particular to wgpu, once for each version. It also runs the tests in `ring` and
//! `long_lived`.
#![allow(
    clippy::duplicate_mod,
    reason = "each file is compiled once for each version"
)]

#[cfg(feature = "wgpu-30")]
#[path = "."]
mod v30 {
    use support::wgpu_30 as version;

    mod adapters;
    mod colours;
    mod failures;
    mod in_queue;
    mod lost_devices;
    mod own_objects;
    mod passes;
    mod refusals;
    mod ring_copies;
    mod specification;
    mod threads;
}

#[cfg(feature = "wgpu-31")]
#[path = "."]
mod v31 {
    use support::wgpu as version;

    mod adapters;
    mod colours;
    mod discards;
    mod empty_slices;
    mod failures;
    mod in_queue;
    mod lost_devices;
    mod own_objects;
    mod passes;
    mod refusals;
    mod ring_copies;
    mod specification;
    mod threads;
}
