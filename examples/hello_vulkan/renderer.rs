//! Connects a Vulkan queue to CUDA, and draws a wave whose vertices a kernel writes in each frame.
//! The vertices pass through a ring: a few buffers that CUDA and Vulkan take turns with.

use cuda_interop::{
    BufferSpec, FrameConsumer, FrameProducer, Function, LaunchConfig, Stream, VulkanInterop,
    VulkanObject, kind,
};

use super::canvas::{Canvas, Vertex};
use super::device::{Gpu, Result};

const VERTICES: usize = 1024;
const SLOTS: usize = 2;

/// Both ends of the ring, the kernel that writes its buffers, and the canvas that draws them. The
/// fields drop from the top, so the ring goes before the device, which the canvas owns.
pub struct Renderer {
    producer: FrameProducer<kind::Buffer<Vertex>>,
    consumer: FrameConsumer<VulkanObject>,
    wave: Function,
    stream: Stream,
    canvas: Canvas,
}

impl Renderer {
    pub fn new() -> Result<Self> {
        let canvas = Canvas::new(Gpu::open()?)?;
        let gpu = &canvas.gpu;
        // SAFETY: the handles belong together and outlive the ring, only this thread uses the
        // queue, and `draw` uses a slot's buffer only during its frame.
        let interop = unsafe {
            VulkanInterop::new(
                &gpu.instance,
                gpu.physical_device,
                &gpu.device,
                gpu.queue_family,
                gpu.queue,
            )?
        };
        let (producer, consumer) = interop.ring(BufferSpec::<Vertex>::new(VERTICES), SLOTS)?;
        let module = interop.cuda().load_ptx(include_str!("wave.ptx"))?;
        Ok(Self {
            producer,
            consumer,
            wave: module.function("wave")?,
            stream: interop.cuda().new_stream()?,
            canvas,
        })
    }

    /// Draws the wave as it is at `time`.
    pub fn draw(&mut self, time: f32) -> Result {
        // This publishes the frame if the closure succeeds. The host does not wait for the kernel.
        self.producer.write(&self.stream, |mut slot| {
            let config = LaunchConfig::for_len(VERTICES);
            let arguments = (slot.view_mut()?, VERTICES as u32, time);
            // SAFETY: `wave` takes (float2*, unsigned, float), and writes `VERTICES` vertices.
            unsafe { self.wave.launch(&self.stream, config, arguments) }
        })?;

        // What is submitted to the queue from here until `finish` runs after the kernel.
        let frame = self.consumer.take()?.ok_or("the frame did not arrive")?;
        let vertices = frame.object().buffer().ok_or("the slot holds no buffer")?;
        // SAFETY: the frame lends the buffer, which holds `VERTICES` vertices.
        unsafe { self.canvas.draw(vertices, VERTICES as u32)? };
        // This gives the slot back to CUDA, so it must come after the submit.
        Ok(frame.finish()?)
    }

    /// The last frame in RGBA, top row first.
    pub fn read_pixels(&mut self) -> Result<Vec<u8>> {
        self.canvas.read_pixels()
    }
}
