//! Connects a wgpu device to CUDA, and draws a wave whose vertices a kernel writes in each frame.

use cuda_interop::wgpu_31::WgpuInterop;
use cuda_interop::{Access, BufferSpec, Function, GraphicsResource, LaunchConfig, Stream, kind};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

type Vertex = [f32; 2];
const VERTICES: usize = 1024;

/// One buffer as CUDA and as wgpu know it, the kernel that writes it, and the pipeline that draws it.
pub struct Renderer {
    vertices: GraphicsResource<kind::Buffer<Vertex>>,
    vertex_buffer: wgpu::Buffer,
    wave: Function,
    stream: Stream,
    pipeline: wgpu::RenderPipeline,
    pub queue: wgpu::Queue,
    pub device: wgpu::Device,
}

impl Renderer {
    /// Opens a device on `adapter`, to draw in textures of `format`.
    pub fn new(adapter: &wgpu::Adapter, format: wgpu::TextureFormat) -> Result<Self> {
        // Unlike wgpu's own `request_device`, this lets CUDA and wgpu wait for each other on the
        // GPU.
        let (device, queue) = WgpuInterop::request_device(adapter, &Default::default())?;
        // SAFETY: the queue is the device's, and `draw` uses the buffer only while it is not mapped.
        let interop = unsafe { WgpuInterop::new(&device, &queue)? };
        let (vertices, vertex_buffer) =
            interop.shared_buffer(BufferSpec::new(VERTICES), Access::WriteDiscard)?;
        let module = interop.cuda().load_ptx(include_str!("wave.ptx"))?;
        Ok(Self {
            vertices,
            vertex_buffer,
            wave: module.function("wave")?,
            stream: interop.cuda().new_stream()?,
            pipeline: new_pipeline(&device, format),
            queue,
            device,
        })
    }

    /// Draws the wave as it is at `time`, in `target`.
    pub fn draw(&mut self, target: &wgpu::Texture, time: f32) -> Result {
        let mut mapped = self.vertices.map(&self.stream)?;
        let config = LaunchConfig::for_len(VERTICES);
        let arguments = (mapped.view_mut()?, VERTICES as u32, time);
        // SAFETY: `wave` takes (float2*, unsigned, float), and writes `VERTICES` vertices.
        unsafe { self.wave.launch(&self.stream, config, arguments)? };
        // What is submitted from here on runs after the kernel. The host does not wait for it.
        mapped.unmap()?;

        let mut encoder = self.device.create_command_encoder(&Default::default());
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
        pass.set_vertex_buffer(0, self.vertex_buffer.slice(..));
        pass.draw(0..VERTICES as u32, 0..1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        Ok(())
    }
}

fn new_pipeline(device: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("wave.wgsl"));
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("wave"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<Vertex>() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x2],
            })],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
