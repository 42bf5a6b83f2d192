//! The wgpu side: draws the newest frame of the ring.

use cuda_interop::{FrameConsumer, WgpuObject};

use support::Fallible;
use support::wgpu::Wgpu;

/// The pipeline that lights the dye, and its bindings to the ring's textures.
pub struct Painter {
    pipeline: wgpu::RenderPipeline,
    /// One bind group for each slot. They are made once, since a slot's texture never changes.
    bind_groups: Vec<wgpu::BindGroup>,
}

impl Painter {
    /// Makes a painter for targets of `format`, which must not be sRGB: the dye's colours are
    /// encoded already.
    pub fn new(
        gpu: &Wgpu,
        ring: &FrameConsumer<WgpuObject>,
        format: wgpu::TextureFormat,
    ) -> Fallible<Self> {
        let module = &gpu
            .device
            .create_shader_module(wgpu::include_wgsl!("paint.wgsl"));
        let pipeline = gpu
            .device
            .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some("paint"),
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
                    targets: &[Some(format.into())],
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            });
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let bind_group = |slot| {
            let view = ring
                .slot_objects(slot)?
                .first()?
                .texture()?
                .create_view(&Default::default());
            Some(gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("dye"),
                layout: &pipeline.get_bind_group_layout(0),
                entries: &[
                    wgpu::BindGroupEntry {
                        binding: 0,
                        resource: wgpu::BindingResource::TextureView(&view),
                    },
                    wgpu::BindGroupEntry {
                        binding: 1,
                        resource: wgpu::BindingResource::Sampler(&sampler),
                    },
                ],
            }))
        };
        let bind_groups = (0..ring.slots())
            .map(bind_group)
            .collect::<Option<_>>()
            .ok_or("a slot holds no texture")?;
        Ok(Self {
            pipeline,
            bind_groups,
        })
    }

    /// Draws the ring's newest frame in `target`.
    pub fn draw(
        &self,
        gpu: &Wgpu,
        ring: &mut FrameConsumer<WgpuObject>,
        target: &wgpu::Texture,
    ) -> Fallible {
        let frame = ring.newest()?.ok_or("the simulation has made no frame")?;
        gpu.submit(|encoder| {
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view: &target.create_view(&Default::default()),
                    depth_slice: None,
                    resolve_target: None,
                    ops: Default::default(),
                })],
                ..Default::default()
            });
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.bind_groups[frame.slot()], &[]);
            pass.draw(0..3, 0..1);
        });
        // The frame ends only after the submit, since CUDA may then write the slot again.
        Ok(frame.finish()?)
    }
}
