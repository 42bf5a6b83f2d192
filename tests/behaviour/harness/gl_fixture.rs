//! A hidden GL context that is connected to CUDA, and the GL side of the tests.
//!
//! The functions here need a GL context to be current, and leave it with other bindings.

use cuda_interop::{Access, GlInterop, GlOptions, GraphicsResource, Result, Staging, Stream, kind};
use std::cell::Cell;
use support::Fallible;
use support::context::{Api, HiddenContext};
use support::gl_util::{buffer_for, buffer_with, check_error, gl_string, read_buffer};

pub type Words = GraphicsResource<kind::Buffer<u32>>;

thread_local!(static DEFAULT_STAGING: Cell<Staging> = const { Cell::new(Staging::Never) });

/// Runs `body` with the staged transport in each fixture that does not choose for itself.
pub fn staging_by_default<R>(body: impl FnOnce() -> R) -> R {
    DEFAULT_STAGING.set(Staging::Always);
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
    DEFAULT_STAGING.set(Staging::Never);
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The GL context is declared last, so that it is still current while the rest drops.
pub struct GlFixture {
    pub stream: Stream,
    pub interop: GlInterop,
    pub context: HiddenContext,
}

impl GlFixture {
    pub fn new() -> Fallible<Self> {
        Self::on(HiddenContext::new(Api::Gl)?)
    }

    pub fn on(context: HiddenContext) -> Fallible<Self> {
        Ok(Self::with_staging(context, DEFAULT_STAGING.get())?)
    }

    pub fn staged(api: Api) -> Fallible<Self> {
        Ok(Self::with_staging(
            HiddenContext::new(api)?,
            Staging::Always,
        )?)
    }

    pub fn with_staging(context: HiddenContext, staging: Staging) -> Result<Self> {
        let interop = context.interop_with(GlOptions::new().with_staging(staging))?;
        Ok(Self {
            stream: interop.cuda().new_stream()?,
            interop,
            context,
        })
    }

    /// A new GL buffer's name, and its resource.
    pub fn buffer(&self, data: &[u32], access: Access) -> Result<(u32, Words)> {
        let name = buffer_with(data);
        Ok((name, self.interop.register_buffer(name, access)?))
    }

    /// What CUDA sees in a buffer.
    pub fn read(&self, resource: &mut Words) -> Result<Vec<u32>> {
        let mapped = resource.map(&self.stream)?;
        let words = mapped.view().to_vec(&self.stream)?;
        mapped.unmap().map(|()| words)
    }

    pub fn write(&self, resource: &mut Words, data: &[u32]) -> Result<()> {
        let mut mapped = resource.map(&self.stream)?;
        mapped.view_mut()?.copy_from(&self.stream, data)?;
        mapped.unmap()
    }
}

/// Gives a buffer new storage.
pub fn gl_reallocate(name: u32, data: &[u32]) {
    // SAFETY: the size is the slice's.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::BufferData(
            gl::ARRAY_BUFFER,
            size_of_val(data) as isize,
            data.as_ptr().cast(),
            gl::DYNAMIC_DRAW,
        );
    }
}

/// A new buffer with immutable storage, left bound to `GL_ARRAY_BUFFER`. It needs OpenGL 4.4.
pub fn gl_immutable_buffer(data: &[u32], flags: u32) -> u32 {
    let mut name = 0;
    // SAFETY: there is room for the one name, and the size is the slice's.
    unsafe {
        gl::GenBuffers(1, &mut name);
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::BufferStorage(
            gl::ARRAY_BUFFER,
            size_of_val(data) as isize,
            data.as_ptr().cast(),
            flags,
        );
    }
    name
}

pub fn gl_overwrite(name: u32, data: &[u32]) {
    // SAFETY: the size is the slice's.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::BufferSubData(
            gl::ARRAY_BUFFER,
            0,
            size_of_val(data) as isize,
            data.as_ptr().cast(),
        );
    }
}

pub fn gl_delete(name: u32) {
    // SAFETY: the pointer is to one name.
    unsafe { gl::DeleteBuffers(1, &name) };
}

/// Draws `count` points from a buffer of `u32`, and returns what the vertex shader read.
pub fn gl_draw(name: u32, count: usize) -> Fallible<Vec<u32>> {
    let version = if gl_string(gl::VERSION).contains("OpenGL ES") {
        "300 es"
    } else {
        "330 core"
    };
    let vertex = "layout(location = 0) in uint word; flat out uint seen;
                  void main() { seen = word; gl_Position = vec4(0.0, 0.0, 0.0, 1.0); }";
    let [vertex, fragment] =
        [vertex, "void main() {}"].map(|source| format!("#version {version}\n{source}"));
    let (program, seen) = (
        support::gl_util::program(&vertex, &fragment)?,
        buffer_for::<u32>(count),
    );
    // A draw needs a complete framebuffer, and a hidden context has none.
    let _target = support::gl_util::Framebuffer::new(support::Size::new(1, 1), gl::RGBA8)?;
    let mut vertex_array = 0;
    // SAFETY: each pointer is to the one item that its call takes, and the attribute is read from a
    // bound buffer.
    unsafe {
        gl::TransformFeedbackVaryings(program, 1, &c"seen".as_ptr(), gl::INTERLEAVED_ATTRIBS);
        gl::LinkProgram(program);
        gl::UseProgram(program);
        gl::GenVertexArrays(1, &mut vertex_array);
        gl::BindVertexArray(vertex_array);
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::VertexAttribIPointer(0, 1, gl::UNSIGNED_INT, 0, std::ptr::null());
        gl::EnableVertexAttribArray(0);
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, seen);
        gl::BeginTransformFeedback(gl::POINTS);
        gl::DrawArrays(gl::POINTS, 0, count as i32);
        gl::EndTransformFeedback();
        gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, 0);
    }
    check_error()?;
    Ok(read_buffer(seen))
}
