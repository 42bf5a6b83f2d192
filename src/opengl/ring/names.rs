//! Makes a ring's GL objects, and deletes them when the ring goes.

use super::GlObject;
use crate::error::{Error, ErrorKind, Result, log_drop};
use crate::graphics::Gate;
use crate::opengl::GlInterop;
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::format::GlFormat;
use crate::opengl::gl::{self, Gl};
use crate::opengl::state::{Bound, ErrorScope};
use crate::shared::{ImageDesc, ObjectDesc};
use std::sync::Arc;

/// A `glGen*` function.
type Generate = unsafe fn(&Gl, i32, *mut u32);
/// A `glDelete*` function.
type Delete = unsafe fn(&Gl, i32, *const u32);

/// The GL objects that a ring has made. Dropping it deletes them, at once or when the context is
/// next current.
pub(super) struct OwnedNames {
    pub context: Arc<GlContext>,
    pub gate: Arc<Gate>,
    made: Vec<(Delete, u32)>,
}

/// The storage that a new, bound object needs.
pub(super) enum StorageRequest {
    /// The buffer is bound to `GL_COPY_WRITE_BUFFER`.
    Buffer { bytes: isize },
    /// The texture is bound to `GL_TEXTURE_2D`, and has one level.
    Texture {
        format: GlFormat,
        width: i32,
        height: i32,
    },
}

impl OwnedNames {
    pub fn new(interop: &GlInterop) -> Self {
        Self {
            context: interop.context.clone(),
            gate: interop.gate.clone(),
            made: Vec::new(),
        }
    }

    /// Makes one name, of the kind that `delete` deletes.
    pub fn generate(&mut self, gl: CurrentGl<'_>, generate: Generate, delete: Delete) -> u32 {
        let mut name = 0;
        // SAFETY: the context is current, and there is room for one name.
        unsafe { generate(&gl, 1, &mut name) };
        self.made.push((delete, name));
        name
    }

    /// Makes a buffer or a plain 2D texture by `desc`, and has `store` give it storage.
    pub fn make_object(
        &mut self,
        gl: CurrentGl<'_>,
        desc: ObjectDesc,
        store: impl FnOnce(StorageRequest),
    ) -> Result<GlObject> {
        let errors = ErrorScope::new(gl, &self.context);
        let name = match desc {
            ObjectDesc::Buffer { bytes } => {
                let name = self.generate(gl, Gl::GenBuffers, Gl::DeleteBuffers);
                let _bound = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, name);
                store(StorageRequest::Buffer {
                    bytes: bytes as isize,
                });
                name
            }
            ObjectDesc::Image(image) => {
                let format = ring_format(image)?;
                check_texture_size(gl, image.extent())?;
                let name = self.generate(gl, Gl::GenTextures, Gl::DeleteTextures);
                let _bound = Bound::texture(gl, gl::TEXTURE_2D, gl::TEXTURE_BINDING_2D, name);
                set_sampling(gl, format);
                let [width, height, _] = image.extent().map(|length| length as i32);
                store(StorageRequest::Texture {
                    format,
                    width,
                    height,
                });
                name
            }
        };
        fail_on_gl_error(&errors, "allocating a ring's slot")?;
        Ok(GlObject(name))
    }
}

/// The internal format for an image in a GL ring, if such a ring can hold it.
pub(super) fn ring_format(image: ImageDesc) -> Result<GlFormat> {
    let is_plain = image.shape.is_plain_2d() && image.levels == 1 && image.view_format.is_none();
    let format = GlFormat::of(image.format).filter(|_| is_plain);
    format.ok_or_else(|| {
        Error::unsupported(
            "a GL ring holds only 2D images of one level, with no BGRA and no sRGB view. Use \
             `ImageSpec::new` and `with_encoding` alone, or register a texture of your own",
        )
    })
}

/// Refuses a size beyond the context's limit, which a `KHR_no_error` context would not do.
fn check_texture_size(gl: CurrentGl<'_>, [width, height, _]: [usize; 3]) -> Result<()> {
    let limit = gl.integer(gl::MAX_TEXTURE_SIZE) as usize;
    if width.max(height) <= limit {
        return Ok(());
    }
    Err(Error::graphics(
        "allocating a ring's slot",
        ErrorKind::Unsupported,
        format!(
            "an image of {width}x{height} exceeds GL_MAX_TEXTURE_SIZE, which is {limit}. Use a \
             smaller one"
        ),
    ))
}

/// Makes the bound texture ready to be sampled. GL's default filter needs mip levels, and integers
/// cannot be filtered at all.
fn set_sampling(gl: CurrentGl<'_>, format: GlFormat) {
    let filter = if format.is_integer {
        gl::NEAREST
    } else {
        gl::LINEAR
    };
    for (setting, value) in [
        (gl::TEXTURE_MIN_FILTER, filter),
        (gl::TEXTURE_MAG_FILTER, filter),
        (gl::TEXTURE_WRAP_S, gl::CLAMP_TO_EDGE),
        (gl::TEXTURE_WRAP_T, gl::CLAMP_TO_EDGE),
    ] {
        // SAFETY: the context is current.
        unsafe { gl.TexParameteri(gl::TEXTURE_2D, setting, value as i32) };
    }
}

/// Turns a GL error from the step `call` into one of the crate's.
pub(super) fn fail_on_gl_error(errors: &ErrorScope<'_>, call: &'static str) -> Result<()> {
    let Some(error) = errors.take() else {
        return Ok(());
    };
    let kind = ErrorKind::of_gl(error).or_out_of_files();
    let mut reason = format!("GL reported the error {error:#06x}");
    if kind == ErrorKind::Other {
        reason += ". Check that this context allows the size and the format";
    }
    Err(Error::graphics(call, kind, reason))
}

impl Drop for OwnedNames {
    fn drop(&mut self) {
        let context = self.context.clone();
        let made = std::mem::take(&mut self.made);
        let deleted = self.gate.run_or_defer(move || {
            let gl = context.current()?;
            for (delete, name) in made.into_iter().rev() {
                // SAFETY: the context is current, and the pointer is to one name. GL lets queued
                // work finish.
                unsafe { delete(&gl, 1, &name) };
            }
            Ok(())
        });
        log_drop("delete a ring's GL objects", deleted);
    }
}
