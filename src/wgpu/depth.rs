//! Writes a `Depth32Float` texture, to which wgpu copies only from another of that format.

use super::gpu::Gpu;
use super::object::{LABEL, texture_descriptor};
use super::ordinary::copy_levels;
use super::wgpu;
use crate::error::Result;
use crate::shared::ImageDesc;
use wgpu::{TextureFormat, TextureUsages};

/// Draws floats as the depth of a texture of its own, and copies that. So the application's texture
/// needs no other usage than `COPY_DST`. The draw clamps each value to the range from 0 to 1.
pub(super) struct DepthWriter {
    pipeline: wgpu::RenderPipeline,
    depth: wgpu::Texture,
}

impl DepthWriter {
    /// Makes one for textures of this size, layers and levels.
    pub fn new(gpu: &Gpu, image: ImageDesc) -> Result<Self> {
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
        let desc = wgpu::TextureDescriptor {
            format: TextureFormat::Depth32Float,
            ..texture_descriptor(image, usage, &[])
        };
        gpu.checked("preparing to write depth with wgpu", || {
            Ok(Self {
                pipeline: pipeline(&gpu.device),
                depth: gpu.device.create_texture(&desc),
            })
        })
    }

    /// Records the write of `floats`, an `R32Float` texture, to `target`.
    pub fn write(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        floats: &wgpu::Texture,
        target: &wgpu::Texture,
    ) {
        for level in 0..target.mip_level_count() {
            for layer in 0..target.depth_or_array_layers() {
                let plane = wgpu::TextureViewDescriptor {
                    dimension: Some(wgpu::TextureViewDimension::D2),
                    base_mip_level: level,
                    mip_level_count: Some(1),
                    base_array_layer: layer,
                    array_layer_count: Some(1),
                    ..Default::default()
                };
                self.draw(
                    gpu,
                    encoder,
                    &floats.create_view(&plane),
                    &self.depth.create_view(&plane),
                );
            }
        }
        copy_levels(encoder, &self.depth, target, target.mip_level_count());
    }

    fn draw(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        floats: &wgpu::TextureView,
        depth: &wgpu::TextureView,
    ) {
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: LABEL,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::TextureView(floats),
            }],
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: LABEL,
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(wgpu::Operations::default()),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
    }
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("depth.wgsl"));
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: LABEL,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[],
        }),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: TextureFormat::Depth32Float,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Always),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        primitive: Default::default(),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
