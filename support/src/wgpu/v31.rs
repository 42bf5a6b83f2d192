//! A device of wgpu 31, with the crate's types for that version.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each version")]
mod common;
mod screen;

pub use common::*;
pub use cuda_interop::wgpu_31::{WgpuInterop, WgpuObject, WgpuOptions, wgpu};
pub use screen::Screen;

/// Describes a 2D texture of one level. The versions differ in the descriptor's fields.
pub fn texture_descriptor(
    size: wgpu::Extent3d,
    format: wgpu::TextureFormat,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}
