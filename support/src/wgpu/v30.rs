//! A device of wgpu 30, with the crate's types for that version.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each version")]
mod common;

pub use common::*;
pub use cuda_interop::wgpu_30::{WgpuInterop, WgpuObject, WgpuOptions, wgpu};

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
    }
}
