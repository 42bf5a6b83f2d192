//! Makes wgpu count a texture as written, before a kernel in its queue uses it.
//!
//! wgpu zeroes a texture at the first read after its creation, or after a `StoreOp::Discard`. It does
//! not see a kernel, so it would show that one old memory, and then clear what it wrote.

use super::gpu::Gpu;
use super::object::LABEL;
use super::wgpu;
use crate::error::Result;
use wgpu::{TextureDimension, TextureSampleType, TextureUsages, TextureViewDimension};

/// A dispatch of no workgroups with one texture bound. To wgpu that is a read, so it zeroes then
/// whatever it would have zeroed later.
pub(super) struct Initialiser {
    pipeline: wgpu::ComputePipeline,
    /// One for each mip level, since a storage binding takes no more.
    levels: Vec<wgpu::BindGroup>,
}

impl Initialiser {
    /// Makes one, unless the texture has no usage that a kernel could have it in.
    pub fn new(gpu: &Gpu, texture: &wgpu::Texture) -> Result<Option<Self>> {
        let view_dimension = match texture.dimension() {
            TextureDimension::D1 => TextureViewDimension::D1,
            TextureDimension::D2 => TextureViewDimension::D2Array,
            TextureDimension::D3 => TextureViewDimension::D3,
        };
        let format = texture.format();
        let aspect = match format.has_depth_aspect() {
            true => wgpu::TextureAspect::DepthOnly,
            false => wgpu::TextureAspect::All,
        };
        let binding = if texture.usage().contains(TextureUsages::TEXTURE_BINDING) {
            let sample_type = match format.sample_type(Some(aspect), None) {
                Some(it @ (TextureSampleType::Sint | TextureSampleType::Uint)) => it,
                _ => TextureSampleType::Float { filterable: false },
            };
            wgpu::BindingType::Texture {
                sample_type,
                view_dimension,
                multisampled: false,
            }
        } else if texture.usage().contains(TextureUsages::STORAGE_BINDING) {
            wgpu::BindingType::StorageTexture {
                access: wgpu::StorageTextureAccess::WriteOnly,
                format,
                view_dimension,
            }
        } else {
            return Ok(None);
        };
        let view_of = |level| {
            texture.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(view_dimension),
                aspect,
                base_mip_level: level,
                mip_level_count: Some(1),
                ..Default::default()
            })
        };
        gpu.checked("preparing a wgpu texture for a pass", || {
            let views = (0..texture.mip_level_count()).map(view_of);
            Ok(Some(Self::for_views(&gpu.device, binding, views)))
        })
    }

    fn for_views(
        device: &wgpu::Device,
        binding: wgpu::BindingType,
        views: impl Iterator<Item = wgpu::TextureView>,
    ) -> Self {
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: LABEL,
            entries: &[wgpu::BindGroupLayoutEntry {
                binding: 0,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: binding,
                count: None,
            }],
        });
        let bind = |view| {
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: LABEL,
                layout: &layout,
                entries: &[wgpu::BindGroupEntry {
                    binding: 0,
                    resource: wgpu::BindingResource::TextureView(&view),
                }],
            })
        };
        let nothing = wgpu::ShaderSource::Wgsl("@compute @workgroup_size(1) fn main() {}".into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: LABEL,
            layout: Some(
                &device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    bind_group_layouts: &[Some(&layout)],
                    ..Default::default()
                }),
            ),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: LABEL,
                source: nothing,
            }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self {
            pipeline,
            levels: views.map(bind).collect(),
        }
    }

    pub fn record(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        for level in &self.levels {
            pass.set_bind_group(0, level, &[]);
            pass.dispatch_workgroups(0, 0, 0);
        }
    }
}
