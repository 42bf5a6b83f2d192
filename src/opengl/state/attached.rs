//! Attaches images to the framebuffer that is bound for reading, and asks what is attached there.

use super::bound::query_unsigned;
use crate::opengl::context::CurrentGl;
use crate::opengl::gl;

/// A 2D image that a framebuffer can hold: a renderbuffer, or one layer of a texture's level.
#[derive(Clone, Copy)]
pub(crate) struct AttachedImage {
    /// `GL_RENDERBUFFER`, a texture's target, or one face if the texture is a cube map.
    pub face: u32,
    pub name: u32,
    pub level: i32,
    pub layer: i32,
}

impl AttachedImage {
    /// Attaches it at `point`, and tells whether the framebuffer is complete then.
    pub fn attach(self, gl: CurrentGl<'_>, point: u32) -> bool {
        let Self {
            face,
            name,
            level,
            layer,
        } = self;
        let target = gl::READ_FRAMEBUFFER;
        // SAFETY: the context is current, and no call takes a pointer.
        unsafe {
            match face {
                gl::RENDERBUFFER => gl.FramebufferRenderbuffer(target, point, face, name),
                gl::TEXTURE_3D
                | gl::TEXTURE_1D_ARRAY
                | gl::TEXTURE_2D_ARRAY
                | gl::TEXTURE_CUBE_MAP_ARRAY => {
                    gl.FramebufferTextureLayer(target, point, name, level, layer);
                }
                gl::TEXTURE_1D => gl.FramebufferTexture(target, point, name, level),
                _ => gl.FramebufferTexture2D(target, point, face, name, level),
            }
            gl.CheckFramebufferStatus(target) == gl::FRAMEBUFFER_COMPLETE
        }
    }
}

/// Reads one of the `GL_FRAMEBUFFER_ATTACHMENT_*` parameters of what is attached at `point`.
pub(crate) fn attachment_parameter(gl: CurrentGl<'_>, point: u32, name: u32) -> u32 {
    // SAFETY: the context is current, and each attachment parameter is one value.
    query_unsigned(|value| unsafe {
        gl.GetFramebufferAttachmentParameteriv(gl::READ_FRAMEBUFFER, point, name, value)
    }) as u32
}
