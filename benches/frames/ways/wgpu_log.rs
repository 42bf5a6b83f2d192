//! The wgpu half of a frame: a dispatch for each buffer or texture logs the values that `Probe` would.

use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use super::{Case, Fallible, Kind, UHD};
use crate::probe::{self, LOGGED_FRAMES, POINTS};
use support::wgpu::{Wgpu, texture_descriptor};

// The dispatches run in order, so appending gives the layout of the probe's log. A lost one spoils
// all that follow.
const SHADER: &str = "
    struct Log { len: u32, values: array<u32> }
    @group(0) @binding(1) var<storage, read_write> seen: Log;
    @compute @workgroup_size(1)
    fn main() {
        for (var point = 0; point < 3; point++) {
            seen.values[seen.len] = value_at(ELEMENTS[point]);
            seen.len++;
        }
    }";

const READ_BUFFER: &str = "
    @group(0) @binding(0) var<storage, read> source: array<u32>;
    fn value_at(index: u32) -> u32 { return source[index]; }";

const READ_TEXTURE: &str = "
    @group(0) @binding(0) var source: texture_2d<f32>;
    fn value_at(index: u32) -> u32 {
        return pack4x8unorm(textureLoad(source, vec2u(index % WIDTH, index / WIDTH), 0));
    }";

/// The compute pipeline that reads a frame's objects, and the log that it appends to.
pub struct WgpuLog {
    pipeline: wgpu::ComputePipeline,
    log: wgpu::Buffer,
    values_per_frame: usize,
    pub gpu: Wgpu,
}

impl WgpuLog {
    pub fn new(gpu: Wgpu, case: Case) -> Self {
        let device = &gpu.device;
        let [first, middle, last] = probe::elements(case);
        let [width, _] = UHD;
        let read = match case.kind {
            Kind::Buffer => READ_BUFFER,
            Kind::Texture => READ_TEXTURE,
        };
        let source = format!(
            "const ELEMENTS = vec3u({first}, {middle}, {last}); const WIDTH = {width}u;{read}{SHADER}"
        );
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source,
            }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let values_per_frame = case.objects * POINTS;
        let size = ((1 + LOGGED_FRAMES * values_per_frame) * size_of::<u32>()) as u64;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let log = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        Self {
            pipeline,
            log,
            values_per_frame,
            gpu,
        }
    }

    /// Makes the bind group with which `append` reads `source`.
    pub fn bind_buffer(&self, source: &wgpu::Buffer) -> wgpu::BindGroup {
        self.bind(source.as_entire_binding())
    }

    /// Like `bind_buffer`, for a texture.
    pub fn bind_texture(&self, source: &wgpu::Texture) -> wgpu::BindGroup {
        let view = source.create_view(&Default::default());
        self.bind(wgpu::BindingResource::TextureView(&view))
    }

    fn bind(&self, source: wgpu::BindingResource<'_>) -> wgpu::BindGroup {
        let entries = [(0, source), (1, self.log.as_entire_binding())]
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource });
        let layout = &self.pipeline.get_bind_group_layout(0);
        self.gpu
            .device
            .create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
    }

    /// Makes a buffer of wgpu's own, that can be written by copies and read by `append`.
    pub fn own_buffer(&self, case: Case) -> wgpu::Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
        self.gpu.buffer(case.len * size_of::<u32>(), usage)
    }

    /// Like `own_buffer`, for a texture.
    pub fn own_texture(&self) -> wgpu::Texture {
        let size = wgpu::Extent3d {
            width: UHD[0] as u32,
            height: UHD[1] as u32,
            depth_or_array_layers: 1,
        };
        let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
        let desc = texture_descriptor(size, TextureFormat::Rgba8Unorm, usage);
        self.gpu.device.create_texture(&desc)
    }

    /// Logs one frame, in one submit.
    pub fn append(&self, sources: &[wgpu::BindGroup]) {
        self.gpu.queue.submit([self.encode(sources)]);
    }

    /// Records the logging of one frame.
    pub fn encode(&self, sources: &[wgpu::BindGroup]) -> wgpu::CommandBuffer {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        for source in sources {
            pass.set_bind_group(0, source, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
        drop(pass);
        encoder.finish()
    }

    /// Waits for the dispatches, and so for the kernels that they read.
    pub fn finish(&self) -> Fallible {
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    /// Gives the values of the first `frames` frames, and starts a new log.
    pub fn take(&self, frames: usize) -> Fallible<Vec<u32>> {
        let words = self.gpu.read_buffer::<u32>(&self.log)?;
        self.gpu
            .submit(|encoder| encoder.clear_buffer(&self.log, 0, None));
        self.finish()?;
        // The first word is the log's length.
        let values = &words[1..];
        Ok(values[..frames * self.values_per_frame].to_vec())
    }
}
