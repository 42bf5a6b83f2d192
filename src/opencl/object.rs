//! The GL object behind a resource, and how OpenCL is given it.

use super::call::{call, create, query};
use super::connection::{Connection, ImageClaim};
use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use crate::graphics::kind::Requirements;
use crate::graphics::{Claim, GraphicsObject};
use crate::opengl::buffer::GlBuffer;
use crate::opengl::context::CurrentGl;
use crate::opengl::format::format_name;
use crate::opengl::storage::ImageName;
use crate::opengl::{GlTarget, gl};
use cl3::gl::{
    CL_GL_MIPMAP_LEVEL, CL_GL_OBJECT_BUFFER, CL_GL_OBJECT_RENDERBUFFER, CL_GL_TEXTURE_TARGET,
};
use opencl3::memory::*;
use std::fmt;
use std::sync::Arc;

/// One face of a cube map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CubeFace {
    /// `GL_TEXTURE_CUBE_MAP_POSITIVE_X`.
    PositiveX,
    /// `GL_TEXTURE_CUBE_MAP_NEGATIVE_X`.
    NegativeX,
    /// `GL_TEXTURE_CUBE_MAP_POSITIVE_Y`.
    PositiveY,
    /// `GL_TEXTURE_CUBE_MAP_NEGATIVE_Y`.
    NegativeY,
    /// `GL_TEXTURE_CUBE_MAP_POSITIVE_Z`.
    PositiveZ,
    /// `GL_TEXTURE_CUBE_MAP_NEGATIVE_Z`.
    NegativeZ,
}

impl CubeFace {
    /// All six, in GL's order.
    pub const ALL: [Self; 6] = [
        Self::PositiveX,
        Self::NegativeX,
        Self::PositiveY,
        Self::NegativeY,
        Self::PositiveZ,
        Self::NegativeZ,
    ];

    /// GL's constant.
    pub const fn as_raw(self) -> u32 {
        gl::TEXTURE_CUBE_MAP_POSITIVE_X + self as u32
    }
}

/// The GL object of a resource, as OpenCL reports it.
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
    pub(super) fn of(memory: cl_mem) -> Result<Self> {
        let (mut kind, mut name) = (0, 0);
        call!(clGetGLObjectInfo(memory, &mut kind, &mut name))?;
        match kind {
            CL_GL_OBJECT_BUFFER => return Ok(Self::Buffer { name }),
            CL_GL_OBJECT_RENDERBUFFER => return Ok(Self::Renderbuffer { name }),
            _ => {}
        }
        let raw = query!(clGetGLTextureInfo(memory, CL_GL_TEXTURE_TARGET) as u32)?;
        let level = query!(clGetGLTextureInfo(memory, CL_GL_MIPMAP_LEVEL) as u32)? as usize;
        let face = CubeFace::ALL.into_iter().find(|face| face.as_raw() == raw);
        let others = [
            GlTarget::Texture2D,
            GlTarget::Rectangle,
            GlTarget::Texture3D,
            GlTarget::Texture2DArray,
        ];
        let target = face
            .map(|_| GlTarget::CubeMap)
            .or(others.into_iter().find(|target| target.as_raw() == raw));
        let target = target.ok_or_else(|| Error::Graphics {
            call: "clGetGLTextureInfo",
            reason: format!("it reports the unknown target {raw:#06x}"),
        })?;
        Ok(Self::Texture {
            name,
            target,
            face,
            level,
        })
    }
}

/// An object's storage, as GL knows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct GlStorage {
    /// For a buffer, its bytes and then ones.
    pub extent: [usize; 3],
    /// An image's internal format.
    pub format: u32,
    /// A texture's base level and number of levels. A change of those may move every level.
    levels: [usize; 2],
}

pub(super) enum SharedGlObject {
    Buffer(GlBuffer, Requirements),
    Image(ImageLevel),
}

/// A renderbuffer, or one level of a texture or of a cube face.
pub(super) struct ImageLevel {
    image: ImageName,
    face: Option<CubeFace>,
    level: usize,
    texel: TexelFormat,
    _claims: (Claim, Arc<ImageClaim>),
}

impl fmt::Display for SharedGlObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(buffer, _) => buffer.fmt(f),
            Self::Image(part) => part.image.fmt(f),
        }
    }
}

impl SharedGlObject {
    pub fn shape(&self, gl: CurrentGl<'_>, connection: &Connection) -> Result<GlStorage> {
        match self {
            Self::Buffer(buffer, requirements) => {
                let shape = buffer.shape()?;
                (requirements.check_shape)(&shape)?;
                Ok(GlStorage {
                    extent: [shape.bytes(), 1, 1],
                    ..GlStorage::default()
                })
            }
            Self::Image(part) => part.shape(gl, connection),
        }
    }

    /// Makes a memory object that OpenCL sees as GL does. The caller releases it.
    pub fn share(
        &self,
        connection: &Connection,
        flags: cl_mem_flags,
        shape: GlStorage,
    ) -> Result<cl_mem> {
        let memory = match self {
            Self::Buffer(buffer, _) => create!(clCreateFromGLBuffer(
                connection.context.get(),
                flags,
                buffer.name
            ))?,
            Self::Image(part) => part.share(connection, flags)?,
        };
        match self.check_against_gl(memory, shape) {
            Ok(()) => Ok(memory),
            Err(error) => call!(clReleaseMemObject(memory)).and(Err(error)),
        }
    }

    fn check_against_gl(&self, memory: cl_mem, shape: GlStorage) -> Result<()> {
        let seen = match self {
            Self::Buffer(..) => [
                query!(clGetMemObjectInfo(memory, CL_MEM_SIZE) as usize)?,
                1,
                1,
            ],
            Self::Image(part) => {
                part.check_texel(memory, shape)?;
                part.extent_in_opencl(memory)?
            }
        };
        if seen != shape.extent {
            return Err(Error::unsupported(format!(
                "OpenCL sees {self} with the size {seen:?}, but GL with {:?}. Register a new GL \
                 object in its place",
                shape.extent
            )));
        }
        Ok(())
    }
}

impl ImageLevel {
    pub fn claim(
        connection: &Connection,
        image: ImageName,
        face: Option<CubeFace>,
        level: usize,
        texel: TexelFormat,
    ) -> Result<Self> {
        let whole = connection.claim_image(image)?;
        let part = whole.parts.claim(
            face.map_or(0, CubeFace::as_raw),
            level,
            format_args!("level {level} of {image}"),
        )?;
        Ok(Self {
            image,
            face,
            level,
            texel,
            _claims: (part, whole),
        })
    }

    fn shape(&self, gl: CurrentGl<'_>, connection: &Connection) -> Result<GlStorage> {
        let Self { image, level, .. } = *self;
        let storage = image.storage(gl, &connection.gl)?;
        let levels = storage.base_level..=storage.base_level + storage.levels - 1;
        if !levels.contains(&level) {
            return Err(Error::invalid(format!(
                "{image} has no level {level}: its levels are {levels:?}. Name one of those, or \
                 give it more"
            )));
        }
        if storage.is_mipmapped_array && connection.corrupts_mipmapped_arrays {
            return Err(Error::unsupported(format!(
                "{image} is an array with mip levels, whose layers NVIDIA's OpenCL reads and \
                 writes at wrong places. Use an array of one level, and copy it with \
                 `glCopyImageSubData`"
            )));
        }
        let [width, height, depth] = storage.level_size(level - storage.base_level);
        let extent = [width, height, if self.face.is_some() { 1 } else { depth }];
        Ok(GlStorage {
            extent,
            format: storage.format,
            levels: [storage.base_level, storage.levels],
        })
    }

    fn share(&self, connection: &Connection, flags: cl_mem_flags) -> Result<cl_mem> {
        let (context, name, level) = (connection.context.get(), self.image.name, self.level as i32);
        let target = self
            .face
            .map_or(self.image.target.as_raw(), CubeFace::as_raw);
        match self.image.target {
            GlTarget::Renderbuffer => create!(clCreateFromGLRenderbuffer(context, flags, name)),
            _ if !connection.platform.is_1_1 => {
                create!(clCreateFromGLTexture(context, flags, target, level, name))
            }
            GlTarget::Texture2DArray => Err(Error::unsupported(format!(
                "{} is an array, which OpenCL 1.1 lacks. Use a 3D texture, or a driver for OpenCL \
                 1.2",
                self.image
            ))),
            GlTarget::Texture3D => {
                create!(clCreateFromGLTexture3D(context, flags, target, level, name))
            }
            _ => create!(clCreateFromGLTexture2D(context, flags, target, level, name)),
        }
    }

    fn extent_in_opencl(&self, memory: cl_mem) -> Result<[usize; 3]> {
        let length = |name| query!(clGetImageInfo(memory, name) as usize);
        let depth = match self.image.target {
            GlTarget::Texture3D => length(CL_IMAGE_DEPTH)?,
            GlTarget::Texture2DArray => length(CL_IMAGE_ARRAY_SIZE)?,
            _ => 1,
        };
        Ok([length(CL_IMAGE_WIDTH)?, length(CL_IMAGE_HEIGHT)?, depth])
    }

    /// Which formats can be shared, and as what, is up to each driver. So the driver is asked, and
    /// not a table.
    fn check_texel(&self, memory: cl_mem, shape: GlStorage) -> Result<()> {
        let [_order, data_type] = query!(clGetImageInfo(memory, CL_IMAGE_FORMAT) as [u32; 2])?;
        let actual = texel_format(
            data_type,
            query!(clGetImageInfo(memory, CL_IMAGE_ELEMENT_SIZE) as usize)?,
        );
        if actual == self.texel {
            return Ok(());
        }
        let (object, format) = (self.image.to_string(), format_name(shape.format));
        Err(Error::TexelMismatch {
            object,
            format,
            actual,
            asked: self.texel,
            padded: false,
        })
    }
}

/// A packed texel counts as unsigned integers of its size.
fn texel_format(data_type: u32, bytes: usize) -> TexelFormat {
    let channel = match data_type {
        CL_UNORM_INT8 | CL_UNSIGNED_INT8 => ChannelType::U8,
        CL_SNORM_INT8 | CL_SIGNED_INT8 => ChannelType::I8,
        CL_UNORM_INT16 | CL_UNSIGNED_INT16 | CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 => {
            ChannelType::U16
        }
        CL_SNORM_INT16 | CL_SIGNED_INT16 => ChannelType::I16,
        CL_SIGNED_INT32 => ChannelType::I32,
        CL_HALF_FLOAT => ChannelType::F16,
        CL_FLOAT => ChannelType::F32,
        _ => ChannelType::U32,
    };
    TexelFormat::new(channel, bytes / channel.size())
}
