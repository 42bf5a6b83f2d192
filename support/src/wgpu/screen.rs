//! A window that wgpu presents to.

use std::sync::Arc;

use wgpu::CurrentSurfaceTexture;
use winit::dpi::PhysicalSize;
use winit::window::Window;

use super::{Wgpu, wgpu};
use crate::Fallible;

/// A window's surface, which follows the window's size.
pub struct Screen {
    surface: wgpu::Surface<'static>,
    window: Arc<Window>,
    config: wgpu::SurfaceConfiguration,
    needs_configuring: bool,
}

impl Screen {
    pub fn open(window: Arc<Window>, gpu: &Wgpu) -> Fallible<Self> {
        let size = window.inner_size();
        let surface = gpu.instance.create_surface(window.clone())?;
        let mut config = surface
            .get_default_config(&gpu.adapter, size.width, size.height)
            .ok_or("the GPU cannot present to it")?;
        config.format = config.format.remove_srgb_suffix();
        config.present_mode = wgpu::PresentMode::AutoVsync;
        Ok(Self {
            surface,
            window,
            config,
            needs_configuring: true,
        })
    }

    /// The format of its pictures, which is never sRGB.
    pub fn format(&self) -> wgpu::TextureFormat {
        self.config.format
    }

    /// Has `draw` make a picture, and presents it. It returns `false` if the window cannot take one now.
    pub fn present(
        &mut self,
        gpu: &Wgpu,
        draw: impl FnOnce(&wgpu::Texture) -> Fallible,
    ) -> Fallible<bool> {
        // A minimised window has no size, and a surface must have one.
        let PhysicalSize { width, height } = self.window.inner_size();
        let size = (width.max(1), height.max(1));
        if self.needs_configuring || size != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size;
            self.surface.configure(&gpu.device, &self.config);
            self.needs_configuring = false;
        }
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(target) | CurrentSurfaceTexture::Suboptimal(target) => {
                draw(&target.texture)?;
                gpu.queue.present(target);
                return Ok(true);
            }
            CurrentSurfaceTexture::Outdated => self.needs_configuring = true,
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {}
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                return Err("the window's surface is lost".into());
            }
        }
        Ok(false)
    }
}
