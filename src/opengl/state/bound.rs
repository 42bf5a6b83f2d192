//! Binds a GL object for a moment, which is the only way to query or fill it before GL 4.5.

use crate::opengl::context::CurrentGl;
use crate::opengl::gl::{self, Gl};

/// An object that is bound to a target. Dropping this binds what was there before.
pub(crate) struct Bound<'a> {
    gl: CurrentGl<'a>,
    /// The `glBind*` function for this kind of object.
    bind: unsafe fn(&Gl, u32, u32),
    target: u32,
    previous: u32,
}

impl<'a> Bound<'a> {
    /// Binds `name` to `target`, after reading the old binding through the query `binding`.
    fn new(
        gl: CurrentGl<'a>,
        bind: unsafe fn(&Gl, u32, u32),
        target: u32,
        binding: u32,
        name: u32,
    ) -> Self {
        let previous = gl.integer(binding) as u32;
        // SAFETY: the context is current, and binding takes no pointer.
        unsafe { bind(&gl, target, name) };
        Self {
            gl,
            bind,
            target,
            previous,
        }
    }

    /// Binds a buffer to a pixel target, a copy target or the shader storage target.
    pub fn buffer(gl: CurrentGl<'a>, target: u32, name: u32) -> Self {
        let binding = match target {
            gl::PIXEL_PACK_BUFFER => gl::PIXEL_PACK_BUFFER_BINDING,
            gl::PIXEL_UNPACK_BUFFER => gl::PIXEL_UNPACK_BUFFER_BINDING,
            gl::SHADER_STORAGE_BUFFER => gl::SHADER_STORAGE_BUFFER_BINDING,
            // The binding of a copy target is queried with the target's own constant.
            _ => target,
        };
        Self::new(gl, Gl::BindBuffer, target, binding, name)
    }

    /// Binds a texture in the active unit. `binding` is the `GL_TEXTURE_BINDING_*` of `target`.
    pub fn texture(gl: CurrentGl<'a>, target: u32, binding: u32, name: u32) -> Self {
        Self::new(gl, Gl::BindTexture, target, binding, name)
    }

    pub fn renderbuffer(gl: CurrentGl<'a>, name: u32) -> Self {
        Self::new(
            gl,
            Gl::BindRenderbuffer,
            gl::RENDERBUFFER,
            gl::RENDERBUFFER_BINDING,
            name,
        )
    }

    pub fn read_framebuffer(gl: CurrentGl<'a>, name: u32) -> Self {
        Self::new(
            gl,
            Gl::BindFramebuffer,
            gl::READ_FRAMEBUFFER,
            gl::READ_FRAMEBUFFER_BINDING,
            name,
        )
    }

    pub fn draw_framebuffer(gl: CurrentGl<'a>, name: u32) -> Self {
        Self::new(
            gl,
            Gl::BindFramebuffer,
            gl::DRAW_FRAMEBUFFER,
            gl::DRAW_FRAMEBUFFER_BINDING,
            name,
        )
    }

    pub fn buffer_parameter(&self, name: u32) -> i64 {
        let mut value = 0;
        // SAFETY: the context is current, and each buffer parameter is one value.
        unsafe {
            self.gl
                .GetBufferParameteri64v(self.target, name, &mut value)
        };
        value
    }

    pub fn renderbuffer_parameter(&self, name: u32) -> usize {
        // SAFETY: the context is current, and each renderbuffer parameter is one value.
        query_unsigned(|value| unsafe {
            self.gl.GetRenderbufferParameteriv(self.target, name, value)
        })
    }

    /// Reads a parameter of the bound texture. `name` must be one that has a single value.
    pub fn texture_parameter(&self, name: u32) -> usize {
        // SAFETY: the context is current.
        query_unsigned(|value| unsafe { self.gl.GetTexParameteriv(self.target, name, value) })
    }

    /// Reads a parameter of one level of the bound texture. `face` is the texture's target, or one
    /// face if it is a cube map.
    pub fn level_parameter(&self, face: u32, level: usize, name: u32) -> usize {
        // SAFETY: the context is current, and each level parameter is one value.
        query_unsigned(|value| unsafe {
            self.gl
                .GetTexLevelParameteriv(face, level as i32, name, value)
        })
    }
}

impl Drop for Bound<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is current, and binding takes no pointer.
        unsafe { (self.bind)(&self.gl, self.target, self.previous) };
    }
}

/// The number of the texture unit in which textures are bound.
pub(crate) fn active_unit(gl: CurrentGl<'_>) -> u32 {
    gl.integer(gl::ACTIVE_TEXTURE) as u32 - gl::TEXTURE0
}

/// Runs a GL query that writes one integer, such as a size or a constant. A query that fails writes
/// nothing, and so gives 0.
pub(super) fn query_unsigned(query: impl FnOnce(*mut i32)) -> usize {
    let mut value = 0;
    query(&mut value);
    value.max(0) as usize
}
