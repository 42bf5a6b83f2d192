//! What is particular to Vulkan. It also runs the tests in `ring` and `long_lived`.

mod failures;
mod formats;
mod limits;
mod own_images;
