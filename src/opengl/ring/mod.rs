//! Rings for OpenGL: shared slots where Vulkan can provide them, and copies elsewhere.

mod copying;
#[cfg(feature = "vulkan")]
mod shared;

use super::context::{CurrentGl, GlContext};
use super::format::GlFormat;
use super::gl;
use super::state::{Bound, ErrorScope};
use crate::error::{Error, Result, log_drop};
use crate::graphics::Gate;
use crate::opengl::GlInterop;
use crate::ring::{Item, ItemKind, Parts, ring_methods};
use crate::util::report;
use std::sync::Arc;

/// A buffer or a `GL_TEXTURE_2D` in a slot of an OpenGL ring. The ring deletes it.
///
/// Its storage is fixed, and GL may refuse to map it (`glMapBufferRange`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlObject(u32);

impl GlObject {
    /// Its GL name.
    pub fn name(&self) -> u32 {
        self.0
    }
}

/// With the feature `vulkan`, a ring's slots are [shared](crate::Transport::Shared). Where that
/// cannot be, it logs why, and its GL end copies each frame to or from a registered or staged
/// object.
impl GlInterop {
    ring_methods!(GlObject);

    fn ring_parts(&self, items: &[Item], count: usize) -> Result<Parts<GlObject>> {
        self.gate.admit()?;
        #[cfg(feature = "vulkan")]
        let reason = match shared::exporter(self) {
            Ok(exporter) => return shared::parts(self, &exporter, items, count),
            Err(reason) => reason,
        };
        #[cfg(not(feature = "vulkan"))]
        let reason = "cuda-interop was built without the feature `vulkan`";
        report!(
            warn,
            "this ring falls back to {:?} slots, which are slower, because {reason}",
            self.transport()
        );
        copying::parts(self, items, count)
    }
}

/// The GL objects that a ring has made. Dropping it deletes them, at once or when the context is
/// next current.
struct Names {
    context: Arc<GlContext>,
    gate: Arc<Gate>,
    made: Vec<(Delete, u32)>,
}

type Delete = unsafe fn(&gl::Gl, i32, *const u32);

impl Names {
    fn new(interop: &GlInterop) -> Self {
        Self {
            context: interop.context.clone(),
            gate: interop.gate.clone(),
            made: Vec::new(),
        }
    }

    /// The functions are a `glGen*` and its `glDelete*`.
    fn generate(
        &mut self,
        gl: CurrentGl<'_>,
        generate: unsafe fn(&gl::Gl, i32, *mut u32),
        delete: Delete,
    ) -> u32 {
        let mut name = 0;
        // SAFETY: the context is current, and there is room for one name.
        unsafe { generate(&gl, 1, &mut name) };
        self.made.push((delete, name));
        name
    }

    /// Makes an object for `item`, and has `store` give it storage while it is bound: to
    /// `GL_COPY_WRITE_BUFFER`, or to `GL_TEXTURE_2D` with the format that is passed.
    fn object(
        &mut self,
        gl: CurrentGl<'_>,
        item: ItemKind,
        store: impl FnOnce(Storage),
    ) -> Result<GlObject> {
        let errors = ErrorScope::new(gl, &self.context);
        let name = match item {
            ItemKind::Buffer { bytes } => {
                let name = self.generate(gl, gl::Gl::GenBuffers, gl::Gl::DeleteBuffers);
                let _bound = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, name);
                store(Storage::Buffer {
                    bytes: bytes as isize,
                });
                name
            }
            ItemKind::Image { shape, format } => {
                let (name, format) = (
                    self.generate(gl, gl::Gl::GenTextures, gl::Gl::DeleteTextures),
                    GlFormat::of(format),
                );
                let _bound = Bound::texture(gl, gl::TEXTURE_2D, gl::TEXTURE_BINDING_2D, name);
                let filter = if format.is_integer {
                    gl::NEAREST
                } else {
                    gl::LINEAR
                };
                let (wrap, min, mag) = (
                    gl::CLAMP_TO_EDGE,
                    gl::TEXTURE_MIN_FILTER,
                    gl::TEXTURE_MAG_FILTER,
                );
                for (setting, value) in [
                    (min, filter),
                    (mag, filter),
                    (gl::TEXTURE_WRAP_S, wrap),
                    (gl::TEXTURE_WRAP_T, wrap),
                ] {
                    // SAFETY: the context is current.
                    unsafe { gl.TexParameteri(gl::TEXTURE_2D, setting, value as i32) };
                }
                store(Storage::Texture {
                    format,
                    size: shape.size().map(|length| length as i32),
                });
                name
            }
        };
        check(&errors, "allocating a ring's slot").map(|()| GlObject(name))
    }
}

enum Storage {
    Buffer { bytes: isize },
    Texture { format: GlFormat, size: [i32; 2] },
}

fn check(errors: &ErrorScope<'_>, call: &'static str) -> Result<()> {
    let reason = |error| {
        format!(
            "GL reported the error {error:#06x}. Check that this context allows the size and the \
             format"
        )
    };
    errors.take().map_or(Ok(()), |error| {
        Err(Error::Graphics {
            call,
            reason: reason(error),
        })
    })
}

impl Drop for Names {
    fn drop(&mut self) {
        let (context, made) = (self.context.clone(), std::mem::take(&mut self.made));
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
