//! Connects eframe's device to CUDA, and has a kernel paint the texture that egui draws.

use cuda_interop::wgpu_30::{WgpuInterop, WgpuOptions, wgpu};
use cuda_interop::{
    Access, Function, GraphicsResource, ImageSpec, LaunchConfig, Staging, Stream, kind,
};
use eframe::egui;
use eframe::egui_wgpu::{RenderState, WgpuSetup, WgpuSetupExisting};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Opens a device on CUDA's GPU, on which hand-overs need no wait on the host. If wgpu cannot reach
/// that GPU, the choice is left to eframe, and the viewer copies through the host.
pub fn open_device() -> Result<WgpuSetup> {
    let instance = wgpu::Instance::default();
    let Ok(adapter) = pollster::block_on(WgpuInterop::request_adapter(&instance, None)) else {
        return Ok(WgpuSetup::without_display_handle());
    };
    let (device, queue) = WgpuInterop::request_device(&adapter, &Default::default())?;
    Ok(WgpuSetup::Existing(WgpuSetupExisting {
        instance,
        adapter,
        device,
        queue,
    }))
}

/// One texture, as CUDA and as egui know it.
struct Canvas {
    image: GraphicsResource<kind::Image<[u8; 4]>>,
    id: egui::TextureId,
    size: [usize; 2],
}

pub struct Viewer {
    /// The kernel's parameter, which the slider sets.
    waves: f32,
    canvas: Option<Canvas>,
    ripples: Function,
    stream: Stream,
    pub interop: WgpuInterop,
    renderer: RenderState,
}

impl Viewer {
    pub fn new(context: &eframe::CreationContext<'_>) -> Result<Self> {
        let renderer = context
            .wgpu_render_state
            .clone()
            .ok_or("eframe is not on wgpu")?;
        let options = WgpuOptions::new().with_staging(Staging::Fallback);
        // SAFETY: the queue is the device's. egui submits after `ui` has returned, when the texture is
        // no longer mapped.
        let interop =
            unsafe { WgpuInterop::with_options(&renderer.device, &renderer.queue, options)? };
        let module = interop.cuda().load_ptx(include_str!("ripples.ptx"))?;
        Ok(Self {
            waves: 8.0,
            canvas: None,
            ripples: module.function("ripples")?,
            stream: interop.cuda().new_stream()?,
            interop,
            renderer,
        })
    }

    /// Paints a texture of `size` pixels, and gives egui's name for it.
    fn paint(&mut self, size: [usize; 2]) -> Result<egui::TextureId> {
        // A texture keeps its size, so a resize makes a new one.
        if let Some(old) = self.canvas.take_if(|canvas| canvas.size != size) {
            self.renderer.renderer.write().free_texture(&old.id);
        }
        let canvas = match &mut self.canvas {
            Some(canvas) => canvas,
            None => self.canvas.insert(self.new_canvas(size)?),
        };
        let mut mapped = canvas.image.map(&self.stream)?;
        let arguments = (
            mapped.surface()?,
            size[0] as u32,
            size[1] as u32,
            self.waves,
        );
        // SAFETY: `ripples` takes (cudaSurfaceObject_t, unsigned, unsigned, float), and the size is the
        // texture's.
        unsafe {
            self.ripples
                .launch(&self.stream, LaunchConfig::for_size(size), arguments)?
        };
        // egui's draw runs after the kernel. The host does not wait for either.
        mapped.unmap()?;
        Ok(canvas.id)
    }

    fn new_canvas(&self, size: [usize; 2]) -> Result<Canvas> {
        let (image, texture) = self
            .interop
            .shared_texture(ImageSpec::new(size), Access::WriteDiscard)?;
        let view = texture.create_view(&Default::default());
        let RenderState {
            device, renderer, ..
        } = &self.renderer;
        let id = renderer
            .write()
            .register_native_texture(device, &view, wgpu::FilterMode::Nearest);
        Ok(Canvas { image, id, size })
    }
}

impl eframe::App for Viewer {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        egui::Panel::left("controls")
            .resizable(true)
            .default_size(240.0)
            .show(ui, |ui| {
                ui.heading("Ripples");
                ui.add(egui::Slider::new(&mut self.waves, 1.0..=30.0).text("waves"));
                ui.label(format!("Transport: {:?}", self.interop.transport()));
                ui.take_available_space();
            });
        egui::CentralPanel::no_frame().show(ui, |ui| {
            let points = ui.available_size();
            let pixels = (points * ui.pixels_per_point())
                .round()
                .max(egui::Vec2::ONE);
            match self.paint([pixels.x as usize, pixels.y as usize]) {
                Ok(id) => ui.add(egui::Image::new((id, points)).alt_text("the kernel's image")),
                Err(error) => {
                    eprintln!("error: {error}");
                    ui.colored_label(egui::Color32::RED, error.to_string())
                }
            }
        });
    }
}
