//! EGL images. The driver does not map them, and leaves all synchronisation to us.

use super::GlInterop;
use super::context::GlContext;
use crate::driver::{Intent, Stream};
use crate::error::{Error, ErrorCode, Result};
use crate::format::{Texel, TexelFormat};
use crate::graphics::{
    Access, Backing, Claim, Contents, GraphicsResource, ImageArrays, ImageInfo, ObjectShape,
    Transport, kind,
};
use crate::memory::Tracked;
use crate::memory::copy::ArrayHandle;
use crate::sys::{
    self, CUgraphicsResource, CUgraphicsResource_st, CUmipmappedArray, Handle, egl, output,
};
use crate::texture::{ArrayKind, ArrayShape, ImagePart, ImageUse};
use std::ffi::c_void;
use std::sync::Arc;

/// The namespace in which EGL images are claimed. Those of GL's objects are GL constants, none of
/// which is 0.
const NAMESPACE: u32 = 0;

impl GlInterop {
    /// Registers an `EGLImage` of one plane, such as one of a `GL_RGBA8` or `GL_R8` texture.
    ///
    /// The driver orders nothing for an EGL image, so each map waits on the host for this GL
    /// context (`glFinish`), and each unmap for the stream. Prefer
    /// [`register_image`](Self::register_image) where the texture is yours. GL is not told of
    /// CUDA's writes: draws see them, but `glGetTexImage` may return its own older copy.
    ///
    /// # Safety
    /// - `image` is a live `EGLImage`, and stays so until the resource is unregistered. After a
    ///   drop without the GL context or during a graph capture, a later call does that.
    /// - While it is mapped nothing else uses its memory, and at each map other contexts and APIs
    ///   have finished with it.
    #[doc(alias = "cuGraphicsEGLRegisterImage")]
    pub unsafe fn register_egl_image<T: Texel>(
        &self,
        image: *mut c_void,
        access: Access,
    ) -> Result<GraphicsResource<kind::Image<T>>> {
        self.gate.admit()?;
        if self.transport() == Transport::Staged {
            return Err(Error::unsupported(
                "an EGL image cannot be staged. Bind it to a texture, and register that",
            ));
        }
        if image.is_null() {
            return Err(Error::invalid(
                "the EGL image is `EGL_NO_IMAGE`. Check why `eglCreateImage` failed",
            ));
        }
        let claim = self.context.claims.claim(
            NAMESPACE,
            image.addr(),
            format_args!("EGL image {image:p}"),
        )?;
        let backing = EglImage {
            context: self.context.clone(),
            image: Handle(image),
            texel: T::FORMAT,
            registered: None,
            frame: None,
            _claim: claim,
        };
        GraphicsResource::new(self.cuda(), &self.gate, backing, access)
    }
}

/// The backing of an EGL image, which is in CUDA's reach for as long as it is registered.
///
/// With no map and unmap to order the two APIs, each hand-over waits on the host instead.
struct EglImage {
    context: Arc<GlContext>,
    image: Handle<c_void>,
    texel: TexelFormat,
    /// The driver's handle, and the access that it was registered with.
    registered: Option<(Handle<CUgraphicsResource_st>, Access)>,
    /// The image's one array, which lasts as long as the registration.
    frame: Option<ArrayHandle>,
    _claim: Claim,
}

impl EglImage {
    /// Registers the image, unless it is registered with this access already.
    fn register(&mut self, access: Access) -> Result<CUgraphicsResource> {
        if let Some((raw, _)) = self
            .registered
            .filter(|(_, registered)| *registered == access)
        {
            return Ok(raw.0);
        }
        self.detach()?;
        let flags = access.map_flags();
        // SAFETY: the user vouched for the image, and the pointer is to a live handle.
        let registered =
            output(|raw| unsafe { egl::cuGraphicsEGLRegisterImage(raw, self.image.0, flags) });
        let raw = registered.map_err(|error| match error.code() {
            Some(ErrorCode::INVALID_VALUE) => Error::unsupported(
                "the driver does not take this EGL image's format. Use GL_RGBA8 or GL_R8, or \
                 register the texture itself",
            ),
            _ => error,
        })?;
        self.registered = Some((Handle(raw), access));
        Ok(raw)
    }
}

impl Backing for EglImage {
    fn transport(&self) -> Transport {
        Transport::Registered
    }

    fn prepare(&mut self, access: Access) -> Result<ObjectShape> {
        let raw = self.register(access)?;
        // SAFETY: the resource is registered, and the pointer is to a live struct.
        let frame =
            output(|frame| unsafe { egl::cuGraphicsResourceGetMappedEglFrame(frame, raw, 0, 0) })?;
        let is_one_array = frame.frameType == egl::CU_EGL_FRAME_TYPE_ARRAY
            && frame.planeCount == 1
            && frame.depth <= 1;
        let Some(actual) =
            TexelFormat::from_raw(frame.cuFormat, frame.numChannels).filter(|_| is_one_array)
        else {
            return Err(Error::unsupported(
                "the EGL image is planar, pitched or 3D. Make it from a 2D texture of one plane",
            ));
        };
        if actual != self.texel {
            return Err(Error::TexelMismatch {
                object: format!("EGL image {:p}", self.image.0),
                format: format!("CUeglColorFormat {}", frame.eglColorFormat),
                actual,
                asked: self.texel,
                padded: false,
            });
        }
        // SAFETY: the array lives as long as the registration, and the pointer is to a live struct.
        let flags = output(|descriptor| unsafe {
            sys::cuArray3DGetDescriptor_v2(descriptor, frame.frame[0])
        })?
        .Flags;
        self.frame = Some(Handle(frame.frame[0]));
        let shape = ArrayShape::new(
            [frame.width as usize, frame.height as usize],
            ArrayKind::Plain,
            actual,
            ImageUse::from_array_flags(flags),
        );
        Ok(ObjectShape::Image(ImageInfo {
            shape,
            levels: 1,
            base_level: 0,
            has_unused_levels: false,
            native_format: frame.eglColorFormat,
        }))
    }

    fn raw(&self) -> Option<CUgraphicsResource> {
        self.registered.map(|(raw, _)| raw.0)
    }

    fn hand_to_cuda(&mut self, _: &Stream) -> Result<Contents> {
        // SAFETY: the gate has admitted the caller, so the context is current.
        unsafe { self.context.assume_current().Finish() };
        Ok(Contents::Arrays)
    }

    fn arrays(&mut self) -> &mut dyn ImageArrays {
        self
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        stream.wait_on_host()
    }

    fn detach(&mut self) -> Result<()> {
        self.frame = None;
        let Some((raw, _)) = self.registered.take() else {
            return Ok(());
        };
        // SAFETY: the resource is registered, `hand_back` has waited for its work, and its handle
        // is forgotten here.
        unsafe { sys::cuGraphicsUnregisterResource(raw.0) }
    }
}

impl ImageArrays for EglImage {
    fn array(&mut self, _: ImagePart, _: Intent, _: &Tracked) -> Result<ArrayHandle> {
        Ok(self.frame.expect("`prepare` has found the frame"))
    }

    fn mipmapped(&mut self, _: &Tracked) -> Result<CUmipmappedArray> {
        Err(Error::invalid(
            "an EGL image has no mip levels. Use `array`, and a sampler without mip settings",
        ))
    }
}
