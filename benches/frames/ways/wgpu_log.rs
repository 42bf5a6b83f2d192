//! The wgpu half of a frame: a dispatch for each buffer logs the values that `Probe` would.

use wgpu::BufferUsages;

use super::{Case, Fallible};
use crate::probe::{self, LOGGED_FRAMES, POINTS};
use support::wgpu::Wgpu;

// The dispatches run in order, so appending gives the layout of the probe's log. A lost one spoils
// all that follow.
const SHADER: &str = "
    struct Log { len: u32, values: array<u32> }
    @group(0) @binding(0) var<storage, read> source: array<u32>;
    @group(0) @binding(1) var<storage, read_write> seen: Log;
    @compute @workgroup_size(1)
    fn main() {
        for (var point = 0; point < 3; point++) {
            seen.values[seen.len] = source[ELEMENTS[point]];
            seen.len++;
        }
    }";

/// The compute pipeline that reads a frame's buffers, and the log that it appends to.
pub struct WgpuLog {
    pipeline: wgpu::ComputePipeline,
    log: wgpu::Buffer,
    values_per_frame: usize,
    gpu: Wgpu,
}

impl WgpuLog {
    pub fn new(gpu: Wgpu, case: Case) -> Self {
        let device = &gpu.device;
        let [first, middle, last] = probe::elements(case);
        let source = format!("const ELEMENTS = vec3u({first}, {middle}, {last});{SHADER}");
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
    pub fn bind(&self, source: &wgpu::Buffer) -> wgpu::BindGroup {
        let entries = [(0, source), (1, &self.log)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let layout = &self.pipeline.get_bind_group_layout(0);
        self.gpu
            .device
            .create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
    }

    /// Logs one frame, in one submit.
    pub fn append(&self, sources: &[wgpu::BindGroup]) {
        self.gpu.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            for source in sources {
                pass.set_bind_group(0, source, &[]);
                pass.dispatch_workgroups(1, 1, 1);
            }
        });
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
