//! One GL context: its functions, and how to tell that it is current.

use super::gl::{self, Gl};
use crate::error::{Error, Result};
use crate::graphics::{Claims, Gate, GraphicsApi};
use crate::sys::window_system::ContextHandle;
use crate::util::lock;
use once_cell::sync::OnceCell;
use std::ffi::{CStr, CString, c_void};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};

/// Every connected context, so that two connections to one share their gate, and a share group its
/// claims.
static CONNECTED: Mutex<Vec<(Weak<GlContext>, Weak<Gate>)>> = Mutex::new(Vec::new());

pub(crate) struct GlContext {
    functions: Gl,
    handle: ContextHandle,
    marker: ShareGroupMarker,
    /// A buffer of one byte that nothing reads.
    pub sink: OnceCell<u32>,
    pub version: GlVersion,
    pub claims: Arc<Claims>,
}

// SAFETY: the raw pointers are function addresses, which never change.
unsafe impl Sync for GlContext {}

impl GlContext {
    /// Finds or makes the connection to the current context.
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
        current.check_version()?;
        Gate::adopt_orphans();

        let mut connected = lock(&CONNECTED);
        connected.retain(|(context, _)| context.strong_count() > 0);
        let mut claims = None;
        for (context, gate) in connected.iter() {
            let Some(context) = context
                .upgrade()
                .filter(|context| context.marker.is_visible(current))
            else {
                continue;
            };
            if let Some(gate) = gate.upgrade().filter(|_| context.handle.is_current()) {
                return Ok((context, gate));
            }
            claims = Some(context.claims.clone());
        }
        let (marker, version) = (ShareGroupMarker::new(current), current.version());
        let context = Arc::new(Self {
            functions,
            handle,
            marker,
            sink: OnceCell::new(),
            version,
            claims: claims.unwrap_or_default(),
        });
        let gate = Gate::new(context.clone());
        connected.push((Arc::downgrade(&context), Arc::downgrade(&gate)));
        Ok((context, gate))
    }

    /// The functions, if this context is current.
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

    /// The name of a shader object, which is no valid name of a program.
    pub fn shader(&self) -> u32 {
        self.marker.shader
    }

    /// The functions, with no check.
    ///
    /// # Safety
    /// This context is current while the result is used, as it is inside its gate.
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
        self.handle.is_current() && self.check_and_lock().is_err()
    }
}

impl Drop for GlContext {
    fn drop(&mut self) {
        if self.check_and_lock().is_ok() {
            // SAFETY: the context is current, and both objects are ours. GL ignores the name 0.
            unsafe {
                self.functions.DeleteShader(self.marker.shader);
                self.functions
                    .DeleteBuffers(1, self.sink.get().unwrap_or(&0));
            }
        }
    }
}

/// The functions of the context that is current on this thread.
#[derive(Clone, Copy)]
pub(crate) struct CurrentGl<'a>(&'a Gl);

impl std::ops::Deref for CurrentGl<'_> {
    type Target = Gl;

    fn deref(&self) -> &Gl {
        self.0
    }
}

impl<'a> CurrentGl<'a> {
    /// # Safety
    /// A context that these functions belong to is current while the result is used.
    unsafe fn new(functions: &'a Gl) -> Self {
        Self(functions)
    }

    /// State that is one integer.
    pub fn integer(self, name: u32) -> i32 {
        let mut value = 0;
        // SAFETY: the context is current, and callers name state of one value.
        unsafe { self.GetIntegerv(name, &mut value) };
        value
    }

    pub fn version(self) -> GlVersion {
        GlVersion::parse(&self.string(gl::VERSION))
    }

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

    #[cfg(feature = "vulkan")]
    pub fn has_extension(self, name: &str) -> bool {
        (0..self.integer(gl::NUM_EXTENSIONS) as u32).any(|index| {
            // SAFETY: the context is current, and GL returns null or a static C string.
            unsafe {
                let text = self.GetStringi(gl::EXTENSIONS, index);
                !text.is_null() && CStr::from_ptr(text.cast()).to_bytes() == name.as_bytes()
            }
        })
    }

    fn check_version(self) -> Result<()> {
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
        if !GlVersion::parse(&text).is_at_least((3, 3), (3, 0)) {
            return Err(Error::unsupported(format!(
                "the GL context has the version `{text}`. Create one for OpenGL 3.3 or OpenGL ES \
                 3.0, or later"
            )));
        }
        let needed = [
            &self.GetIntegerv,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GlVersion {
    pub is_es: bool,
    number: (u32, u32),
}

impl GlVersion {
    fn parse(text: &str) -> Self {
        let mut numbers = text
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok());
        Self {
            is_es: text.starts_with("OpenGL ES"),
            number: (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)),
        }
    }

    pub fn is_at_least(self, desktop: (u32, u32), es: (u32, u32)) -> bool {
        self.number >= if self.is_es { es } else { desktop }
    }
}

/// A shader object with a unique source text. It tells a share group from all others, later ones
/// included.
struct ShareGroupMarker {
    shader: u32,
    text: String,
}

impl ShareGroupMarker {
    fn new(gl: CurrentGl<'_>) -> Self {
        let text = format!("// cuda-interop {:016x}", RandomState::new().hash_one(0));
        // SAFETY: the context is current, and the one string is passed with its length.
        let shader = unsafe {
            let shader = gl.CreateShader(gl::VERTEX_SHADER);
            gl.ShaderSource(shader, 1, &text.as_ptr().cast(), &(text.len() as i32));
            shader
        };
        Self { shader, text }
    }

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

#[cfg(test)]
mod tests {
    use super::GlVersion;

    #[test]
    fn version_strings_are_read_by_their_first_two_numbers() {
        let supported = |text| GlVersion::parse(text).is_at_least((3, 3), (3, 0));
        assert!(
            supported("4.6.0 NVIDIA 580.1")
                && supported("3.3 (Core Profile) Mesa 22.3")
                && supported("OpenGL ES 3.0 Mesa")
        );
        assert!(
            !supported("3.2.0 NVIDIA 580.1")
                && !supported("OpenGL ES 2.0 Mesa 22.3")
                && !supported("")
        );
    }
}
