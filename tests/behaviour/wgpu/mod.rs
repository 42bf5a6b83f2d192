//! What is particular to wgpu. Its rings also run the tests in `ring`.

mod failures;
