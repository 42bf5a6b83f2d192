//! A GL texture or renderbuffer as the object behind a resource.

use super::context::GlContext;
use super::format::{GlFormat, format_name};
use super::storage::{ImageName, ImageStorage};
use super::target::GlTarget;
use crate::error::{Error, Result};
use crate::format::TexelFormat;
use crate::graphics::{Access, Claim, GraphicsObject, ImageInfo, ImagePart, ObjectShape};
use crate::sys::{self, CUgraphicsResource, output};
use crate::texture::ImageUse;
use once_cell::sync::OnceCell;
use std::fmt;
use std::sync::Arc;

/// One of the application's textures or renderbuffers, with what the application says it holds.
/// While this lives, no second resource can be made of it.
pub(super) struct GlImage {
    pub context: Arc<GlContext>,
    pub target: GlTarget,
    pub name: u32,
    /// The texel type that the application named. GL's format is checked against it.
    texel: TexelFormat,
    uses: ImageUse,
    /// The internal format at the first registration. The image may be resized later, but must keep
    /// this format.
    registered_format: OnceCell<u32>,
    _claim: Claim,
}

impl fmt::Display for GlImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.image_name().fmt(f)
    }
}

impl GlImage {
    /// Reserves the image for one resource, or fails if it has one. Whether the image exists is not
    /// checked until its shape is asked for.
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
            registered_format: OnceCell::new(),
            _claim: claim,
        })
    }

    fn image_name(&self) -> ImageName {
        ImageName {
            target: self.target,
            name: self.name,
        }
    }

    /// Checks that CUDA can use the storage, and describes it as CUDA sees it.
    fn info(&self, storage: ImageStorage) -> Result<ImageInfo> {
        let registered = self.registered_format.get().copied();
        if let Some(registered) = registered.filter(|&old| old != storage.format) {
            return Err(Error::FormatChanged {
                object: self.to_string(),
                registered: format_name(registered),
                now: format_name(storage.format),
            });
        }
        let format = GlFormat::find(storage.format, self)?;
        if format.texel() != self.texel {
            return Err(Error::TexelMismatch {
                object: self.to_string(),
                format: format.name.into(),
                actual: format.texel(),
                asked: self.texel,
                padded: format.channels == 3,
            });
        }
        let shape = storage.array_shape(self.texel, self.uses);
        shape.check()?;
        self.registered_format.get_or_init(|| storage.format);
        Ok(ImageInfo {
            shape,
            levels: storage.levels,
            base_level: storage.base_level,
            native_format: storage.format,
        })
    }
}

impl GraphicsObject for GlImage {
    fn shape(&self) -> Result<ObjectShape> {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        let storage = self.image_name().storage(gl, &self.context)?;
        self.info(storage).map(ObjectShape::Image)
    }

    fn check_part(&self, info: &ImageInfo, part: ImagePart) -> Result<()> {
        // If the base level is not 0, the driver gives an array of the right size over the wrong
        // memory.
        if matches!(part, ImagePart::Layer { .. }) && info.base_level != 0 {
            return Err(Error::unsupported(format!(
                "the driver cannot map the layers or faces of {self}, whose base level is not 0. \
                 Detach it, and set GL_TEXTURE_BASE_LEVEL to 0"
            )));
        }
        Ok(())
    }

    fn register(&self, access: Access) -> Result<CUgraphicsResource> {
        let flags = access.register_flags() | self.uses.register_flags();
        // SAFETY: the pointer is to a live handle, and the driver checks the rest.
        output(|raw| unsafe {
            sys::cuGraphicsGLRegisterImage(raw, self.name, self.target.as_raw(), flags)
        })
        .map_err(crate::diagnosis::explain_refusal)
    }
}
