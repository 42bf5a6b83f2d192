//! A GL texture or renderbuffer as the source of a resource.

use super::context::{CurrentGl, GlContext};
use super::format::{GlFormat, format_name};
use super::gl;
use super::state::{Bound, ErrorScope};
use super::storage::{ImageName, ImageStorage};
use crate::error::{Error, Result};
use crate::format::TexelFormat;
use crate::graphics::{Claim, GraphicsObject, ImageInfo, ImagePart, ObjectShape};
use crate::sys::{self, CUgraphicsResource, output};
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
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
    pub name: &'static str,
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
        *TEXTURE_TARGETS
            .iter()
            .find(|known| known.constant == target.as_raw())
            .expect("a texture target")
    }

    /// Binds the texture, if this is its target. Before GL 4.5, trying is the only way to tell.
    pub fn bind<'a>(
        self,
        gl: CurrentGl<'a>,
        errors: &ErrorScope<'_>,
        name: u32,
    ) -> Option<Bound<'a>> {
        let bound = Bound::texture(gl, self.constant, self.binding, name);
        if errors.take().is_none() {
            return Some(bound);
        }
        drop(bound);
        errors.take();
        None
    }

    pub fn bind_any<'a>(
        gl: CurrentGl<'a>,
        errors: &ErrorScope<'_>,
        name: u32,
    ) -> Option<(Self, Bound<'a>)> {
        TEXTURE_TARGETS
            .iter()
            .find_map(|&target| Some((target, target.bind(gl, errors, name)?)))
    }

    /// What GL's calls for one image take in place of the target.
    pub fn faces(self) -> std::ops::RangeInclusive<u32> {
        match self.constant {
            gl::TEXTURE_CUBE_MAP => {
                gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z
            }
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

impl fmt::Display for GlImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ImageName {
            target: self.target,
            name: self.name,
        }
        .fmt(f)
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
        let claim = ImageName { target, name }.claim(context)?;
        Ok(Self {
            context: context.clone(),
            target,
            name,
            texel,
            uses,
            format: OnceCell::new(),
            _claim: claim,
        })
    }

    /// Checks that CUDA can use the storage, and describes it as CUDA sees it.
    fn info(&self, storage: ImageStorage) -> Result<ImageInfo> {
        let ImageStorage {
            size,
            format: native_format,
            levels,
            base_level,
            ..
        } = storage;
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
        let shape = ArrayShape {
            size,
            dimensions,
            kind,
            format: self.texel,
            uses: self.uses,
        };
        shape.check()?;
        self.format.get_or_init(|| native_format);
        Ok(ImageInfo {
            shape,
            levels,
            base_level,
            native_format,
        })
    }
}

impl GraphicsObject for GlImage {
    fn shape(&self) -> Result<ObjectShape> {
        // SAFETY: a source is used only inside its gate.
        let gl = unsafe { self.context.assume_current() };
        let storage = ImageName {
            target: self.target,
            name: self.name,
        }
        .storage(gl, &self.context)?;
        self.info(storage).map(ObjectShape::Image)
    }

    fn check_part(&self, info: &ImageInfo, part: ImagePart) -> Result<()> {
        // With another base level, the driver gives an array of the right size over the wrong
        // memory.
        if matches!(part, ImagePart::Layer { .. }) && info.base_level != 0 {
            return Err(Error::unsupported(format!(
                "the driver cannot map the layers or faces of {self}, whose base level is not 0. \
                 Detach it, and set GL_TEXTURE_BASE_LEVEL to 0"
            )));
        }
        Ok(())
    }

    fn register(&self, access: crate::graphics::Access) -> Result<CUgraphicsResource> {
        let flags = access.register_flags() | self.uses.register_flags();
        // SAFETY: the pointer is to a live handle, and the driver checks the rest.
        output(|raw| unsafe {
            sys::cuGraphicsGLRegisterImage(raw, self.name, self.target.as_raw(), flags)
        })
        .map_err(crate::diagnosis::explain_refusal)
    }
}
