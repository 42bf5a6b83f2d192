//! Long runs, which check that every frame is right and that nothing grows.

mod resources;
mod rings;
