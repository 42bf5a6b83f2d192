//! What is particular to Vulkan. Its rings also run the tests in `ring`.

mod failures;
mod limits;
