//! An OpenCL context that shares with a GL context.

use super::platforms::Platform;
use crate::error::{Error, Result, log_drop};
use crate::graphics::{Claim, Claims, Gate};
use crate::opengl::GlTarget;
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::storage::ImageName;
use crate::util::{Registry, contain_panic};
use opencl3::context::Context;
use opencl3::device::Device;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub(super) struct Connection {
    pub gl: Arc<GlContext>,
    pub gate: Arc<Gate>,
    pub platform: Platform,
    pub device: Device,
    /// Released inside the gate.
    pub context: ManuallyDrop<Context>,
    /// Whether `cl_khr_gl_event` orders each acquire and release with the current GL context.
    pub has_gl_event: bool,
    /// NVIDIA's driver steps from layer to layer as if the array had one level, and so overwrites
    /// the other levels.
    pub corrupts_mipmapped_arrays: bool,
    textures: Registry<u32, ImageClaim>,
}

/// Keeps CUDA and other connections from an image, while each of its levels and faces may have a
/// resource here.
pub(super) struct ImageClaim {
    pub parts: Arc<Claims>,
    _claim: Claim,
}

impl Connection {
    pub fn new(gl: &Arc<GlContext>, gate: &Arc<Gate>, device: Device) -> Result<Self> {
        let platform = Platform::of(device)?;
        let extensions = platform.extensions(&[device])?;
        platform.check_knows_gl(gl.current()?, &extensions)?;
        let has_gl_event = extensions.iter().any(|name| name == "cl_khr_gl_event");
        let corrupts_mipmapped_arrays = platform.vendor()?.starts_with("NVIDIA");
        let context = ManuallyDrop::new(Context::new(
            platform.create_context(gl.current()?, device)?,
            &[device.id()],
        ));
        Ok(Self {
            gl: gl.clone(),
            gate: gate.clone(),
            platform,
            device,
            context,
            has_gl_event,
            corrupts_mipmapped_arrays,
            textures: Registry::new(),
        })
    }

    /// Checks that the GL context is current, and finishes what waited for it.
    pub fn current_gl(&self) -> Result<CurrentGl<'_>> {
        self.gate.admit()?;
        // SAFETY: the gate has just checked it, and no call of this module changes the current
        // context.
        Ok(unsafe { self.gl.assume_current() })
    }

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
        // SAFETY: the field is not used again.
        let context = ManuallyDrop::new(unsafe { ManuallyDrop::take(&mut self.context) });
        // A job that is discarded, because the GL context is gone, must make no OpenCL call.
        let released = self.gate.run_or_defer(move || {
            // opencl3's drop panics where the release fails.
            contain_panic(|| drop(ManuallyDrop::into_inner(context))).ok_or_else(|| {
                Error::Graphics {
                    call: "clReleaseContext",
                    reason: "the driver refused it".into(),
                }
            })
        });
        log_drop("release an OpenCL context", released);
    }
}
