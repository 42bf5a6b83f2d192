//! The wgpu side: a compute pass in which a ball pushes the cloth, and the render pass.

use support::wgpu::{Wgpu, texture_descriptor};
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use crate::cloth::SIDE;

const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;
const BACKGROUND: wgpu::Color = wgpu::Color {
    r: 0.09,
    g: 0.1,
    b: 0.13,
    a: 1.0,
};

/// The `Scene` of scene.wgsl, with its padding.
type Uniforms = [f32; 8];

/// The pipelines, and their bindings to the cloth's knots.
pub struct Scene {
    uniforms: wgpu::Buffer,
    collide: (wgpu::ComputePipeline, wgpu::BindGroup),
    paint: (wgpu::RenderPipeline, wgpu::BindGroup),
    /// It is made anew when the target's size changes.
    depth: Option<wgpu::Texture>,
}

impl Scene {
    /// Makes a scene for targets of `format`, which must not be sRGB.
    pub fn new(gpu: &Wgpu, knots: &wgpu::Buffer, format: TextureFormat) -> Self {
        let device = &gpu.device;
        let module = &device.create_shader_module(wgpu::include_wgsl!("scene.wgsl"));
        let collide = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("collide"),
            layout: None,
            module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let paint = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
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
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH_FORMAT,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let uniforms = gpu.buffer(size_of::<Uniforms>(), usage);
        let bind = |layout, knots_binding| {
            let entries = [(0, &uniforms), (knots_binding, knots)];
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &layout,
                entries: &entries.map(|(binding, buffer)| wgpu::BindGroupEntry {
                    binding,
                    resource: buffer.as_entire_binding(),
                }),
            })
        };
        let for_collide = bind(collide.get_bind_group_layout(0), 1);
        let for_paint = bind(paint.get_bind_group_layout(0), 2);
        Self {
            collide: (collide, for_collide),
            paint: (paint, for_paint),
            uniforms,
            depth: None,
        }
    }

    /// Places the ball, and fits the camera to `target`, from the next submission on.
    pub fn update(&self, gpu: &Wgpu, time: f32, target: &wgpu::Texture) {
        let aspect = target.width() as f32 / target.height() as f32;
        let [x, z] = [0.35 * (0.9 * time).sin(), 0.15 + 0.4 * (0.7 * time).cos()];
        let uniforms: Uniforms = [x, -0.35, z, 0.38, aspect, 0.0, 0.0, 0.0];
        gpu.queue
            .write_buffer(&self.uniforms, 0, bytemuck::bytes_of(&uniforms));
    }

    /// Records the push of every knot out of the ball.
    pub fn collide(&self, gpu: &Wgpu) -> wgpu::CommandBuffer {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.collide.0);
        pass.set_bind_group(0, &self.collide.1, &[]);
        pass.dispatch_workgroups((SIDE * SIDE).div_ceil(64) as u32, 1, 1);
        drop(pass);
        encoder.finish()
    }

    /// Records the picture of the cloth and the ball.
    pub fn paint(&mut self, gpu: &Wgpu, target: &wgpu::Texture) -> wgpu::CommandBuffer {
        self.depth.take_if(|depth| depth.size() != target.size());
        let depth = self.depth.get_or_insert_with(|| {
            let usage = TextureUsages::RENDER_ATTACHMENT;
            gpu.device
                .create_texture(&texture_descriptor(target.size(), DEPTH_FORMAT, usage))
        });
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(BACKGROUND),
                    store: wgpu::StoreOp::Store,
                },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth.create_view(&Default::default()),
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(1.0),
                    store: wgpu::StoreOp::Discard,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&self.paint.0);
        pass.set_bind_group(0, &self.paint.1, &[]);
        // The first instance is the cloth, and the second the ball.
        pass.draw(0..(6 * (SIDE - 1) * (SIDE - 1)) as u32, 0..2);
        drop(pass);
        encoder.finish()
    }
}
