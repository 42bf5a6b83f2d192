//! Connects a GL context to CUDA, and draws a landscape. In each frame, one kernel paints the sky
//! in a texture, and another shapes the hills in a vertex buffer.

use cuda_interop::{
    Access, Function, GlInterop, GlOptions, GlTarget, GraphicsResource, ImageUse, LaunchConfig,
    Staging, Stream, kind, map_all,
};
use glow::{HasContext, PixelPackData, PixelUnpackData};
use glutin::display::{Display, GlDisplay};
use winit::dpi::PhysicalSize;

use crate::Result;

type Vertex = cuda_interop::kernel::Float4;

/// Each range of hills is one triangle strip.
const RANGES: i32 = 6;
const STRIP_LEN: i32 = 2048;

const VERTEX_SHADER: &str = "#version 330 core
    layout(location = 0) in vec4 vertex;
    out float nearness, mist;
    void main() {
        gl_Position = vec4(vertex.xy, 0, 1);
        nearness = vertex.z;
        mist = vertex.w;
    }";
const FRAGMENT_SHADER: &str = "#version 330 core
    in float nearness, mist;
    out vec4 colour;
    void main() {
        vec3 rock = mix(vec3(0.72, 0.33, 0.42), vec3(0.04, 0.03, 0.13), nearness);
        float haze = 0.4 * (1.1 - nearness) * clamp(mist, 0.0, 1.0);
        colour = vec4(mix(rock, vec3(1.0, 0.6, 0.48), haze), 1);
    }";

/// The GL objects, and the kernels that fill them. Dropping it unregisters the objects, which then
/// go with their context.
pub struct Renderer {
    sky: GraphicsResource<kind::Image<[u8; 4]>>,
    hills: GraphicsResource<kind::Buffer<Vertex>>,
    paint_sky: Function,
    shape_hills: Function,
    stream: Stream,
    gl: glow::Context,
    texture: glow::Texture,
    /// The source of the blit to the window, with `texture` attached.
    framebuffer: glow::Framebuffer,
}

impl Renderer {
    /// # Safety
    /// A GL context of `display` is current on this thread for as long as the renderer lives.
    pub unsafe fn new(display: &Display, size: PhysicalSize<u32>) -> Result<Self> {
        // SAFETY: the caller keeps the display's context current.
        let gl = unsafe {
            glow::Context::from_loader_function_cstr(|name| display.get_proc_address(name))
        };
        // SAFETY: the context is current, and no call takes a pointer.
        let (texture, framebuffer) = unsafe {
            let texture = gl.create_texture()?;
            let framebuffer = gl.create_framebuffer()?;
            allocate_texture(&gl, texture, size);
            gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(framebuffer));
            gl.framebuffer_texture(
                glow::READ_FRAMEBUFFER,
                glow::COLOR_ATTACHMENT0,
                Some(texture),
                0,
            );
            (texture, framebuffer)
        };
        // There is one vertex array and one program, so they stay bound.
        // SAFETY: the context is current, and no call takes a pointer.
        let buffer = unsafe {
            let buffer = gl.create_buffer()?;
            gl.bind_vertex_array(Some(gl.create_vertex_array()?));
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
            gl.buffer_data_size(
                glow::ARRAY_BUFFER,
                RANGES * STRIP_LEN * size_of::<Vertex>() as i32,
                glow::STREAM_DRAW,
            );
            gl.vertex_attrib_pointer_f32(0, 4, glow::FLOAT, false, 0, 0);
            gl.enable_vertex_attrib_array(0);
            gl.use_program(Some(link_program(&gl)?));
            buffer
        };

        // Where CUDA cannot share with this GL, as on a laptop's integrated GPU, it copies through
        // host memory.
        let options = GlOptions::new().with_staging(Staging::Fallback);
        // SAFETY: the loader is the current context's, and `draw` makes no GL call while anything
        // is mapped.
        let interop =
            unsafe { GlInterop::with_options(|name| display.get_proc_address(name), options)? };
        let module = interop.cuda().load_ptx(include_str!("landscape.ptx"))?;
        // The resources and the functions keep the connection and the module alive.
        Ok(Self {
            sky: interop.register_image(
                GlTarget::Texture2D,
                texture.0,
                Access::WriteDiscard,
                ImageUse::SURFACE,
            )?,
            hills: interop.register_buffer(buffer.0, Access::WriteDiscard)?,
            paint_sky: module.function("sky")?,
            shape_hills: module.function("hills")?,
            stream: interop.cuda().new_stream()?,
            gl,
            texture,
            framebuffer,
        })
    }

    /// The size of the last frame.
    pub fn size(&self) -> PhysicalSize<u32> {
        let [width, height, _] = self.sky.info().extent();
        PhysicalSize::new(width as u32, height as u32)
    }

    pub fn resize(&mut self, size: PhysicalSize<u32>) -> Result {
        // NVIDIA's GL refuses new storage for a registered texture. The next map registers it
        // again.
        self.sky.detach()?;
        // SAFETY: the context is current, as `new` requires.
        unsafe { allocate_texture(&self.gl, self.texture, size) };
        Ok(())
    }

    pub fn draw(&mut self, time: f32) -> Result {
        // One hand-over costs about the same for both as for one.
        let mut batch = map_all(&self.stream, (&mut self.sky, &mut self.hills))?;
        let (mut sky, mut hills) = batch.members();
        let [width, height, _] = sky.info().extent();
        let len = hills.len();

        let arguments = (sky.surface()?, width as u32, height as u32, time);
        // SAFETY: `sky` takes (cudaSurfaceObject_t, unsigned, unsigned, float), and stays within
        // that size.
        unsafe {
            self.paint_sky.launch(
                &self.stream,
                LaunchConfig::for_size([width, height]),
                arguments,
            )?
        };
        let arguments = (
            hills.view_mut()?,
            len as u32,
            STRIP_LEN as u32,
            width as f32 / height as f32,
            time,
        );
        // SAFETY: `hills` takes (float4*, unsigned, unsigned, float, float), and writes `len`
        // vertices.
        unsafe {
            self.shape_hills
                .launch(&self.stream, LaunchConfig::for_len(len), arguments)?
        };
        // The host does not wait for the kernels; GL's commands do.
        batch.unmap()?;

        let gl = &self.gl;
        let [width, height] = [width as i32, height as i32];
        // SAFETY: the context is current, and the strips lie within the buffer.
        unsafe {
            gl.viewport(0, 0, width, height);
            gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(self.framebuffer));
            gl.blit_framebuffer(
                0,
                0,
                width,
                height,
                0,
                0,
                width,
                height,
                glow::COLOR_BUFFER_BIT,
                glow::NEAREST,
            );
            for range in 0..RANGES {
                gl.draw_arrays(glow::TRIANGLE_STRIP, range * STRIP_LEN, STRIP_LEN);
            }
        }
        Ok(())
    }

    /// The frame that was just drawn, bottom row first. Call it before the buffers are swapped.
    pub fn read_pixels(&self) -> Vec<[u8; 4]> {
        let PhysicalSize { width, height } = self.size();
        let mut pixels = vec![[0; 4]; width as usize * height as usize];
        let target = PixelPackData::Slice(Some(pixels.as_flattened_mut()));
        // SAFETY: the context is current, and `pixels` has room for the region.
        unsafe {
            self.gl.bind_framebuffer(glow::READ_FRAMEBUFFER, None);
            self.gl.read_pixels(
                0,
                0,
                width as i32,
                height as i32,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                target,
            );
        }
        pixels
    }
}

/// Gives `texture` new RGBA8 storage, of undefined content.
///
/// # Safety
/// The context of `gl` is current.
unsafe fn allocate_texture(gl: &glow::Context, texture: glow::Texture, size: PhysicalSize<u32>) {
    let no_pixels = PixelUnpackData::Slice(None);
    // SAFETY: the caller keeps the context current, and no memory is read.
    unsafe {
        gl.bind_texture(glow::TEXTURE_2D, Some(texture));
        gl.tex_image_2d(
            glow::TEXTURE_2D,
            0,
            glow::RGBA8 as i32,
            size.width as i32,
            size.height as i32,
            0,
            glow::RGBA,
            glow::UNSIGNED_BYTE,
            no_pixels,
        );
    }
}

/// Builds the program that draws the hills.
///
/// # Safety
/// The context of `gl` is current.
unsafe fn link_program(gl: &glow::Context) -> Result<glow::Program> {
    // SAFETY: the caller keeps the context current.
    unsafe {
        let program = gl.create_program()?;
        for (stage, source) in [
            (glow::VERTEX_SHADER, VERTEX_SHADER),
            (glow::FRAGMENT_SHADER, FRAGMENT_SHADER),
        ] {
            let shader = gl.create_shader(stage)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            if !gl.get_shader_compile_status(shader) {
                return Err(gl.get_shader_info_log(shader).into());
            }
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        if gl.get_program_link_status(program) {
            Ok(program)
        } else {
            Err(gl.get_program_info_log(program).into())
        }
    }
}
