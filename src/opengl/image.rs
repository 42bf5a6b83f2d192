//! A GL texture or renderbuffer as the source of a resource.

use super::context::{CurrentGl, GlContext};
use super::format::{GlFormat, format_name};
use super::gl;
use super::state::{Bound, ErrorScope};
use crate::graphics::{Claim, Shape, Source};
use crate::sys::{self, CUgraphicsResource, output};
use crate::texture::ArrayShape;
use crate::{ArrayKind, Error, ImageInfo, ImageUse, Result, TexelFormat};
use once_cell::sync::OnceCell;
use std::fmt;
use std::sync::Arc;

/// The kinds of GL image that CUDA can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GlTarget {
    /// `GL_TEXTURE_2D`.
    Texture2D,
    /// `GL_TEXTURE_RECTANGLE`.
    Rectangle,
    /// `GL_TEXTURE_3D`.
    Texture3D,
    /// `GL_TEXTURE_2D_ARRAY`.
    Texture2DArray,
    /// `GL_TEXTURE_CUBE_MAP`.
    CubeMap,
    /// `GL_RENDERBUFFER`.
    Renderbuffer,
}

impl GlTarget {
    /// GL's constant.
    pub const fn as_raw(self) -> u32 {
        match self {
            Self::Texture2D => gl::TEXTURE_2D,
            Self::Rectangle => gl::TEXTURE_RECTANGLE,
            Self::Texture3D => gl::TEXTURE_3D,
            Self::Texture2DArray => gl::TEXTURE_2D_ARRAY,
            Self::CubeMap => gl::TEXTURE_CUBE_MAP,
            Self::Renderbuffer => gl::RENDERBUFFER,
        }
    }
}

/// Any target that a texture can have.
#[derive(Clone, Copy)]
pub(super) struct TextureTarget {
    pub constant: u32,
    binding: u32,
    name: &'static str,
}

macro_rules! texture_targets {
    ($($target:ident $binding:ident)*) => {
        &[$(TextureTarget { constant: gl::$target, binding: gl::$binding, name: concat!("GL_", stringify!($target)) }),*]
    };
}

const TEXTURE_TARGETS: &[TextureTarget] = texture_targets! {
    TEXTURE_2D TEXTURE_BINDING_2D
    TEXTURE_3D TEXTURE_BINDING_3D
    TEXTURE_2D_ARRAY TEXTURE_BINDING_2D_ARRAY
    TEXTURE_CUBE_MAP TEXTURE_BINDING_CUBE_MAP
    TEXTURE_RECTANGLE TEXTURE_BINDING_RECTANGLE
    TEXTURE_1D TEXTURE_BINDING_1D
    TEXTURE_1D_ARRAY TEXTURE_BINDING_1D_ARRAY
    TEXTURE_CUBE_MAP_ARRAY TEXTURE_BINDING_CUBE_MAP_ARRAY
    TEXTURE_2D_MULTISAMPLE TEXTURE_BINDING_2D_MULTISAMPLE
    TEXTURE_2D_MULTISAMPLE_ARRAY TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY
    TEXTURE_BUFFER TEXTURE_BINDING_BUFFER
};

impl TextureTarget {
    /// `target` is not the renderbuffer.
    pub fn of(target: GlTarget) -> Self {
        *TEXTURE_TARGETS.iter().find(|known| known.constant == target.as_raw()).expect("a texture target")
    }

    /// Binds the texture, if this is its target. Before GL 4.5, trying is the only way to tell.
    pub fn bind<'a>(self, gl: CurrentGl<'a>, errors: &ErrorScope<'_>, name: u32) -> Option<Bound<'a>> {
        let bound = Bound::texture(gl, self.constant, self.binding, name);
        if errors.take().is_none() {
            return Some(bound);
        }
        drop(bound);
        errors.take();
        None
    }

    pub fn bind_any<'a>(gl: CurrentGl<'a>, errors: &ErrorScope<'_>, name: u32) -> Option<(Self, Bound<'a>)> {
        TEXTURE_TARGETS.iter().find_map(|&target| Some((target, target.bind(gl, errors, name)?)))
    }

    /// What GL's calls for one image take in place of the target.
    pub fn faces(self) -> std::ops::RangeInclusive<u32> {
        match self.constant {
            gl::TEXTURE_CUBE_MAP => gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z,
            other => other..=other,
        }
    }
}

pub(super) struct GlImage {
    pub context: Arc<GlContext>,
    pub target: GlTarget,
    pub name: u32,
    texel: TexelFormat,
    uses: ImageUse,
    /// The internal format at registration.
    format: OnceCell<u32>,
    _claim: Claim,
}

struct Name(GlTarget, u32);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GL {} {}", if self.0 == GlTarget::Renderbuffer { "renderbuffer" } else { "texture" }, self.1)
    }
}

impl fmt::Display for GlImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Name(self.target, self.name).fmt(f)
    }
}

impl GlImage {
    pub fn claim(
        context: &Arc<GlContext>,
        target: GlTarget,
        name: u32,
        texel: TexelFormat,
        uses: ImageUse,
    ) -> Result<Self> {
        let namespace = if target == GlTarget::Renderbuffer { gl::RENDERBUFFER } else { gl::TEXTURE };
        let claim = context.claims.claim(namespace, name as usize, Name(target, name))?;
        Ok(Self { context: context.clone(), target, name, texel, uses, format: OnceCell::new(), _claim: claim })
    }

    fn renderbuffer_info(&self, gl: CurrentGl<'_>) -> Result<ImageInfo> {
        // SAFETY: the context is current.
        if unsafe { gl.IsRenderbuffer(self.name) } == gl::FALSE {
            return Err(Error::NoSuchObject { object: self.to_string() });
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
                "{self} is multisampled, which CUDA cannot use. Resolve it into a plain one with `glBlitFramebuffer`"
            )));
        }
        self.info([width, height, 1], format as u32, "glRenderbufferStorage")
    }

    fn texture_info(&self, gl: CurrentGl<'_>) -> Result<ImageInfo> {
        if !self.context.version.is_at_least((3, 3), (3, 1)) {
            return Err(Error::unsupported(
                "OpenGL ES 3.0 cannot tell a texture's size. Use ES 3.1, or a renderbuffer",
            ));
        }
        // SAFETY: the context is current.
        if unsafe { gl.IsTexture(self.name) } == gl::FALSE {
            return Err(Error::NoSuchObject { object: self.to_string() });
        }
        let (errors, target) = (ErrorScope::new(gl, &self.context), TextureTarget::of(self.target));
        // The driver would register a 2D texture as 3D without a word.
        let bound = target.bind(gl, &errors, self.name).ok_or_else(|| Error::WrongTarget {
            name: self.name,
            actual: TextureTarget::bind_any(gl, &errors, self.name)
                .map_or("texture of an unknown target", |found| found.0.name),
            asked: target.name,
        })?;
        let (mut base, mut last) =
            (bound.texture_parameter(gl::TEXTURE_BASE_LEVEL), bound.texture_parameter(gl::TEXTURE_MAX_LEVEL));
        if let Some(top) = bound.texture_parameter(gl::TEXTURE_IMMUTABLE_LEVELS).checked_sub(1) {
            (base, last) = (base.min(top), last.min(top));
        }
        let describe = |face, level| {
            let [width, height, depth, format] =
                [gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT, gl::TEXTURE_DEPTH, gl::TEXTURE_INTERNAL_FORMAT]
                    .map(|name| bound.level_parameter(face, level, name));
            ([width, height, if self.target == GlTarget::CubeMap { 6 } else { depth }], format as u32)
        };
        let (size, format) = describe(*target.faces().start(), base);
        let mut info = self.info(size, format, "glTexStorage2D")?;
        // The driver offers more levels than GL has, with nothing in them.
        let most = if self.target == GlTarget::Rectangle {
            1
        } else {
            info.shape.most_levels().min(last.saturating_sub(base) + 1)
        };
        let is_complete = |&level: &usize| {
            target.faces().all(|face| describe(face, base + level) == (info.shape.level(level).size, format))
        };
        (info.levels, info.base_level) = ((0..most).take_while(is_complete).count(), base);
        if info.levels == 0 {
            return Err(Error::invalid(format!(
                "the faces of {self} differ in size or format. Give all six the same storage"
            )));
        }
        Ok(info)
    }

    /// Checks the base level, and describes an image of just that.
    fn info(&self, size: [usize; 3], native_format: u32, allocator: &'static str) -> Result<ImageInfo> {
        if size.contains(&0) {
            return Err(Error::NoStorage { object: self.to_string(), cure: allocator });
        }
        if let Some(&old) = self.format.get().filter(|&&old| old != native_format) {
            return Err(Error::FormatChanged {
                object: self.to_string(),
                registered: format_name(old),
                now: format_name(native_format),
            });
        }
        let format = GlFormat::find(native_format, self)?;
        if format.texel() != self.texel {
            let (object, padded) = (self.to_string(), format.channels == 3);
            return Err(Error::TexelMismatch {
                object,
                format: format.name.into(),
                actual: format.texel(),
                asked: self.texel,
                padded,
            });
        }
        let (dimensions, kind) = match self.target {
            GlTarget::Texture3D => (3, ArrayKind::Plain),
            GlTarget::Texture2DArray => (3, ArrayKind::Layered),
            GlTarget::CubeMap => (3, ArrayKind::Cube),
            _ => (2, ArrayKind::Plain),
        };
        let shape = ArrayShape { size, dimensions, kind, format: self.texel, uses: self.uses };
        shape.check()?;
        self.format.get_or_init(|| native_format);
        Ok(ImageInfo { shape, levels: 1, base_level: 0, native_format })
    }
}

impl Source for GlImage {
    fn shape(&self) -> Result<Shape> {
        // SAFETY: a source is used only inside its gate.
        let gl = unsafe { self.context.assume_current() };
        if self.target == GlTarget::Renderbuffer { self.renderbuffer_info(gl) } else { self.texture_info(gl) }
            .map(Shape::Image)
    }

    fn register(&self, flags: u32) -> Result<CUgraphicsResource> {
        let uses = self
            .uses
            .select(sys::CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST, sys::CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER);
        // SAFETY: the pointer is to a live handle, and the driver checks the rest.
        output(|raw| unsafe { sys::cuGraphicsGLRegisterImage(raw, self.name, self.target.as_raw(), flags | uses) })
    }
}
