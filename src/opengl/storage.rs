//! What GL knows of the storage of a texture or renderbuffer.

use super::context::{CurrentGl, GlContext};
use super::gl;
use super::image::{GlTarget, TextureTarget};
use super::state::{Bound, ErrorScope};
use crate::error::{Error, Result};
use crate::graphics::Claim;
use std::fmt;

#[derive(Clone, Copy)]
pub(crate) struct ImageName {
    pub target: GlTarget,
    pub name: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct ImageStorage {
    /// Of the base level. The last axis counts slices, layers or faces.
    pub size: [usize; 3],
    is_volume: bool,
    /// The internal format.
    pub format: u32,
    pub base_level: usize,
    /// How many levels, from the base level on, have the size and format that they should.
    pub levels: usize,
    /// Whether it is an array with storage for several levels, in use or not.
    #[cfg_attr(not(feature = "opencl"), expect(dead_code))]
    pub is_mipmapped_array: bool,
}

impl ImageStorage {
    /// `level` counts from the base level.
    pub fn level_size(&self, level: usize) -> [usize; 3] {
        let [width, height, depth] = self.size.map(|length| 1.max(length >> level));
        [
            width,
            height,
            if self.is_volume { depth } else { self.size[2] },
        ]
    }

    fn max_levels(&self) -> usize {
        let [width, height, depth] = self.size;
        width
            .max(height)
            .max(if self.is_volume { depth } else { 1 })
            .ilog2() as usize
            + 1
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GL {} {}",
            if self.target == GlTarget::Renderbuffer {
                "renderbuffer"
            } else {
                "texture"
            },
            self.name
        )
    }
}

impl ImageName {
    pub fn claim(self, context: &GlContext) -> Result<Claim> {
        let namespace = if self.target == GlTarget::Renderbuffer {
            gl::RENDERBUFFER
        } else {
            gl::TEXTURE
        };
        context.claims.claim(namespace, self.name as usize, self)
    }

    /// `gl` belongs to `context`.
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
        if !context.version.is_at_least((3, 3), (3, 1)) {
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
        let (errors, target) = (ErrorScope::new(gl, context), TextureTarget::of(self.target));
        // The driver would register a 2D texture as 3D without a word.
        let bound = target
            .bind(gl, &errors, self.name)
            .ok_or_else(|| Error::WrongTarget {
                name: self.name,
                actual: TextureTarget::bind_any(gl, &errors, self.name)
                    .map_or("texture of an unknown target", |found| found.0.name),
                asked: target.name,
            })?;
        let (mut base, mut last) = (
            bound.texture_parameter(gl::TEXTURE_BASE_LEVEL),
            bound.texture_parameter(gl::TEXTURE_MAX_LEVEL),
        );
        if let Some(top) = bound
            .texture_parameter(gl::TEXTURE_IMMUTABLE_LEVELS)
            .checked_sub(1)
        {
            (base, last) = (base.min(top), last.min(top));
        }
        let describe = |face, level| {
            let [width, height, depth, format] = [
                gl::TEXTURE_WIDTH,
                gl::TEXTURE_HEIGHT,
                gl::TEXTURE_DEPTH,
                gl::TEXTURE_INTERNAL_FORMAT,
            ]
            .map(|name| bound.level_parameter(face, level, name));
            (
                [
                    width,
                    height,
                    if self.target == GlTarget::CubeMap {
                        6
                    } else {
                        depth
                    },
                ],
                format as u32,
            )
        };
        let (size, format) = describe(*target.faces().start(), base);
        let storage = self.one_level(size, format, "glTexStorage2D")?;
        // The driver offers more levels than GL has, with nothing in them.
        let max = if self.target == GlTarget::Rectangle {
            1
        } else {
            storage.max_levels().min(last.saturating_sub(base) + 1)
        };
        let is_complete = |&level: &usize| {
            target
                .faces()
                .all(|face| describe(face, base + level) == (storage.level_size(level), format))
        };
        let is_mipmapped_array = self.target == GlTarget::Texture2DArray
            && (base > 0 || bound.level_parameter(target.constant, 1, gl::TEXTURE_WIDTH) > 0);
        match (0..max).take_while(is_complete).count() {
            0 => Err(Error::invalid(format!(
                "the faces of {self} differ in size or format. Give all six the same storage"
            ))),
            levels => Ok(ImageStorage {
                levels,
                base_level: base,
                is_mipmapped_array,
                ..storage
            }),
        }
    }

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
            size,
            is_volume: self.target == GlTarget::Texture3D,
            format,
            base_level: 0,
            levels: 1,
            is_mipmapped_array: false,
        })
    }
}
