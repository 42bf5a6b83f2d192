//! The GL object behind a resource, and how an OpenCL memory object is made of it.

use super::call::{call, create, query};
use super::connection::{Connection, ImageClaim};
use super::cube_face::CubeFace;
use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use crate::graphics::kind::Requirements;
use crate::graphics::{Claim, ObjectShape};
use crate::opengl::GlTarget;
use crate::opengl::buffer::GlBuffer;
use crate::opengl::context::CurrentGl;
use crate::opengl::format::format_name;
use crate::opengl::storage::{ImageName, ImageStorage};
use opencl3::memory::*;
use std::fmt;
use std::sync::Arc;

/// What GL says of the storage of a buffer, or of one level of an image. When any of it changes,
/// the memory object has to be made again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct GlStorage {
    /// An image's width, height, and depth or number of layers. For a buffer it is `[bytes, 1, 1]`.
    pub extent: [usize; 3],
    /// An image's internal format.
    pub format: u32,
    /// A texture's base level. A change of this or of `levels` may move every level in memory.
    base_level: usize,
    /// A texture's number of levels.
    levels: usize,
}

/// What one memory object can be made of. While this lives, no second resource can be made of the
/// same thing.
pub(super) enum SharedGlObject {
    /// A buffer, with what its element type asks of its size.
    Buffer(GlBuffer, Requirements),
    Image(ImageLevel),
}

/// A renderbuffer, or one level of a texture or of a cube face.
pub(super) struct ImageLevel {
    image: ImageName,
    face: Option<CubeFace>,
    /// GL's number for the level.
    level: usize,
    /// The texel type that the application named. OpenCL's format is checked against it.
    texel: TexelFormat,
    _level_claim: Claim,
    _image_claim: Arc<ImageClaim>,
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
    /// Asks GL for the object's storage as it is now, and refuses what OpenCL cannot share.
    pub fn storage(&self, gl: CurrentGl<'_>, connection: &Connection) -> Result<GlStorage> {
        match self {
            Self::Buffer(buffer, requirements) => {
                let bytes = buffer.bytes()?;
                (requirements.check_shape)(&ObjectShape::Buffer { bytes })?;
                Ok(GlStorage {
                    extent: [bytes, 1, 1],
                    ..GlStorage::default()
                })
            }
            Self::Image(part) => part.storage(gl, connection),
        }
    }

    /// Makes a memory object of the GL object, and checks that OpenCL sees the same `storage` as
    /// GL. The caller has to free it.
    pub fn share(
        &self,
        connection: &Connection,
        flags: cl_mem_flags,
        storage: GlStorage,
    ) -> Result<cl_mem> {
        let memory = match self {
            Self::Buffer(buffer, _) => create!(clCreateFromGLBuffer(
                connection.context.get(),
                flags,
                buffer.name
            ))?,
            Self::Image(part) => part.share(connection, flags)?,
        };
        match self.check_against_gl(memory, storage) {
            Ok(()) => Ok(memory),
            Err(error) => call!(clReleaseMemObject(memory)).and(Err(error)),
        }
    }

    /// Fails if OpenCL gives `memory` another size than GL does, or other texels than the
    /// application named.
    fn check_against_gl(&self, memory: cl_mem, storage: GlStorage) -> Result<()> {
        let seen = match self {
            Self::Buffer(..) => {
                let bytes = query!(clGetMemObjectInfo(memory, CL_MEM_SIZE) as usize)?;
                [bytes, 1, 1]
            }
            Self::Image(part) => {
                part.check_texel(memory, storage)?;
                part.extent_in_opencl(memory)?
            }
        };
        if seen != storage.extent {
            return Err(Error::unsupported(format!(
                "OpenCL sees {self} with the size {seen:?}, but GL with {:?}. Register a new GL \
                 object in its place",
                storage.extent
            )));
        }
        Ok(())
    }
}

impl ImageLevel {
    /// Reserves one level of the image, or of one of its faces, for one resource. It fails if that
    /// has a resource, or if CUDA or another connection has the image.
    pub fn claim(
        connection: &Connection,
        image: ImageName,
        face: Option<CubeFace>,
        level: usize,
        texel: TexelFormat,
    ) -> Result<Self> {
        let image_claim = connection.claim_image(image)?;
        let level_claim = image_claim.parts.claim(
            face.map_or(0, CubeFace::as_raw),
            level,
            format_args!("level {level} of {image}"),
        )?;
        Ok(Self {
            image,
            face,
            level,
            texel,
            _level_claim: level_claim,
            _image_claim: image_claim,
        })
    }

    fn storage(&self, gl: CurrentGl<'_>, connection: &Connection) -> Result<GlStorage> {
        let Self { image, level, .. } = *self;
        let storage = image.storage(gl, &connection.gl)?;
        let levels = storage.base_level..=storage.base_level + storage.levels - 1;
        if !levels.contains(&level) {
            return Err(Error::invalid(format!(
                "{image} has no level {level}: its levels are {levels:?}. Name one of those, or \
                 give it more"
            )));
        }
        if let Some((what, cure)) = misplaced_by_nvidia(&storage).filter(|_| connection.is_nvidia) {
            return Err(Error::unsupported(format!(
                "{image} is {what}, which NVIDIA's OpenCL reads and writes at wrong places. {cure}"
            )));
        }
        let [width, height, depth] = storage.level_size(level - storage.base_level);
        let extent = [width, height, if self.face.is_some() { 1 } else { depth }];
        Ok(GlStorage {
            extent,
            format: storage.format,
            base_level: storage.base_level,
            levels: storage.levels,
        })
    }

    /// Makes a memory object of the level. OpenCL 1.2 has one call for all textures, and 1.1 one
    /// for each number of dimensions.
    fn share(&self, connection: &Connection, flags: cl_mem_flags) -> Result<cl_mem> {
        let context = connection.context.get();
        let name = self.image.name;
        let level = self.level as i32;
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

    /// Checks that OpenCL's texels are those that the application named.
    ///
    /// Which formats can be shared, and as what, is up to each driver. So this asks the driver, and
    /// not a table.
    fn check_texel(&self, memory: cl_mem, storage: GlStorage) -> Result<()> {
        let [_order, data_type] = query!(clGetImageInfo(memory, CL_IMAGE_FORMAT) as [u32; 2])?;
        let texel_bytes = query!(clGetImageInfo(memory, CL_IMAGE_ELEMENT_SIZE) as usize)?;
        let actual = texel_format(data_type, texel_bytes);
        if actual == self.texel {
            return Ok(());
        }
        Err(Error::TexelMismatch {
            object: self.image.to_string(),
            format: format_name(storage.format),
            actual,
            asked: self.texel,
            padded: false,
        })
    }
}

/// What a texture is and how to cure that, if NVIDIA's driver would use the wrong memory for it.
fn misplaced_by_nvidia(storage: &ImageStorage) -> Option<(&'static str, &'static str)> {
    const COPY_IT: &str = "Copy it into a plain texture with `glCopyImageSubData`";
    // The driver steps from layer to layer as if the array had one level. It also starts each
    // texture at the start of its memory.
    if storage.is_mipmapped_array {
        let cure = "Use an array of one level, and copy it with `glCopyImageSubData`";
        Some(("an array with mip levels", cure))
    } else if storage.is_offset_view {
        Some(("a view of a later layer or level", COPY_IT))
    } else if storage.has_memory_offset {
        Some(("at an offset in a memory object", COPY_IT))
    } else if storage.base_level != 0 {
        Some((
            "a texture with a base level",
            "Set GL_TEXTURE_BASE_LEVEL to 0",
        ))
    } else {
        None
    }
}

/// The layout of a texel of `bytes` bytes, whose channels have OpenCL's `data_type`. A packed texel
/// counts as one unsigned integer of its size.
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
