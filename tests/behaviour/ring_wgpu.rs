//! The wgpu side of the ring tests.

use crate::harness::prelude::*;
use crate::ring_renderer::*;
use support::wgpu::Wgpu;

impl Renderer for Wgpu {
    type Object = WgpuObject;

    interop_methods!();

    fn read_words(&self, buffer: &WgpuObject, _len: usize) -> Fallible<Vec<u32>> {
        self.read_buffer(buffer.buffer().ok_or("not a buffer")?)
    }

    fn write_words(&self, buffer: &WgpuObject, words: &[u32]) -> Fallible {
        self.queue.write_buffer(
            buffer.buffer().ok_or("not a buffer")?,
            0,
            bytemuck::cast_slice(words),
        );
        self.queue.submit([]);
        Ok(())
    }

    fn read_image(&self, image: &WgpuObject, _shape: Shape) -> Fallible<Vec<u8>> {
        self.read_texture(image.texture().ok_or("not a texture")?)
    }

    fn write_image(&self, image: &WgpuObject, shape: Shape, bytes: &[u8]) -> Fallible {
        let (texture, row) = (
            image.texture().ok_or("not a texture")?,
            shape.bytes / shape.size[1],
        );
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(row as u32),
            ..Default::default()
        };
        self.queue
            .write_texture(texture.as_image_copy(), bytes, layout, texture.size());
        self.queue.submit([]);
        Ok(())
    }

    fn slow_copy<'a>(
        &'a self,
        from: &WgpuObject,
        to: &WgpuObject,
    ) -> Fallible<Box<dyn FnOnce() + 'a>> {
        // The read's address depends on the loop, so it cannot come first.
        let source = format!(
            "@group(0) @binding(0) var<storage> source: array<u32>;
            @group(0) @binding(1) var<storage, read_write> seen: array<u32>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
                var x = id.x;
                for (var i = 0u; i < {SPINS}u; i++) {{ x = (x ^ (x >> 13u)) * 1664525u + 1013904223u; }}
                seen[0] = source[x & 3u];
            }}"
        );
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let pipeline = self
            .device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &self
                    .device
                    .create_shader_module(wgpu::ShaderModuleDescriptor {
                        label: None,
                        source,
                    }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
        let (from, to) = from.buffer().zip(to.buffer()).ok_or("not buffers")?;
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[(0, from), (1, to)].map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            }),
        });
        self.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        });
        Ok(Box::new(|| ()))
    }
}
