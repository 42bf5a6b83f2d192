//! An OpenCL context that shares with a GL context.

use super::platforms::Platform;
use crate::error::{Error, ErrorKind, Result, log_drop};
use crate::graphics::{Claim, Claims, Gate};
use crate::opengl::GlTarget;
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::storage::ImageName;
use crate::util::{Registry, contain_panic};
use opencl3::context::Context;
use opencl3::device::Device;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// An OpenCL context on one device, with the GL context that it shares with and what is known of
/// its driver. A `ClInterop`, its clones and its resources all hold the same one.
pub(super) struct Connection {
    pub gl: Arc<GlContext>,
    /// The GL context's gate, which CUDA's connections to that context use too.
    pub gate: Arc<Gate>,
    pub platform: Platform,
    pub device: Device,
    /// Releasing this needs the GL context, so the drop hands it to the gate.
    pub context: ManuallyDrop<Context>,
    /// Whether `cl_khr_gl_event` orders each acquire and release with the current GL context.
    pub has_gl_event: bool,
    /// Whether it is NVIDIA's driver, which reads and writes some textures at wrong places.
    pub is_nvidia: bool,
    /// The claims on textures that have a resource here, by GL's name.
    textures: Registry<u32, ImageClaim>,
}

/// This connection's claim on a whole image.
///
/// OpenCL shares a texture level by level and face by face, so one texture may have several
/// resources. They hold this claim together, which keeps CUDA and other connections from the image.
pub(super) struct ImageClaim {
    /// The levels and faces that have a resource.
    pub parts: Arc<Claims>,
    _claim: Claim,
}

impl Connection {
    /// Makes a context on `device` that shares with `gl`, which must be current.
    pub fn new(gl: &Arc<GlContext>, gate: &Arc<Gate>, device: Device) -> Result<Self> {
        let platform = Platform::of(device)?;
        let extensions = platform.extensions(&[device])?;
        platform.check_knows_gl(gl.current()?, &extensions)?;
        let has_gl_event = extensions.iter().any(|name| name == "cl_khr_gl_event");
        let is_nvidia = platform.vendor()?.starts_with("NVIDIA");
        let raw_context = platform.create_context(gl.current()?, device)?;
        let context = ManuallyDrop::new(Context::new(raw_context, &[device.id()]));
        Ok(Self {
            gl: gl.clone(),
            gate: gate.clone(),
            platform,
            device,
            context,
            has_gl_event,
            is_nvidia,
            textures: Registry::new(),
        })
    }

    /// Connects to the first of `devices` that works. If none does, the error is the first one's.
    pub fn on_any(gl: &Arc<GlContext>, gate: &Arc<Gate>, devices: Vec<Device>) -> Result<Self> {
        let mut first_refusal = None;
        for device in devices {
            match Self::new(gl, gate, device) {
                Ok(connection) => return Ok(connection),
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        Err(first_refusal.expect("there is at least one device"))
    }

    /// Checks that the GL context is current, runs the clean-ups that waited for that, and lends
    /// GL's functions.
    pub fn current_gl(&self) -> Result<CurrentGl<'_>> {
        self.gate.admit()?;
        // SAFETY: the gate has just checked it, and no call of this module changes the current
        // context.
        Ok(unsafe { self.gl.assume_current() })
    }

    /// Claims an image for this connection, or finds the claim that another of its levels or faces
    /// has made. A renderbuffer has only one part, so its claim is never shared.
    pub fn claim_image(&self, image: ImageName) -> Result<Arc<ImageClaim>> {
        let claim = || {
            Ok(Arc::new(ImageClaim {
                parts: Arc::default(),
                _claim: image.claim(&self.gl)?,
            }))
        };
        if image.target == GlTarget::Renderbuffer {
            return claim();
        }
        self.textures.find_or_make(image.name, claim)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // The gate discards the job if the GL context is gone, and then no OpenCL call may be made.
        // So the context stays in a `ManuallyDrop` until the job runs.
        // SAFETY: the field is not used again.
        let context = ManuallyDrop::new(unsafe { ManuallyDrop::take(&mut self.context) });
        let released = self.gate.run_or_defer(move || {
            // opencl3's drop panics where the release fails.
            contain_panic(|| drop(ManuallyDrop::into_inner(context))).ok_or_else(|| {
                Error::graphics(
                    "clReleaseContext",
                    ErrorKind::Other,
                    "the driver refused it",
                )
            })
        });
        log_drop("release an OpenCL context", released);
    }
}
