//! Asks GL for the size, format and mip levels of a texture or renderbuffer.
//!
//! The CUDA driver keeps what it saw at registration, and accepts some images that it then maps
//! wrongly. So GL's answers are the ones that count, for CUDA and for OpenCL alike.

use super::context::{CurrentGl, GlContext};
use super::format::is_unsized;
use super::gl;
use super::state::Bound;
use super::target::{GlTarget, TextureTarget};
use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use crate::graphics::Claim;
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use std::fmt;

/// A parameter of a texture or a buffer in `NV_memory_attachment`.
pub(super) const ATTACHED_MEMORY_OFFSET_NV: u32 = 0x95A5;
/// The parameter of that extension that tells how much memory a texture takes.
const MEMORY_ATTACHABLE_SIZE_NV: u32 = 0x95A7;

/// Why a texture or a buffer with such an offset is staged, and the cure.
pub(super) const MEMORY_OFFSET_REASON: &str = "the driver would map it from the start of its \
    memory object. Put it at offset 0, or import the memory with `ExternalMemory`";

/// Identifies a texture or a renderbuffer. The number alone does not, as GL counts the two
/// separately.
#[derive(Clone, Copy)]
pub(crate) struct ImageName {
    pub target: GlTarget,
    pub name: u32,
}

/// What GL says of an image's storage at one moment. No length in it is 0.
#[derive(Clone, Copy)]
pub(crate) struct ImageStorage {
    target: GlTarget,
    /// The size of the base level. The last axis counts slices, layers or faces.
    size: [usize; 3],
    /// The internal format.
    pub format: u32,
    /// GL's number for the first level that is in use.
    pub base_level: usize,
    /// How many levels, from the base level on, have the size and format that they should.
    pub levels: usize,
    /// Whether it is mutable storage that has several levels, but not all that GL would sample.
    pub is_partial_chain: bool,
    /// Whether it is an array with storage for several levels, in use or not.
    pub is_mipmapped_array: bool,
    /// What GL has made of an unsized format, if it tells. ES does not for luminance.
    pub stored_channel: Option<StoredChannel>,
    /// Whether `glTexStorage2D` or the like made it. Only such storage can have views.
    pub is_immutable: bool,
    /// Whether it is a view that leaves out the first layers or levels of its storage.
    pub is_offset_view: bool,
    /// Whether it is a view whose `GL_TEXTURE_BASE_LEVEL` names a level that only its parent has.
    pub is_base_beyond_view: bool,
    /// Whether it lies in a memory object, and not at its start.
    pub has_memory_offset: bool,
    /// The size of the memory that the texture lies in, if GL tells and the texture may have been made
    /// of an EGL image. Such a one is 2D with one level, and is mutable or has an unsized format.
    pub memory_size: Option<usize>,
    pub is_sparse: bool,
}

/// How one channel of a texture is stored.
#[derive(Clone, Copy)]
pub(crate) struct StoredChannel {
    pub bits: usize,
    pub is_float: bool,
}

/// What GL says of one level of one face of a texture.
#[derive(PartialEq)]
struct LevelStorage {
    /// The last axis is as in [`ImageStorage`], so it is 6 for a face of a cube map.
    size: [usize; 3],
    format: u32,
}

impl ImageStorage {
    /// The base level as a CUDA array with these texels and uses.
    pub fn array_shape(&self, format: TexelFormat, uses: ImageUse) -> ArrayShape {
        let [width, height, _] = self.size;
        let kind = match self.target {
            GlTarget::Texture2D | GlTarget::Rectangle | GlTarget::Renderbuffer => {
                return ArrayShape::new([width, height], ArrayKind::Plain, format, uses);
            }
            GlTarget::Texture3D => ArrayKind::Plain,
            GlTarget::Texture2DArray => ArrayKind::Layered,
            GlTarget::CubeMap => ArrayKind::Cube,
        };
        ArrayShape::new(self.size, kind, format, uses)
    }

    /// The size that a mip level should have. `level` counts from the base level.
    pub fn level_size(&self, level: usize) -> [usize; 3] {
        self.geometry().level(level).size
    }

    /// The base level's shape, for working out mip sizes. Those are the same for any texel.
    fn geometry(&self) -> ArrayShape {
        self.array_shape(TexelFormat::new(ChannelType::U8, 1), ImageUse::empty())
    }
}

impl StoredChannel {
    /// Finds the first channel that a level has. `parameter` reads a parameter of that level.
    fn query(context: &GlContext, parameter: impl Fn(u32) -> usize) -> Option<Self> {
        let queries = [
            (gl::TEXTURE_RED_SIZE, gl::TEXTURE_RED_TYPE),
            (gl::TEXTURE_ALPHA_SIZE, gl::TEXTURE_ALPHA_TYPE),
            (gl::TEXTURE_LUMINANCE_SIZE, gl::TEXTURE_LUMINANCE_TYPE),
            (gl::TEXTURE_INTENSITY_SIZE, gl::TEXTURE_INTENSITY_TYPE),
        ];
        let known = if context.features.is_compatibility {
            4
        } else {
            2
        };
        queries[..known].iter().find_map(|&(size, kind)| {
            let bits = parameter(size);
            (bits > 0).then(|| Self {
                bits,
                is_float: parameter(kind) == gl::FLOAT as usize,
            })
        })
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target {
            GlTarget::Renderbuffer => write!(f, "GL renderbuffer {}", self.name),
            _ => write!(f, "GL texture {}", self.name),
        }
    }
}

impl ImageName {
    /// Reserves the image for one resource in the context's share group, or fails if it has one.
    pub fn claim(self, context: &GlContext) -> Result<Claim> {
        let namespace = if self.target == GlTarget::Renderbuffer {
            gl::RENDERBUFFER
        } else {
            gl::TEXTURE
        };
        context.claims.claim(namespace, self.name as usize, self)
    }

    /// Asks GL for the image's storage as it is now. `gl` must belong to `context`.
    ///
    /// It fails if the image does not exist, is of another target, has no storage or is
    /// multisampled.
    pub fn storage(self, gl: CurrentGl<'_>, context: &GlContext) -> Result<ImageStorage> {
        match self.target {
            GlTarget::Renderbuffer => self.renderbuffer_storage(gl),
            _ => self.texture_storage(gl, context),
        }
    }

    fn renderbuffer_storage(self, gl: CurrentGl<'_>) -> Result<ImageStorage> {
        // SAFETY: the context is current.
        if unsafe { gl.IsRenderbuffer(self.name) } == gl::FALSE {
            return Err(Error::NoSuchObject {
                object: self.to_string(),
            });
        }
        let bound = Bound::renderbuffer(gl, self.name);
        let [width, height, format, samples] = [
            gl::RENDERBUFFER_WIDTH,
            gl::RENDERBUFFER_HEIGHT,
            gl::RENDERBUFFER_INTERNAL_FORMAT,
            gl::RENDERBUFFER_SAMPLES,
        ]
        .map(|name| bound.renderbuffer_parameter(name));
        if samples > 0 {
            return Err(Error::unsupported(format!(
                "{self} is multisampled, which a kernel cannot use. Resolve it into a plain one \
                 with `glBlitFramebuffer`"
            )));
        }
        self.one_level([width, height, 1], format as u32, "glRenderbufferStorage")
    }

    fn texture_storage(self, gl: CurrentGl<'_>, context: &GlContext) -> Result<ImageStorage> {
        if !context.version.tells_texture_sizes() {
            return Err(Error::unsupported(
                "OpenGL ES 3.0 cannot tell a texture's size. Use ES 3.1, or a renderbuffer",
            ));
        }
        // SAFETY: the context is current.
        if unsafe { gl.IsTexture(self.name) } == gl::FALSE {
            return Err(Error::NoSuchObject {
                object: self.to_string(),
            });
        }
        let target = TextureTarget::of(self.target);
        // The target is checked here, as the driver would register a 2D texture as 3D without a
        // word.
        let (actual, cure) = match TextureTarget::find(gl, context, self.name, target.constant) {
            Some(actual) if actual.constant == target.constant => {
                return self.bound_texture_storage(context, &target.bind(gl, self.name), target);
            }
            Some(actual) => (actual.name, actual.cure()),
            None => (
                "texture of an extension's target",
                "Draw it into a GL_TEXTURE_2D, and register that",
            ),
        };
        Err(Error::WrongTarget {
            name: self.name,
            actual,
            asked: target.name,
            cure,
        })
    }

    /// Reads the base level of the texture, which is bound, and counts the complete levels.
    ///
    /// The driver offers more levels than GL has, with nothing in them, so its count is of no use.
    fn bound_texture_storage(
        self,
        context: &GlContext,
        bound: &Bound<'_>,
        target: TextureTarget,
    ) -> Result<ImageStorage> {
        let mut base_level = bound.texture_parameter(gl::TEXTURE_BASE_LEVEL);
        let mut last_level = bound.texture_parameter(gl::TEXTURE_MAX_LEVEL);
        let features = context.features;
        let immutable_levels = if features.tells_immutable_levels {
            bound.texture_parameter(gl::TEXTURE_IMMUTABLE_LEVELS)
        } else {
            0
        };
        let is_immutable = immutable_levels > 0;
        let view_parameter = |name| {
            let may_be_view = is_immutable && features.has_texture_views;
            may_be_view.then(|| bound.texture_parameter(name))
        };
        // GL clamps both settings to the levels of immutable storage, or to a view's part of them.
        let mut is_base_beyond_view = false;
        if is_immutable {
            let levels = view_parameter(gl::TEXTURE_VIEW_NUM_LEVELS).filter(|&levels| levels > 0);
            let top_level = levels.unwrap_or(immutable_levels) - 1;
            is_base_beyond_view = base_level.min(immutable_levels - 1) > top_level;
            base_level = base_level.min(top_level);
            last_level = last_level.min(top_level);
        }
        let base = self.level_storage(bound, target.first_face(), base_level);
        let storage = self.one_level(base.size, base.format, "glTexStorage2D")?;
        let base_parameter = |name| bound.level_parameter(target.first_face(), base_level, name);
        if features.is_compatibility && base_parameter(gl::TEXTURE_BORDER) != 0 {
            return Err(Error::unsupported(format!(
                "{self} has a border, which a kernel cannot use. Pass a border of 0 to \
                 `glTexImage2D`"
            )));
        }

        let possible_levels = if self.target == GlTarget::Rectangle {
            1
        } else {
            let enabled_levels = last_level.saturating_sub(base_level) + 1;
            storage.geometry().max_levels().min(enabled_levels)
        };
        let is_complete = |&level: &usize| {
            let expected = LevelStorage {
                size: storage.level_size(level),
                format: base.format,
            };
            target
                .faces()
                .all(|face| self.level_storage(bound, face, base_level + level) == expected)
        };
        let is_mipmapped_array = self.target == GlTarget::Texture2DArray
            && (base_level > 0 || bound.level_parameter(target.constant, 1, gl::TEXTURE_WIDTH) > 0);
        match (0..possible_levels).take_while(is_complete).count() {
            0 => Err(Error::invalid(format!(
                "the faces of {self} differ in size or format. Give all six the same storage"
            ))),
            levels => Ok(ImageStorage {
                levels,
                base_level,
                is_partial_chain: !is_immutable && 1 < levels && levels < possible_levels,
                is_mipmapped_array,
                stored_channel: is_unsized(base.format)
                    .then(|| StoredChannel::query(context, base_parameter))
                    .flatten(),
                is_immutable,
                is_offset_view: [gl::TEXTURE_VIEW_MIN_LAYER, gl::TEXTURE_VIEW_MIN_LEVEL]
                    .into_iter()
                    .any(|name| view_parameter(name).is_some_and(|first| first > 0)),
                is_base_beyond_view,
                has_memory_offset: features.tells_memory_offsets
                    && bound.texture_parameter(ATTACHED_MEMORY_OFFSET_NV) != 0,
                memory_size: (features.tells_memory_offsets
                    && (!is_immutable || is_unsized(base.format))
                    && self.target == GlTarget::Texture2D
                    && levels == 1)
                    .then(|| bound.texture_parameter(MEMORY_ATTACHABLE_SIZE_NV)),
                is_sparse: is_immutable
                    && features.has_sparse_textures
                    && bound.texture_parameter(gl::TEXTURE_SPARSE_ARB) != 0,
                ..storage
            }),
        }
    }

    /// Reads one level of one face of the texture, which is bound. `level` is GL's number for it.
    fn level_storage(self, bound: &Bound<'_>, face: u32, level: usize) -> LevelStorage {
        let parameter = |name| bound.level_parameter(face, level, name);
        let width = parameter(gl::TEXTURE_WIDTH);
        let height = parameter(gl::TEXTURE_HEIGHT);
        let depth = parameter(gl::TEXTURE_DEPTH);
        let size = match self.target {
            GlTarget::CubeMap => [width, height, 6],
            _ => [width, height, depth],
        };
        LevelStorage {
            size,
            format: parameter(gl::TEXTURE_INTERNAL_FORMAT) as u32,
        }
    }

    /// Describes storage of a single level. If that is empty, the error recommends `allocator`, the
    /// GL call that gives such an image storage.
    fn one_level(
        self,
        size: [usize; 3],
        format: u32,
        allocator: &'static str,
    ) -> Result<ImageStorage> {
        if size.contains(&0) {
            return Err(Error::NoStorage {
                object: self.to_string(),
                cure: allocator,
            });
        }
        Ok(ImageStorage {
            target: self.target,
            size,
            format,
            base_level: 0,
            levels: 1,
            is_partial_chain: false,
            is_mipmapped_array: false,
            stored_channel: None,
            is_immutable: false,
            is_offset_view: false,
            is_base_beyond_view: false,
            has_memory_offset: false,
            memory_size: None,
            is_sparse: false,
        })
    }
}
