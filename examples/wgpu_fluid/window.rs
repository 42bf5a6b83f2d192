//! Shows the fluid in a window.

use std::sync::Arc;

use wgpu::CurrentSurfaceTexture;
use winit::dpi::PhysicalSize;
use winit::window::Window;

use crate::Fluid;
use crate::painter::Painter;
use support::Fallible;

/// A window's surface, and the painter for its format.
pub struct Screen {
    surface: wgpu::Surface<'static>,
    window: Arc<Window>,
    config: wgpu::SurfaceConfiguration,
    needs_configuring: bool,
    painter: Painter,
}

impl Screen {
    pub fn open(window: Arc<Window>, Fluid { gpu, ring, .. }: &Fluid) -> Fallible<Self> {
        let size = window.inner_size();
        let surface = gpu.instance.create_surface(window.clone())?;
        let mut config = surface
            .get_default_config(&gpu.adapter, size.width, size.height)
            .ok_or("the GPU cannot present to it")?;
        config.format = config.format.remove_srgb_suffix();
        config.present_mode = wgpu::PresentMode::AutoVsync;
        let painter = Painter::new(gpu, ring, config.format)?;
        Ok(Self {
            surface,
            window,
            config,
            needs_configuring: true,
            painter,
        })
    }

    /// Steps the fluid, and presents its picture if the window can take one.
    pub fn show_next(
        &mut self,
        Fluid {
            gpu,
            ring,
            simulation,
        }: &mut Fluid,
    ) -> Fallible {
        // A minimised window has no size, and a surface must have one.
        let PhysicalSize { width, height } = self.window.inner_size();
        let size = (width.max(1), height.max(1));
        if self.needs_configuring || size != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size;
            self.surface.configure(&gpu.device, &self.config);
            self.needs_configuring = false;
        }
        simulation.step()?;
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(target) | CurrentSurfaceTexture::Suboptimal(target) => {
                self.painter.draw(gpu, ring, &target.texture)?;
                gpu.queue.present(target);
                return Ok(());
            }
            CurrentSurfaceTexture::Outdated => self.needs_configuring = true,
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {}
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                return Err("the window's surface is lost".into());
            }
        }
        // A frame that is not shown must still be taken, or the ring would fill up.
        ring.newest()?;
        Ok(())
    }
}
