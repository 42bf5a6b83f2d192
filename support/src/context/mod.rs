//! OpenGL contexts that show no window, for the tests, the benchmarks and headless runs of the
//! examples.

#[cfg(unix)]
mod egl;
#[cfg(unix)]
mod glx;
#[cfg(unix)]
mod variant;
#[cfg(windows)]
mod wgl;

use std::ffi::{CStr, CString, c_void};
use std::sync::Once;

use cuda_interop::{GlInterop, GlOptions};
use glutin::config::{Config, ConfigTemplateBuilder};
use glutin::context::{
    ContextApi, ContextAttributesBuilder, GlProfile, PossiblyCurrentContext, Version,
};
use glutin::display::{Display, GetGlDisplay};
use glutin::prelude::*;
#[cfg(unix)]
use glutin::surface::{PbufferSurface, Surface};
use winit::raw_window_handle::RawWindowHandle;

use crate::Fallible;
#[cfg(unix)]
pub use variant::Variant;

/// The kind of OpenGL that a context offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// The newest core profile that the driver has.
    Gl,
    /// The 3.3 core profile. Mesa answers with its newest.
    Gl33,
    Gles3,
}

impl Api {
    /// The versions to ask for, best first. NVIDIA's driver gives exactly the version that was
    /// asked for.
    fn versions(self) -> Vec<ContextApi> {
        let gl = |major, minor| ContextApi::OpenGl(Some(Version::new(major, minor)));
        match self {
            Self::Gl => (0..=6)
                .rev()
                .map(|minor| gl(4, minor))
                .chain([gl(3, 3)])
                .collect(),
            Self::Gl33 => vec![gl(3, 3)],
            Self::Gles3 => vec![ContextApi::Gles(Some(Version::new(3, 0)))],
        }
    }
}

/// A context with no usable default framebuffer, unless it is a `Variant::Surface`: draw into a
/// `gl_util::Framebuffer`.
pub struct HiddenContext {
    context: PossiblyCurrentContext,
    drawable: Drawable,
    config: Config,
    api: Api,
}

/// What a context is made current on.
enum Drawable {
    #[cfg(unix)]
    Surfaceless,
    #[cfg(unix)]
    Pbuffer(Surface<PbufferSurface>),
    #[cfg(windows)]
    Window(wgl::HiddenSurface),
}

impl HiddenContext {
    /// Makes a context and makes it current: through EGL, on an NVIDIA GPU if there is one, or
    /// through WGL on Windows.
    pub fn new(api: Api) -> Fallible<Self> {
        #[cfg(unix)]
        let context = egl::on_best_device(api, |config| {
            Self::create(config, Drawable::Surfaceless, api, None)
        });
        #[cfg(windows)]
        let context = wgl::open().and_then(|(config, surface)| {
            Self::create(config, Drawable::Window(surface), api, None)
        });
        context.map_err(|error| format!("cannot create an OpenGL context: {error}").into())
    }

    /// Makes a GLX context on `$DISPLAY` and makes it current. A thread cannot switch straight
    /// between EGL and GLX: release or drop the one before making the other current.
    #[cfg(unix)]
    pub fn glx() -> Fallible<Self> {
        let create = |config| {
            let drawable = Drawable::Pbuffer(glx::pbuffer(&config)?);
            Self::create(config, drawable, Api::Gl, None)
        };
        glx::config()
            .and_then(create)
            .map_err(|error| format!("cannot create a GLX context: {error}").into())
    }

    /// Makes another context in this one's share group, and makes it current.
    pub fn sharing(&self) -> Fallible<Self> {
        let drawable = match self.drawable {
            #[cfg(unix)]
            Drawable::Pbuffer(_) => Drawable::Pbuffer(glx::pbuffer(&self.config)?),
            #[cfg(windows)]
            Drawable::Window(_) => Drawable::Window(wgl::HiddenSurface::new(&self.config)?),
            #[cfg(unix)]
            Drawable::Surfaceless => Drawable::Surfaceless,
        };
        Self::create(self.config.clone(), drawable, self.api, Some(&self.context))
    }

    fn create(
        config: Config,
        drawable: Drawable,
        api: Api,
        share: Option<&PossiblyCurrentContext>,
    ) -> Fallible<Self> {
        let window = match &drawable {
            #[cfg(windows)]
            Drawable::Window(surface) => Some(surface.window_handle()),
            #[cfg(unix)]
            _ => None,
        };
        // SAFETY: the window belongs to `drawable`, which is dropped after the context.
        let context = unsafe { create_context(&config, api, window, share)? };
        let this = Self {
            context,
            drawable,
            config,
            api,
        };
        this.try_make_current()?;
        load_gl(&this.config.display());
        Ok(this)
    }

    /// Makes this context current on this thread.
    ///
    /// # Panics
    ///
    /// If the window system refuses.
    pub fn make_current(&self) {
        self.try_make_current()
            .expect("cannot make the GL context current");
    }

    fn try_make_current(&self) -> glutin::error::Result<()> {
        match (&self.drawable, &self.context) {
            #[cfg(unix)]
            (Drawable::Surfaceless, PossiblyCurrentContext::Egl(egl)) => {
                egl.make_current_surfaceless()
            }
            #[cfg(unix)]
            (Drawable::Surfaceless, _) => {
                unreachable!("only EGL contexts are made without a surface")
            }
            #[cfg(unix)]
            (Drawable::Pbuffer(pbuffer), context) => context.make_current(pbuffer),
            #[cfg(windows)]
            (Drawable::Window(window), context) => context.make_current(window.surface()),
        }
    }

    /// Leaves this thread with no current context.
    ///
    /// # Panics
    ///
    /// If the window system refuses.
    pub fn release(&self) {
        // WGL's release does nothing unless this context is the current one.
        #[cfg(windows)]
        self.make_current();
        self.context
            .make_not_current_in_place()
            .expect("cannot release the GL context");
    }

    /// The address of the GL function `name`, as a loader gives it.
    pub fn proc_address(&self, name: &CStr) -> *const c_void {
        self.config.display().get_proc_address(name)
    }

    /// The `EGLDisplay` and the `EGLContext`.
    ///
    /// # Panics
    ///
    /// If this is a GLX context.
    #[cfg(unix)]
    pub fn raw_egl(&self) -> (*const c_void, *const c_void) {
        use glutin::context::{AsRawContext, RawContext};
        use glutin::display::{AsRawDisplay, RawDisplay};

        match (
            self.config.display().raw_display(),
            self.context.raw_context(),
        ) {
            (RawDisplay::Egl(display), RawContext::Egl(context)) => (display, context),
            _ => panic!("not an EGL context"),
        }
    }

    /// Connects to CUDA, with no staging. This context must be current; it is not made so.
    pub fn interop(&self) -> cuda_interop::Result<GlInterop> {
        self.interop_with(GlOptions::new())
    }

    /// Like `interop`, with settings.
    pub fn interop_with(&self, options: GlOptions) -> cuda_interop::Result<GlInterop> {
        crate::connect(|name| self.proc_address(name), options)
    }
}

impl Drop for HiddenContext {
    fn drop(&mut self) {
        // EGL and GLX put off destroying a context for as long as it is current.
        if self.context.is_current()
            && let Err(error) = self.context.make_not_current_in_place()
        {
            log::warn!("cannot release the GL context: {error}");
        }
    }
}

/// A template that matches any RGB config. Drawing goes to framebuffer objects, so the config
/// hardly matters.
pub(super) fn any_config() -> ConfigTemplateBuilder {
    ConfigTemplateBuilder::new()
        .with_alpha_size(0)
        .with_depth_size(0)
        .with_stencil_size(0)
}

/// Creates a context of the best version that `api` allows. It is not yet current.
///
/// # Safety
///
/// `window`, if given, outlives the context.
pub(super) unsafe fn create_context(
    config: &Config,
    api: Api,
    window: Option<RawWindowHandle>,
    share: Option<&PossiblyCurrentContext>,
) -> Fallible<PossiblyCurrentContext> {
    let mut refusal = String::new();
    for version in api.versions() {
        let mut attributes = ContextAttributesBuilder::new().with_context_api(version);
        if api != Api::Gles3 {
            attributes = attributes.with_profile(GlProfile::Core);
        }
        if let Some(share) = share {
            attributes = attributes.with_sharing(share);
        }
        let attributes = attributes.build(window);
        // SAFETY: the caller keeps the window alive.
        match unsafe { config.display().create_context(config, &attributes) } {
            Ok(context) => return Ok(context.treat_as_possibly_current()),
            Err(error) => refusal = error.to_string(),
        }
    }
    let wanted = if api == Api::Gles3 {
        "OpenGL ES 3"
    } else {
        "OpenGL 3.3"
    };
    Err(format!("the driver offers no {wanted} ({refusal})").into())
}

/// Fills the `gl` crate's global table, only once because other threads may be calling through it.
/// WGL needs a context to be current for this.
pub(super) fn load_gl(display: &Display) {
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        gl::load_with(|name| {
            CString::new(name).map_or(std::ptr::null(), |name| display.get_proc_address(&name))
        });
    });
}
