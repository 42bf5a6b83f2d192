//! Overrides the GL settings that would move, clip or convert pixels as the crate copies them.

use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::gl;

/// Keeps a capability, such as `GL_SCISSOR_TEST`, off until it is dropped.
pub(crate) struct Disabled<'a> {
    gl: CurrentGl<'a>,
    capability: u32,
    was_enabled: bool,
}

impl<'a> Disabled<'a> {
    pub fn new(gl: CurrentGl<'a>, capability: u32) -> Self {
        // SAFETY: the context is current.
        let was_enabled = unsafe { gl.IsEnabled(capability) } == gl::TRUE;
        if was_enabled {
            // SAFETY: the context is current.
            unsafe { gl.Disable(capability) };
        }
        Self {
            gl,
            capability,
            was_enabled,
        }
    }

    /// Stops GL from converting sRGB as it reads or writes a framebuffer, if it has that switch.
    pub fn srgb_conversion(gl: CurrentGl<'a>, context: &GlContext) -> Option<Self> {
        let has_switch = context.features.has_srgb_switch;
        has_switch.then(|| Self::new(gl, gl::FRAMEBUFFER_SRGB))
    }
}

impl Drop for Disabled<'_> {
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: the context is current.
            unsafe { self.gl.Enable(self.capability) };
        }
    }
}

/// One setting of `glPixelStorei`, with the value that the application had given it.
#[derive(Clone, Copy)]
struct SavedSetting {
    name: u32,
    value: i32,
}

/// The settings of `glPixelTransferf`, each with the value at which it changes no pixel.
const NEUTRAL_PIXEL_TRANSFER: [(u32, f32); 14] = [
    (gl::RED_SCALE, 1.0),
    (gl::GREEN_SCALE, 1.0),
    (gl::BLUE_SCALE, 1.0),
    (gl::ALPHA_SCALE, 1.0),
    (gl::DEPTH_SCALE, 1.0),
    (gl::RED_BIAS, 0.0),
    (gl::GREEN_BIAS, 0.0),
    (gl::BLUE_BIAS, 0.0),
    (gl::ALPHA_BIAS, 0.0),
    (gl::DEPTH_BIAS, 0.0),
    (gl::INDEX_SHIFT, 0.0),
    (gl::INDEX_OFFSET, 0.0),
    (gl::MAP_COLOR, 0.0),
    (gl::MAP_STENCIL, 0.0),
];

/// Makes pixel transfers use tightly packed rows and keep their values, until it is dropped.
///
/// The application's settings decide how many bytes a transfer touches. Without this guard, GL
/// could read or write past the end of a slice that has the image's exact size.
pub(crate) struct TightPixels<'a> {
    gl: CurrentGl<'a>,
    /// It has room for all the settings of one direction, so that a transfer allocates nothing.
    saved: [Option<SavedSetting>; 8],
    /// The application's settings of `glPixelTransferf` that were overridden. Few programs have
    /// any.
    pixel_transfer: Vec<(u32, f32)>,
    /// The application's `GL_CLAMP_READ_COLOR`, if that was overridden.
    read_clamp: Option<u32>,
}

impl<'a> TightPixels<'a> {
    /// Sets up transfers out of GL. It also keeps GL from clamping the floats that it reads.
    pub fn packing(gl: CurrentGl<'a>, context: &GlContext) -> Self {
        let mut this = Self::without_pixel_transfer(gl, context);
        this.set(gl::PACK_ALIGNMENT, 1);
        this.set(gl::PACK_ROW_LENGTH, 0);
        this.set(gl::PACK_SKIP_ROWS, 0);
        this.set(gl::PACK_SKIP_PIXELS, 0);
        if let Some(row_reversal) = context.features.row_reversal {
            this.set(row_reversal, 0);
        }
        if !context.version.is_es {
            this.set(gl::PACK_IMAGE_HEIGHT, 0);
            this.set(gl::PACK_SKIP_IMAGES, 0);
            this.set(gl::PACK_SWAP_BYTES, 0);
            this.read_clamp = Some(gl.integer(gl::CLAMP_READ_COLOR) as u32);
            // SAFETY: the context is current.
            unsafe { gl.ClampColor(gl::CLAMP_READ_COLOR, gl::FALSE.into()) };
        }
        this
    }

    /// Sets up transfers into GL.
    pub fn unpacking(gl: CurrentGl<'a>, context: &GlContext) -> Self {
        let mut this = Self::without_pixel_transfer(gl, context);
        this.set(gl::UNPACK_ALIGNMENT, 1);
        this.set(gl::UNPACK_ROW_LENGTH, 0);
        this.set(gl::UNPACK_SKIP_ROWS, 0);
        this.set(gl::UNPACK_SKIP_PIXELS, 0);
        this.set(gl::UNPACK_IMAGE_HEIGHT, 0);
        this.set(gl::UNPACK_SKIP_IMAGES, 0);
        if !context.version.is_es {
            this.set(gl::UNPACK_SWAP_BYTES, 0);
        }
        this
    }

    /// Turns off the compatibility profile's scales, biases and tables, which act in both
    /// directions.
    fn without_pixel_transfer(gl: CurrentGl<'a>, context: &GlContext) -> Self {
        let mut this = Self {
            gl,
            saved: Default::default(),
            pixel_transfer: Vec::new(),
            read_clamp: None,
        };
        if !context.features.is_compatibility {
            return this;
        }
        for (name, neutral) in NEUTRAL_PIXEL_TRANSFER {
            let mut value = neutral;
            // SAFETY: the context is current, and each setting is one value.
            unsafe { gl.GetFloatv(name, &mut value) };
            if value != neutral {
                this.pixel_transfer.push((name, value));
                // SAFETY: the context is current.
                unsafe { gl.PixelTransferf(name, neutral) };
            }
        }
        this
    }

    /// Overrides one setting, and saves the application's value for the drop.
    fn set(&mut self, name: u32, value: i32) {
        let free = self.saved.iter_mut().find(|saved| saved.is_none());
        let free = free.expect("there is room for each setting");
        *free = Some(SavedSetting {
            name,
            value: self.gl.integer(name),
        });
        // SAFETY: the context is current.
        unsafe { self.gl.PixelStorei(name, value) };
    }
}

impl Drop for TightPixels<'_> {
    fn drop(&mut self) {
        if let Some(clamp) = self.read_clamp {
            // SAFETY: the context is current.
            unsafe { self.gl.ClampColor(gl::CLAMP_READ_COLOR, clamp) };
        }
        for &(name, value) in &self.pixel_transfer {
            // SAFETY: the context is current.
            unsafe { self.gl.PixelTransferf(name, value) };
        }
        for SavedSetting { name, value } in self.saved.into_iter().flatten() {
            // SAFETY: the context is current.
            unsafe { self.gl.PixelStorei(name, value) };
        }
    }
}
