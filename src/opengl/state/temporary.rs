//! GL objects that the crate makes for the length of one operation.

use crate::opengl::context::CurrentGl;
use crate::opengl::gl::Gl;

/// A GL object of the crate's own, which is deleted on drop.
pub(crate) struct Temporary<'a> {
    gl: CurrentGl<'a>,
    delete: unsafe fn(&Gl, i32, *const u32),
    pub name: u32,
}

impl<'a> Temporary<'a> {
    pub fn buffer(gl: CurrentGl<'a>) -> Self {
        Self::new(gl, Gl::GenBuffers, Gl::DeleteBuffers)
    }

    pub fn texture(gl: CurrentGl<'a>) -> Self {
        Self::new(gl, Gl::GenTextures, Gl::DeleteTextures)
    }

    pub fn framebuffer(gl: CurrentGl<'a>) -> Self {
        Self::new(gl, Gl::GenFramebuffers, Gl::DeleteFramebuffers)
    }

    pub fn sampler(gl: CurrentGl<'a>) -> Self {
        Self::new(gl, Gl::GenSamplers, Gl::DeleteSamplers)
    }

    /// Makes an object with `generate`, a `glGen*` function. `delete` is its `glDelete*`.
    fn new(
        gl: CurrentGl<'a>,
        generate: unsafe fn(&Gl, i32, *mut u32),
        delete: unsafe fn(&Gl, i32, *const u32),
    ) -> Self {
        let mut name = 0;
        // SAFETY: the context is current, and there is room for one name.
        unsafe { generate(&gl, 1, &mut name) };
        Self { gl, delete, name }
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is current, and the pointer is to one name.
        unsafe { (self.delete)(&self.gl, 1, &self.name) };
    }
}
