//! Keeps the crate's GL errors apart from the application's.

use super::bound::Bound;
use super::settings::Disabled;
use super::temporary::Temporary;
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::features::GlFeatures;
use crate::opengl::gl;
use crate::util::report;

/// GL keeps at most one pending error of each kind, and has this many kinds.
const ERROR_KINDS: usize = 8;

/// A stretch of GL calls whose errors belong to the crate.
///
/// `glGetError` clears the error that it reports, and does not say who caused it. So a scope first
/// takes the application's pending errors and sets them aside. On drop it clears the crate's, and
/// raises the application's again, which its debug callback is not told a second time.
pub(crate) struct ErrorScope<'a> {
    gl: CurrentGl<'a>,
    features: GlFeatures,
    /// A shader's name, with which `glUseProgram` is sure to fail.
    shader: u32,
    /// The application's errors, followed by `GL_NO_ERROR`s.
    pending: [u32; ERROR_KINDS],
}

impl<'a> ErrorScope<'a> {
    pub fn new(gl: CurrentGl<'a>, context: &GlContext) -> Self {
        let mut scope = Self {
            gl,
            features: context.features,
            shader: context.shader(),
            pending: [gl::NO_ERROR; ERROR_KINDS],
        };
        scope.pending = scope.take_all();
        scope
    }

    /// Clears GL's pending errors, and returns them followed by `GL_NO_ERROR`s.
    fn take_all(&self) -> [u32; ERROR_KINDS] {
        let mut errors = [gl::NO_ERROR; ERROR_KINDS];
        for error in &mut errors {
            // SAFETY: the context is current.
            *error = unsafe { self.gl.GetError() };
            if *error == gl::NO_ERROR {
                break;
            }
        }
        errors
    }

    /// Clears the errors raised since the scope began or since the last call, and returns the
    /// first.
    pub fn take(&self) -> Option<u32> {
        let [first, ..] = self.take_all();
        (first != gl::NO_ERROR).then_some(first)
    }

    /// Keeps errors from the application's debug callback and log, until the result is dropped.
    pub fn mute(&self) -> Option<Disabled<'a>> {
        let has_switch = self.features.has_debug_output;
        has_switch.then(|| Disabled::new(self.gl, gl::DEBUG_OUTPUT))
    }

    /// Makes `error` pending again. GL has no call that sets an error, so this makes a call that
    /// fails in the same way. An error that no harmless call can cause is logged instead.
    fn raise(&self, error: u32) {
        let gl = self.gl;
        // SAFETY: the context is current. Each call fails, so it changes nothing and writes through
        // no pointer.
        unsafe {
            match error {
                gl::NO_ERROR => {}
                // Without errors, a call that ought to fail has undefined behaviour.
                _ if !self.features.reports_errors => report_lost(error),
                gl::INVALID_ENUM => gl.Disable(gl::NONE),
                gl::INVALID_VALUE => gl.LineWidth(-1.0),
                gl::INVALID_OPERATION => gl.UseProgram(self.shader),
                gl::INVALID_FRAMEBUFFER_OPERATION => {
                    let incomplete = Temporary::framebuffer(gl);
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
                _ => report_lost(error),
            }
        }
    }
}

fn report_lost(error: u32) {
    report!(
        warn,
        "the GL error {error:#06x} was pending, and cannot be raised again"
    );
}

impl Drop for ErrorScope<'_> {
    fn drop(&mut self) {
        self.take_all();
        if self.pending == [gl::NO_ERROR; ERROR_KINDS] {
            return;
        }
        let _muted = self.mute();
        for error in self.pending {
            self.raise(error);
        }
    }
}
