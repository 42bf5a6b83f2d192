//! Changes GL state for a moment, and puts the application's back.

use super::context::{CurrentGl, GlContext};
use super::gl::{self, Gl};
use crate::util::report;

/// Binds an object, and on drop what was bound before.
pub(crate) struct Bound<'a> {
    gl: CurrentGl<'a>,
    bind: unsafe fn(&Gl, u32, u32),
    target: u32,
    previous: u32,
}

impl<'a> Bound<'a> {
    fn new(
        gl: CurrentGl<'a>,
        bind: unsafe fn(&Gl, u32, u32),
        target: u32,
        binding: u32,
        name: u32,
    ) -> Self {
        let previous = gl.integer(binding) as u32;
        // SAFETY: the context is current, and binding takes no pointer.
        unsafe { bind(&gl, target, name) };
        Self {
            gl,
            bind,
            target,
            previous,
        }
    }

    pub fn buffer(gl: CurrentGl<'a>, target: u32, name: u32) -> Self {
        let binding = match target {
            gl::PIXEL_PACK_BUFFER => gl::PIXEL_PACK_BUFFER_BINDING,
            gl::PIXEL_UNPACK_BUFFER => gl::PIXEL_UNPACK_BUFFER_BINDING,
            // The two copy targets are their own queries.
            _ => target,
        };
        Self::new(gl, Gl::BindBuffer, target, binding, name)
    }

    pub fn texture(gl: CurrentGl<'a>, target: u32, binding: u32, name: u32) -> Self {
        Self::new(gl, Gl::BindTexture, target, binding, name)
    }

    pub fn renderbuffer(gl: CurrentGl<'a>, name: u32) -> Self {
        Self::new(
            gl,
            Gl::BindRenderbuffer,
            gl::RENDERBUFFER,
            gl::RENDERBUFFER_BINDING,
            name,
        )
    }

    pub fn read_framebuffer(gl: CurrentGl<'a>, name: u32) -> Self {
        Self::new(
            gl,
            Gl::BindFramebuffer,
            gl::READ_FRAMEBUFFER,
            gl::READ_FRAMEBUFFER_BINDING,
            name,
        )
    }

    pub fn draw_framebuffer(gl: CurrentGl<'a>, name: u32) -> Self {
        Self::new(
            gl,
            Gl::BindFramebuffer,
            gl::DRAW_FRAMEBUFFER,
            gl::DRAW_FRAMEBUFFER_BINDING,
            name,
        )
    }

    pub fn buffer_parameter(&self, name: u32) -> i64 {
        let mut value = 0;
        // SAFETY: the context is current, and each buffer parameter is one value.
        unsafe {
            self.gl
                .GetBufferParameteri64v(self.target, name, &mut value)
        };
        value
    }

    pub fn renderbuffer_parameter(&self, name: u32) -> usize {
        // SAFETY: the context is current, and each renderbuffer parameter is one value.
        count(|value| unsafe { self.gl.GetRenderbufferParameteriv(self.target, name, value) })
    }

    /// `name` has one value.
    pub fn texture_parameter(&self, name: u32) -> usize {
        // SAFETY: the context is current.
        count(|value| unsafe { self.gl.GetTexParameteriv(self.target, name, value) })
    }

    /// `face` is the target, or one of its cube faces.
    pub fn level_parameter(&self, face: u32, level: usize, name: u32) -> usize {
        // SAFETY: the context is current, and each level parameter is one value.
        count(|value| unsafe {
            self.gl
                .GetTexLevelParameteriv(face, level as i32, name, value)
        })
    }
}

impl Drop for Bound<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is current, and binding takes no pointer.
        unsafe { (self.bind)(&self.gl, self.target, self.previous) };
    }
}

/// A GL object of our own, deleted on drop.
pub(crate) struct Temporary<'a> {
    gl: CurrentGl<'a>,
    delete: unsafe fn(&Gl, i32, *const u32),
    pub name: u32,
}

impl<'a> Temporary<'a> {
    /// The functions are a `glGen*` and its `glDelete*`.
    pub fn new(
        gl: CurrentGl<'a>,
        generate: unsafe fn(&Gl, i32, *mut u32),
        delete: unsafe fn(&Gl, i32, *const u32),
    ) -> Self {
        let mut name = 0;
        // SAFETY: the context is current, and there is room for one name.
        unsafe { generate(&gl, 1, &mut name) };
        Self { gl, delete, name }
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is current, and the pointer is to one name.
        unsafe { (self.delete)(&self.gl, 1, &self.name) };
    }
}

/// Keeps a capability off until it is dropped.
pub(super) struct Disabled<'a> {
    gl: CurrentGl<'a>,
    restore: Option<u32>,
}

impl<'a> Disabled<'a> {
    pub fn new(gl: CurrentGl<'a>, capability: u32) -> Self {
        // SAFETY: the context is current, and neither call takes a pointer.
        let restore = unsafe {
            (gl.IsEnabled(capability) == gl::TRUE)
                .then_some(capability)
                .inspect(|&on| gl.Disable(on))
        };
        Self { gl, restore }
    }
}

impl Drop for Disabled<'_> {
    fn drop(&mut self) {
        if let Some(capability) = self.restore {
            // SAFETY: the context is current.
            unsafe { self.gl.Enable(capability) };
        }
    }
}

/// Runs a query of one integer that is not negative. A query that fails gives 0.
pub(super) fn count(query: impl FnOnce(*mut i32)) -> usize {
    let mut value = 0;
    query(&mut value);
    value.max(0) as usize
}

/// Sets pixel transfers to tightly packed rows of unclamped floats, until it is dropped.
pub(super) struct TightPixels<'a> {
    gl: CurrentGl<'a>,
    saved: [Option<(u32, i32)>; 7],
    read_clamp: Option<u32>,
}

impl<'a> TightPixels<'a> {
    pub fn packing(gl: CurrentGl<'a>, context: &GlContext) -> Self {
        let names = [
            gl::PACK_ALIGNMENT,
            gl::PACK_ROW_LENGTH,
            gl::PACK_SKIP_ROWS,
            gl::PACK_SKIP_PIXELS,
            gl::PACK_IMAGE_HEIGHT,
            gl::PACK_SKIP_IMAGES,
            gl::PACK_SWAP_BYTES,
        ];
        if context.version.is_es {
            return Self::new(gl, &names[..4]);
        }
        let mut this = Self::new(gl, &names);
        this.read_clamp = Some(gl.integer(gl::CLAMP_READ_COLOR) as u32);
        // SAFETY: the context is current.
        unsafe { gl.ClampColor(gl::CLAMP_READ_COLOR, gl::FIXED_ONLY) };
        this
    }

    pub fn unpacking(gl: CurrentGl<'a>, context: &GlContext) -> Self {
        let names = [
            gl::UNPACK_ALIGNMENT,
            gl::UNPACK_ROW_LENGTH,
            gl::UNPACK_SKIP_ROWS,
            gl::UNPACK_SKIP_PIXELS,
            gl::UNPACK_IMAGE_HEIGHT,
            gl::UNPACK_SKIP_IMAGES,
            gl::UNPACK_SWAP_BYTES,
        ];
        Self::new(gl, &names[..if context.version.is_es { 6 } else { 7 }])
    }

    /// The first name is the alignment.
    fn new(gl: CurrentGl<'a>, names: &[u32]) -> Self {
        let saved =
            std::array::from_fn(|index| names.get(index).map(|&name| (name, gl.integer(name))));
        for (index, &name) in names.iter().enumerate() {
            // SAFETY: the context is current.
            unsafe { gl.PixelStorei(name, i32::from(index == 0)) };
        }
        Self {
            gl,
            saved,
            read_clamp: None,
        }
    }
}

impl Drop for TightPixels<'_> {
    fn drop(&mut self) {
        if let Some(clamp) = self.read_clamp {
            // SAFETY: the context is current.
            unsafe { self.gl.ClampColor(gl::CLAMP_READ_COLOR, clamp) };
        }
        for (name, value) in self.saved.into_iter().flatten() {
            // SAFETY: the context is current.
            unsafe { self.gl.PixelStorei(name, value) };
        }
    }
}

/// Sets the application's pending errors aside, for calls that may raise one. On drop it clears
/// ours, and raises the application's again: GL has no other way to set an error.
pub(super) struct ErrorScope<'a> {
    gl: CurrentGl<'a>,
    shader: u32,
    pending: [u32; 8],
}

impl<'a> ErrorScope<'a> {
    pub fn new(gl: CurrentGl<'a>, context: &GlContext) -> Self {
        let mut scope = Self {
            gl,
            shader: context.shader(),
            pending: [gl::NO_ERROR; 8],
        };
        scope.pending = scope.take_all();
        scope
    }

    /// GL keeps at most one error of each kind.
    fn take_all(&self) -> [u32; 8] {
        // SAFETY: the context is current.
        let mut errors = std::iter::repeat_with(|| unsafe { self.gl.GetError() })
            .take_while(|&error| error != gl::NO_ERROR)
            .fuse();
        std::array::from_fn(|_| errors.next().unwrap_or(gl::NO_ERROR))
    }

    /// The first error since the scope began, or since the last call.
    pub fn take(&self) -> Option<u32> {
        Some(self.take_all()[0]).filter(|&error| error != gl::NO_ERROR)
    }

    fn raise(&self, error: u32) {
        let gl = self.gl;
        // SAFETY: the context is current. Each call fails, so it changes nothing and writes through
        // no pointer.
        unsafe {
            match error {
                gl::NO_ERROR => {}
                gl::INVALID_ENUM => gl.Disable(gl::NONE),
                gl::INVALID_VALUE => gl.LineWidth(-1.0),
                gl::INVALID_OPERATION => gl.UseProgram(self.shader),
                gl::INVALID_FRAMEBUFFER_OPERATION => {
                    let incomplete =
                        Temporary::new(gl, Gl::GenFramebuffers, Gl::DeleteFramebuffers);
                    let _bound = Bound::read_framebuffer(gl, incomplete.name);
                    gl.ReadPixels(
                        0,
                        0,
                        0,
                        0,
                        gl::RGBA,
                        gl::UNSIGNED_BYTE,
                        std::ptr::null_mut(),
                    );
                }
                _ => report!(
                    warn,
                    "the GL error {error:#06x} was pending, and cannot be raised again"
                ),
            }
        }
    }
}

impl Drop for ErrorScope<'_> {
    fn drop(&mut self) {
        self.take_all();
        self.pending.into_iter().for_each(|error| self.raise(error));
    }
}
