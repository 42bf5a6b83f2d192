//! Overrides the settings that would change a texel on its way into a shader of the crate's own.

use super::bound::{Bound, active_unit};
use super::temporary::Temporary;
use crate::opengl::context::CurrentGl;
use crate::opengl::gl;

/// Makes the bound texture give the texels of one level as they are stored, until it is dropped.
pub(crate) struct PlainSampling<'a> {
    gl: CurrentGl<'a>,
    target: u32,
    /// The application's parameters that were overridden.
    saved: Vec<(u32, i32)>,
    previous_sampler: u32,
    _sampler: Temporary<'a>,
}

impl<'a> PlainSampling<'a> {
    /// Sets up `texture`, which is bound to `target`.
    pub fn new(gl: CurrentGl<'a>, texture: &Bound<'_>, target: u32, level: i32) -> Self {
        let mut saved = Vec::new();
        for (name, plain) in [
            (gl::TEXTURE_BASE_LEVEL, level),
            (gl::TEXTURE_SWIZZLE_R, gl::RED as i32),
            (gl::TEXTURE_SWIZZLE_G, gl::GREEN as i32),
            (gl::TEXTURE_SWIZZLE_B, gl::BLUE as i32),
            (gl::TEXTURE_SWIZZLE_A, gl::ALPHA as i32),
        ] {
            let value = texture.texture_parameter(name) as i32;
            if value != plain {
                saved.push((name, value));
                // SAFETY: the context is current.
                unsafe { gl.TexParameteri(target, name, plain) };
            }
        }
        // Without filtering, the base level alone makes a texture of any format complete.
        let sampler = Temporary::sampler(gl);
        let previous_sampler = gl.integer(gl::SAMPLER_BINDING) as u32;
        // SAFETY: the context is current, and no call takes a pointer.
        unsafe {
            gl.SamplerParameteri(sampler.name, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
            gl.SamplerParameteri(sampler.name, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
            gl.BindSampler(active_unit(gl), sampler.name);
        }
        Self {
            gl,
            target,
            saved,
            previous_sampler,
            _sampler: sampler,
        }
    }
}

impl Drop for PlainSampling<'_> {
    fn drop(&mut self) {
        let gl = self.gl;
        // SAFETY: the context is current, and the texture is still bound.
        unsafe {
            gl.BindSampler(active_unit(gl), self.previous_sampler);
            for &(name, value) in &self.saved {
                gl.TexParameteri(self.target, name, value);
            }
        }
    }
}
