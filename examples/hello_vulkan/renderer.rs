//! Connects a Vulkan queue to CUDA, and draws a wave whose vertices a kernel writes in each frame.

use cuda_interop::{
    Access, BufferSpec, Function, GraphicsResource, LaunchConfig, Stream, VulkanInterop, kind,
};

use super::canvas::{Canvas, Vertex};
use super::device::{Gpu, Result};

const VERTICES: usize = 1024;

/// One buffer as CUDA and as Vulkan know it, the kernel that writes it, and the canvas that draws it.
/// The fields drop from the top, so the buffer goes before the device, which the canvas owns.
pub struct Renderer {
    vertices: GraphicsResource<kind::Buffer<Vertex>>,
    vertex_buffer: ash::vk::Buffer,
    wave: Function,
    stream: Stream,
    canvas: Canvas,
}

impl Renderer {
    pub fn new() -> Result<Self> {
        let canvas = Canvas::new(Gpu::open()?)?;
        let gpu = &canvas.gpu;
        // SAFETY: the handles belong together and outlive the buffer, only this thread uses the
        // queue, and `draw` uses the buffer only while it is not mapped.
        let interop = unsafe {
            VulkanInterop::new(
                &gpu.instance,
                gpu.physical_device,
                &gpu.device,
                gpu.queue_family,
                gpu.queue,
            )?
        };
        let (vertices, vertex_buffer) =
            interop.shared_buffer(BufferSpec::new(VERTICES), Access::WriteDiscard)?;
        let module = interop.cuda().load_ptx(include_str!("wave.ptx"))?;
        Ok(Self {
            vertices,
            vertex_buffer,
            wave: module.function("wave")?,
            stream: interop.cuda().new_stream()?,
            canvas,
        })
    }

    /// Draws the wave as it is at `time`.
    pub fn draw(&mut self, time: f32) -> Result {
        let mut mapped = self.vertices.map(&self.stream)?;
        let config = LaunchConfig::for_len(VERTICES);
        let arguments = (mapped.view_mut()?, VERTICES as u32, time);
        // SAFETY: `wave` takes (float2*, unsigned, float), and writes `VERTICES` vertices.
        unsafe { self.wave.launch(&self.stream, config, arguments)? };
        // What is submitted from here on runs after the kernel. The host does not wait for it.
        mapped.unmap()?;

        // SAFETY: the buffer holds `VERTICES` vertices, and is not mapped.
        unsafe { self.canvas.draw(self.vertex_buffer, VERTICES as u32) }
    }

    /// The last frame in RGBA, top row first.
    pub fn read_pixels(&mut self) -> Result<Vec<u8>> {
        self.canvas.read_pixels()
    }
}
