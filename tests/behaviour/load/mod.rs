//! Long runs, which check that every frame is right and that nothing grows.

#[cfg(feature = "vulkan")]
mod long_lived;
mod resources;
mod rings;
