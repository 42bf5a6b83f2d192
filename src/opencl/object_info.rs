//! What OpenCL reports of the GL object behind a memory object.

use super::call::{call, query};
use super::cube_face::CubeFace;
use crate::error::{Error, ErrorKind, Result};
use crate::opengl::GlTarget;
use cl3::gl::{
    CL_GL_MIPMAP_LEVEL, CL_GL_OBJECT_BUFFER, CL_GL_OBJECT_RENDERBUFFER, CL_GL_TEXTURE_TARGET,
};
use opencl3::types::cl_mem;

/// The GL object of a resource, as OpenCL reports it.
/// [`ClResource::gl_object`](super::ClResource::gl_object) returns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "cl_gl_object_type")]
pub enum GlObjectInfo {
    /// A buffer.
    #[non_exhaustive]
    Buffer {
        /// Its name.
        name: u32,
    },
    /// A renderbuffer.
    #[non_exhaustive]
    Renderbuffer {
        /// Its name.
        name: u32,
    },
    /// One level of a texture.
    #[non_exhaustive]
    Texture {
        /// The texture's name.
        name: u32,
        /// Its target.
        target: GlTarget,
        /// The face, if it is a cube map.
        face: Option<CubeFace>,
        /// GL's number for the mip level.
        level: usize,
    },
}

impl GlObjectInfo {
    /// Asks OpenCL which GL object `memory` was made of.
    pub(super) fn of(memory: cl_mem) -> Result<Self> {
        let mut kind = 0;
        let mut name = 0;
        call!(clGetGLObjectInfo(memory, &mut kind, &mut name))?;
        match kind {
            CL_GL_OBJECT_BUFFER => return Ok(Self::Buffer { name }),
            CL_GL_OBJECT_RENDERBUFFER => return Ok(Self::Renderbuffer { name }),
            _ => {}
        }
        let raw = query!(clGetGLTextureInfo(memory, CL_GL_TEXTURE_TARGET) as u32)?;
        let level = query!(clGetGLTextureInfo(memory, CL_GL_MIPMAP_LEVEL) as u32)? as usize;
        // For a cube map, OpenCL reports the face in place of the target.
        let face = CubeFace::ALL.into_iter().find(|face| face.as_raw() == raw);
        let others = [
            GlTarget::Texture2D,
            GlTarget::Rectangle,
            GlTarget::Texture3D,
            GlTarget::Texture2DArray,
        ];
        let target = match face {
            Some(_) => Some(GlTarget::CubeMap),
            None => others.into_iter().find(|target| target.as_raw() == raw),
        };
        let target = target.ok_or_else(|| {
            Error::graphics(
                "clGetGLTextureInfo",
                ErrorKind::Unsupported,
                format!("it reports the unknown target {raw:#06x}"),
            )
        })?;
        Ok(Self::Texture {
            name,
            target,
            face,
            level,
        })
    }
}
