//! One GL context: its functions, and how to tell that it is current.

use super::features::GlFeatures;
use super::gl::{self, Gl};
use super::state::Programs;
use super::version::GlVersion;
use crate::error::{Error, Result};
use crate::graphics::{Claims, Gate, GraphicsApi};
use crate::sys::window_system::ContextHandle;
use crate::util::lock;
use once_cell::sync::OnceCell;
use std::ffi::{CStr, CString, c_void};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};

/// Every connected context. Two connections to one context find the same gate here, and two
/// contexts of one share group the same claims.
static CONNECTED: Mutex<Vec<ConnectedContext>> = Mutex::new(Vec::new());

/// An entry of [`CONNECTED`], which keeps nothing alive.
struct ConnectedContext {
    context: Weak<GlContext>,
    gate: Weak<Gate>,
}

/// One of the application's GL contexts, as the crate knows it.
///
/// A GL call goes to whichever context is current, where the same name may be another object. So
/// the functions are lent only as a [`CurrentGl`], after a check that this context is current. The
/// window system's handle alone cannot settle that, because a new context may get the handle of a
/// destroyed one. The check therefore also looks for a [`ShareGroupMarker`].
pub(crate) struct GlContext {
    functions: Gl,
    handle: ContextHandle,
    marker: ShareGroupMarker,
    /// The buffer of one byte that `buffer_marks` copies through, made on first use.
    pub scratch_buffer: OnceCell<u32>,
    pub programs: Programs,
    pub version: GlVersion,
    pub features: GlFeatures,
    /// The objects that have a resource, in this context or in another of its share group.
    pub claims: Arc<Claims>,
}

// SAFETY: the raw pointers are function addresses, which never change.
unsafe impl Sync for GlContext {}

impl GlContext {
    /// Connects to the current GL context, and returns it with its gate. If it is connected
    /// already, both are the existing ones.
    ///
    /// # Safety
    /// `loader` returns that context's functions, or null.
    pub unsafe fn connect(
        mut loader: impl FnMut(&CStr) -> *const c_void,
    ) -> Result<(Arc<Self>, Arc<Gate>)> {
        let handle = ContextHandle::current().ok_or(Error::NoGlContext)?;
        let functions =
            Gl::load_with(|name| CString::new(name).map_or(std::ptr::null(), |name| loader(&name)));
        if !handle.is_current() {
            return Err(Error::invalid(
                "the loader changed the current GL context. Have it only look up functions",
            ));
        }
        // SAFETY: the context is still current, and these are its functions.
        let current = unsafe { CurrentGl::new(&functions) };
        current.check_version_and_functions()?;
        Gate::adopt_orphans();

        let mut connected = lock(&CONNECTED);
        connected.retain(|entry| entry.context.strong_count() > 0);
        let mut share_group_claims = None;
        for entry in connected.iter() {
            let Some(context) = entry.context.upgrade() else {
                continue;
            };
            let is_same_share_group = context.marker.is_visible(current);
            if !is_same_share_group {
                continue;
            }
            if let Some(gate) = entry.gate.upgrade().filter(|_| context.handle.is_current()) {
                return Ok((context, gate));
            }
            share_group_claims = Some(context.claims.clone());
        }
        let marker = ShareGroupMarker::new(current);
        let version = current.version();
        let features = GlFeatures::query(current, version);
        let context = Arc::new(Self {
            functions,
            handle,
            marker,
            scratch_buffer: OnceCell::new(),
            programs: Programs::default(),
            version,
            features,
            claims: share_group_claims.unwrap_or_default(),
        });
        let gate = Gate::new(context.clone());
        connected.push(ConnectedContext {
            context: Arc::downgrade(&context),
            gate: Arc::downgrade(&gate),
        });
        Ok((context, gate))
    }

    /// Lends the functions, or fails if this context is not current on this thread.
    pub fn current(&self) -> Result<CurrentGl<'_>> {
        if !self.handle.is_current() {
            return Err(if ContextHandle::current().is_some() {
                Error::WrongGlContext
            } else {
                Error::NoGlContext
            });
        }
        // SAFETY: a context with our handle is current, so it is ours or a successor from the same
        // library.
        let current = unsafe { CurrentGl::new(&self.functions) };
        if self.marker.is_visible(current) {
            Ok(current)
        } else {
            Err(Error::WrongGlContext)
        }
    }

    /// Whether level 0 of a 2D texture shares its memory with an EGL image.
    pub fn is_egl_image_sibling(&self, _: CurrentGl<'_>, texture: u32) -> bool {
        // SAFETY: the context is current.
        unsafe { self.handle.is_egl_image_sibling(texture) }
    }

    /// The name of the marker's shader object. `glUseProgram` always refuses it, which is how an
    /// `ErrorScope` raises `GL_INVALID_OPERATION`.
    pub fn shader(&self) -> u32 {
        self.marker.shader
    }

    /// Orders later commands of the kinds in `barriers` after what shaders have stored. In a GL
    /// without barriers, shaders cannot store.
    pub fn memory_barrier(&self, gl: CurrentGl<'_>, barriers: u32) {
        if self.features.has_memory_barriers {
            // SAFETY: the context is current, and has the function.
            unsafe { gl.MemoryBarrier(barriers) };
        }
    }

    /// Lends the functions without the check of [`current`](Self::current).
    ///
    /// # Safety
    /// This context is current while the result is used, as it is once its gate has admitted a
    /// call.
    pub unsafe fn assume_current(&self) -> CurrentGl<'_> {
        // SAFETY: the caller vouches for it.
        unsafe { CurrentGl::new(&self.functions) }
    }
}

impl GraphicsApi for GlContext {
    fn check_and_lock(&self) -> Result<()> {
        crate::sys::refuse_forked_child()?;
        self.current().map(drop)
    }

    fn is_gone(&self) -> bool {
        // If the handle is current and the marker is missing, a new context has taken the handle.
        self.handle.is_current() && self.check_and_lock().is_err()
    }
}

impl Drop for GlContext {
    fn drop(&mut self) {
        if self.check_and_lock().is_ok() {
            // SAFETY: the context is current, and the objects are ours. GL ignores the name 0.
            unsafe {
                self.programs.delete(&self.functions);
                self.functions.DeleteShader(self.marker.shader);
                self.functions
                    .DeleteBuffers(1, self.scratch_buffer.get().unwrap_or(&0));
            }
        }
    }
}

/// The functions of the context that is current on this thread.
///
/// A function that takes one may call GL without a check of its own. That is what a SAFETY comment
/// relies on when it says that the context is current.
#[derive(Clone, Copy)]
pub(crate) struct CurrentGl<'a>(&'a Gl);

impl std::ops::Deref for CurrentGl<'_> {
    type Target = Gl;

    fn deref(&self) -> &Gl {
        self.0
    }
}

impl<'a> CurrentGl<'a> {
    /// Vouches for a table of functions.
    ///
    /// # Safety
    /// A context that these functions belong to is current while the result is used.
    unsafe fn new(functions: &'a Gl) -> Self {
        Self(functions)
    }

    /// Reads a piece of GL state with `glGetIntegerv`. `name` must be one that has a single value.
    pub fn integer(self, name: u32) -> i32 {
        let mut value = 0;
        // SAFETY: the context is current, and callers name state of one value.
        unsafe { self.GetIntegerv(name, &mut value) };
        value
    }

    /// Asks GL for its version.
    pub fn version(self) -> GlVersion {
        GlVersion::parse(&self.string(gl::VERSION))
    }

    /// Reads a string with `glGetString`. It is empty if GL has none of that name.
    pub fn string(self, name: u32) -> String {
        // SAFETY: the context is current, and GL returns null or a static C string.
        unsafe {
            let text = self.GetString(name);
            if text.is_null() {
                String::new()
            } else {
                CStr::from_ptr(text.cast()).to_string_lossy().into_owned()
            }
        }
    }

    /// Whether the context lists the extension.
    pub fn has_extension(self, name: &str) -> bool {
        (0..self.integer(gl::NUM_EXTENSIONS) as u32).any(|index| {
            // SAFETY: the context is current, and GL returns null or a static C string.
            unsafe {
                let text = self.GetStringi(gl::EXTENSIONS, index);
                !text.is_null() && CStr::from_ptr(text.cast()).to_bytes() == name.as_bytes()
            }
        })
    }

    /// Refuses a context that is too old, and a loader that missed core functions, since a call of
    /// a missing function would panic.
    fn check_version_and_functions(self) -> Result<()> {
        let missing = || {
            Error::invalid(
                "the loader returned null for a core GL function. Pass one that finds them all, \
                 such as glutin's `get_proc_address`; `wglGetProcAddress` alone misses those of \
                 GL 1.1",
            )
        };
        if !self.GetString.is_loaded() {
            return Err(missing());
        }
        let text = self.string(gl::VERSION);
        if !GlVersion::parse(&text).is_supported() {
            return Err(Error::unsupported(format!(
                "the GL context has the version `{text}`. Create one for OpenGL 3.3 or OpenGL ES \
                 3.0, or later"
            )));
        }
        let needed = [
            &self.GetIntegerv,
            &self.GetStringi,
            &self.CreateShader,
            &self.GetShaderSource,
            &self.GetBufferParameteri64v,
        ];
        if needed.iter().all(|function| function.is_loaded()) {
            Ok(())
        } else {
            Err(missing())
        }
    }
}

/// A shader object with a unique source text, which identifies a share group.
///
/// GL has no name for a share group. But only the contexts of the group that made this shader can
/// read its text, and no group that is created later can.
struct ShareGroupMarker {
    shader: u32,
    text: String,
}

impl ShareGroupMarker {
    fn new(gl: CurrentGl<'_>) -> Self {
        // Each `RandomState` has new keys, so this hash is a random number.
        let text = format!("// cuda-interop {:016x}", RandomState::new().hash_one(0));
        // SAFETY: the context is current, and the one string is passed with its length.
        let shader = unsafe {
            let shader = gl.CreateShader(gl::VERTEX_SHADER);
            gl.ShaderSource(shader, 1, &text.as_ptr().cast(), &(text.len() as i32));
            shader
        };
        Self { shader, text }
    }

    /// Whether the current context belongs to the share group that made this marker.
    fn is_visible(&self, gl: CurrentGl<'_>) -> bool {
        let mut source = [0u8; 48];
        // SAFETY: the context is current, and the length is the buffer's.
        unsafe {
            if gl.IsShader(self.shader) == gl::TRUE {
                gl.GetShaderSource(
                    self.shader,
                    source.len() as i32,
                    std::ptr::null_mut(),
                    source.as_mut_ptr().cast(),
                );
            }
        }
        source.starts_with(self.text.as_bytes())
    }
}
