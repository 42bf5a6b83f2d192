//! Arrays, samplers, and texture and surface objects.

mod arrays;
mod descriptors;
mod object_cache;
mod sampler_settings;
mod sampling;
