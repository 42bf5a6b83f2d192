//! Gives each example's renderer an offscreen target in place of its window, and reads it back.

use support::context::{Api, HiddenContext};
use support::gl_util::{self, Framebuffer};
use support::picture::Picture;
use support::{Fallible, Size};

const SIZE: Size = Size::new(800, 600);

/// The renderer of `hello_gl`, in a hidden context.
pub struct HelloGl {
    renderer: crate::hello_gl::renderer::Renderer,
    target: Framebuffer,
    _context: HiddenContext,
}

impl HelloGl {
    pub fn new() -> Fallible<Self> {
        let context = HiddenContext::new(Api::Gl)?;
        let target = Framebuffer::new(SIZE, gl::RGBA8)?;
        let loader = |name: &_| context.proc_address(name);
        // SAFETY: the context stays current and is the last field. Reading the target leaves the
        // renderer's program and vertex array bound.
        let renderer = unsafe { crate::hello_gl::renderer::Renderer::new(loader)? };
        Ok(Self {
            renderer,
            target,
            _context: context,
        })
    }

    pub fn draw(&mut self, time: f32) -> Fallible<Picture> {
        self.renderer
            .draw([SIZE.width as i32, SIZE.height as i32], time)?;
        let picture = self.target.read();
        gl_util::check_error()?;
        Ok(picture)
    }
}

/// The renderer of `hello_vulkan`, which is offscreen already.
#[cfg(feature = "vulkan")]
pub struct HelloVulkan(crate::hello_vulkan::renderer::Renderer);

#[cfg(feature = "vulkan")]
impl HelloVulkan {
    pub fn new() -> Fallible<Self> {
        Ok(Self(crate::hello_vulkan::renderer::Renderer::new()?))
    }

    pub fn draw(&mut self, time: f32) -> Fallible<Picture> {
        let extent = crate::hello_vulkan::canvas::SIZE;
        self.0.draw(time)?;
        Ok(Picture::from_top_down(
            Size::new(extent.width, extent.height),
            bytemuck::cast_slice(&self.0.read_pixels()?),
        ))
    }
}

/// The renderer of `hello_wgpu`, with a texture in place of the window's surface.
#[cfg(feature = "wgpu-31")]
pub struct HelloWgpu {
    target: wgpu::Texture,
    renderer: crate::hello_wgpu::renderer::Renderer,
}

#[cfg(feature = "wgpu-31")]
impl HelloWgpu {
    pub fn new() -> Fallible<Self> {
        use support::wgpu::{PICTURE_FORMAT, nvidia_adapter, picture_target, vulkan_instance};

        let adapter = nvidia_adapter(&vulkan_instance())?;
        let renderer = crate::hello_wgpu::renderer::Renderer::new(&adapter, PICTURE_FORMAT)?;
        Ok(Self {
            target: picture_target(&renderer.device, SIZE),
            renderer,
        })
    }

    pub fn draw(&mut self, time: f32) -> Fallible<Picture> {
        let renderer = &mut self.renderer;
        renderer.draw(&self.target, time)?;
        let pixels = support::wgpu::read_texture(&renderer.device, &renderer.queue, &self.target)?;
        Ok(Picture::from_top_down(SIZE, &pixels))
    }
}
