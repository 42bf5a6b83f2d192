//! A GL texture or renderbuffer as the object behind a resource, and when the driver cannot share
//! it.

use super::context::GlContext;
use super::format::{Channels, GlFormat, format_name};
use super::gl;
use super::staging::UploadRelay;
use super::storage::{ImageName, ImageStorage, MEMORY_OFFSET_REASON, StoredChannel};
use super::target::GlTarget;
use crate::error::{Error, ErrorCode, Result};
use crate::format::{ChannelType, TexelFormat};
use crate::graphics::{Access, Claim, GraphicsObject, ImageInfo, ObjectShape, Registrable};
use crate::sys::{self, CUgraphicsResource, output};
use crate::texture::ImageUse;
use crate::util::lock;
use once_cell::sync::OnceCell;
use std::fmt;
use std::sync::{Arc, Mutex};

/// The code with which the driver refuses storage that is not all in one piece.
const ILLEGAL_STATE: ErrorCode = ErrorCode::from_raw(401);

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
    sharing: Mutex<Sharing>,
    /// The contents as a staged map downloaded them, if its unmap is to upload only what has
    /// changed. GL does not tell which textures share storage through views. Were the rest uploaded
    /// too, it would undo what a kernel wrote through another of them that is mapped meanwhile.
    pub original: Mutex<Option<Vec<u8>>>,
    pub relay: UploadRelay,
    _claim: Claim,
}

/// What decides whether the driver can share an image.
#[derive(Default)]
struct Sharing {
    /// What GL said of the image when it was last asked.
    latest: Option<(ImageInfo, ImageStorage)>,
    /// The shape that the image had when the driver refused it, and the reason for that. With
    /// another shape, the driver is asked again.
    refusal: Option<(ImageInfo, &'static str)>,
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
            sharing: Mutex::default(),
            relay: UploadRelay::default(),
            original: Mutex::default(),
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
        let mut format = GlFormat::find(storage.format, self)?;
        if let Some(channel) = self.channel_of_unsized(format, storage.stored_channel) {
            format = format.with_channel(channel);
        }
        if format.texel() != self.texel {
            return Err(Error::TexelMismatch {
                object: self.to_string(),
                format: format.name.into(),
                actual: format.texel(),
                asked: self.texel,
                padded: format.channels == Channels::Rgb,
            });
        }
        let shape = storage.array_shape(self.texel, self.uses);
        shape.check()?;
        self.registered_format.get_or_init(|| storage.format);
        Ok(ImageInfo {
            shape,
            levels: storage.levels,
            base_level: storage.base_level,
            has_unused_levels: storage.is_mipmapped_array,
            native_format: storage.format,
        })
    }

    /// The channel type of an unsized format, where that is not the usual `u8`.
    fn channel_of_unsized(
        &self,
        format: GlFormat,
        stored: Option<StoredChannel>,
    ) -> Option<ChannelType> {
        let asked = self.texel.channel();
        let Some(stored) = stored else {
            // ES does not tell whether luminance was made of floats, so the application is
            // believed.
            let is_untold = self.context.version.is_es && format.constant == gl::LUMINANCE;
            return (is_untold && asked.is_float()).then_some(asked);
        };
        match (stored.is_float, stored.bits) {
            (true, 16) => Some(ChannelType::F16),
            (true, _) => Some(ChannelType::F32),
            // Drivers differ in whether they keep more than 8 bits, so `u8` stays allowed.
            (false, 9..) if asked == ChannelType::U16 => Some(asked),
            (false, _) => None,
        }
    }

    /// Whether another texture may have had the same storage when the shape was last asked for.
    pub fn may_be_aliased(&self) -> bool {
        let latest = lock(&self.sharing).latest;
        self.context.features.has_texture_views
            && latest.is_some_and(|(_, storage)| storage.is_immutable)
    }

    /// Whether it was a view of later layers or levels when its shape was last asked for.
    pub fn is_offset_view(&self) -> bool {
        let latest = lock(&self.sharing).latest;
        latest.is_some_and(|(_, storage)| storage.is_offset_view)
    }

    /// Remembers a refusal of the driver's that is about the image itself, so that a copy can
    /// serve.
    fn note_refusal(&self, error: &Error) {
        let reason = match error.code() {
            // GL has just shown that the image exists. It cannot be asked whether it has a handle.
            Some(ErrorCode::INVALID_HANDLE) => {
                "the driver refuses it, as it does a texture with a bindless handle. Register it \
                 before you ask for the handle"
            }
            Some(ErrorCode::INVALID_VALUE | ILLEGAL_STATE) => {
                "the driver refuses its storage. Make it with `glTexStorage2D` and a format such \
                 as GL_RGBA8"
            }
            _ => return,
        };
        self.remember_refusal(reason);
    }

    fn remember_refusal(&self, reason: &'static str) {
        let mut sharing = lock(&self.sharing);
        sharing.refusal = sharing.latest.map(|(info, _)| (info, reason));
    }

    /// Refuses a texture that may have been made of an EGL image of a later level or face. The
    /// driver would map the first one in its place.
    ///
    /// Such a texture reports no memory until it is used, and then all of its source's. So does one
    /// that is thin and much padded. For a mutable texture, only EGL can tell the two apart. An
    /// immutable one of an EGL image reports an unsized format, which `glTexStorage2D` never gives. No
    /// immutable texture is shown to EGL: the driver has hung over an image of one in imported memory.
    fn refuse_part_of_egl_source(&self) -> Result<()> {
        const REASON: &str = "it shares its memory with an EGL image, of which the driver may map \
                              the wrong level. Pass the image to `register_egl_image`";
        const PAGE: usize = 64 << 10;
        let Some((info, storage)) = lock(&self.sharing).latest else {
            return Ok(());
        };
        let smallest_source = (2 * info.shape.bytes()).max(PAGE);
        let is_suspect = storage
            .memory_size
            .is_some_and(|size| size == 0 || size >= smallest_source);
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        if is_suspect && (storage.is_immutable || self.context.is_egl_image_sibling(gl, self.name))
        {
            self.remember_refusal(REASON);
            return Err(Error::unsupported(format!("{self}: {REASON}")));
        }
        Ok(())
    }
}

impl GraphicsObject for GlImage {
    fn shape(&self) -> Result<ObjectShape> {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        let storage = self.image_name().storage(gl, &self.context)?;
        let info = self.info(storage)?;
        lock(&self.sharing).latest = Some((info, storage));
        Ok(ObjectShape::Image(info))
    }
}

impl Registrable for GlImage {
    /// Why the driver cannot share the image rightly, as it was when its shape was last asked for.
    fn reason_to_stage(&self) -> Option<&'static str> {
        let sharing = lock(&self.sharing);
        let (info, storage) = sharing.latest?;
        let has_layers = matches!(self.target, GlTarget::Texture2DArray | GlTarget::CubeMap);
        let texel_bits = 8 * self.texel.channel().size();
        if storage.is_offset_view {
            Some(
                "it is a view, which the driver would map from the first layer and level of its \
                 storage. Register the texture that it is a view of, and use `layer` or `level`",
            )
        } else if storage.has_memory_offset {
            Some(MEMORY_OFFSET_REASON)
        } else if storage.is_sparse {
            Some("the driver shares no sparse texture. Use one without GL_TEXTURE_SPARSE_ARB")
        } else if storage.base_level != 0 && has_layers || storage.is_base_beyond_view {
            // The driver gives single layers and faces of the right size over the wrong memory, and
            // clamps a view's base level to the levels of its parent.
            Some("the driver would misplace its layers or levels. Set GL_TEXTURE_BASE_LEVEL to 0")
        } else if storage.is_partial_chain {
            // Depending on the order in which they were made, the driver refuses the later levels
            // or shows zeros in them.
            Some(
                "its mip chain is incomplete, and the driver may lose levels of that. Set \
                 GL_TEXTURE_MAX_LEVEL to its last level",
            )
        } else if storage
            .stored_channel
            .is_some_and(|it| it.bits != texel_bits)
        {
            Some("GL stores its unsized format in another way than CUDA's. Use a sized format")
        } else {
            let (refused, reason) = sharing.refusal?;
            (refused == info).then_some(reason)
        }
    }

    fn register(&self, access: Access) -> Result<CUgraphicsResource> {
        self.refuse_part_of_egl_source()?;
        let flags = access.register_flags() | self.uses.register_flags();
        // SAFETY: the pointer is to a live handle, and the driver checks the rest.
        output(|raw| unsafe {
            sys::cuGraphicsGLRegisterImage(raw, self.name, self.target.as_raw(), flags)
        })
        .inspect_err(|error| self.note_refusal(error))
        .map_err(crate::diagnosis::explain_refusal)
    }
}
