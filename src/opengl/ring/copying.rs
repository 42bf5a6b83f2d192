//! The fallback for a GL ring whose slots cannot be shared.

use super::GlObject;
use super::names::{OwnedNames, StorageRequest};
use crate::error::Result;
use crate::graphics::kind::Requirements;
use crate::graphics::{Access, GraphicsResource};
use crate::opengl::buffer::GlBuffer;
use crate::opengl::format::transfer_format;
use crate::opengl::image::GlImage;
use crate::opengl::state::Bound;
use crate::opengl::{GlInterop, GlTarget, gl};
use crate::ring::{CopiedSlots, Renderer, RingParts, Role, TurnStart};
use crate::shared::ObjectDesc;
use crate::texture::ImageUse;
use std::ptr::null;

/// The GL side of a ring of [`CopiedSlots`], which owns their GL objects.
struct CopyingRing {
    // This is declared first because an object must be unregistered before it is deleted.
    slots: Box<dyn Renderer>,
    names: OwnedNames,
}

pub(super) fn ring_parts(
    interop: &GlInterop,
    descs: &[ObjectDesc],
    count: usize,
) -> Result<RingParts<GlObject>> {
    let gl = interop.context.current()?;
    let mut names = OwnedNames::new(interop);
    let _no_pixels = Bound::buffer(gl, gl::PIXEL_UNPACK_BUFFER, 0);
    // SAFETY: the context is current, and null data is not read while no unpack buffer is bound.
    let store = |request| unsafe {
        match request {
            StorageRequest::Buffer { bytes } => {
                gl.BufferData(gl::COPY_WRITE_BUFFER, bytes, null(), gl::DYNAMIC_DRAW)
            }
            StorageRequest::Texture {
                format,
                width,
                height,
            } => {
                let (layout, scalar) = transfer_format(format.texel(), format.is_integer);
                gl.TexImage2D(
                    gl::TEXTURE_2D,
                    0,
                    format.constant as i32,
                    width,
                    height,
                    0,
                    layout,
                    scalar,
                    null(),
                );
            }
        }
    };
    let parts = CopiedSlots::ring_parts(interop.cuda(), descs, count, |desc| {
        let object = names.make_object(gl, desc, store)?;
        Ok((register(interop, desc, object.name())?, object))
    })?;
    let slots = parts.renderer;
    Ok(RingParts {
        renderer: Box::new(CopyingRing { slots, names }),
        ..parts
    })
}

/// Makes a resource without an element type, which serves only for whole copies.
fn register(interop: &GlInterop, desc: ObjectDesc, name: u32) -> Result<GraphicsResource<()>> {
    let context = &interop.context;
    match desc {
        ObjectDesc::Buffer { .. } => {
            let buffer = GlBuffer::claim(context, name)?;
            interop.resource(buffer, Requirements::NONE, Access::ReadWrite)
        }
        ObjectDesc::Image(image) => {
            let texel = image.shape.format;
            let image =
                GlImage::claim(context, GlTarget::Texture2D, name, texel, ImageUse::empty())?;
            interop.resource(image, Requirements::NONE, Access::ReadWrite)
        }
    }
}

impl Renderer for CopyingRing {
    fn check_thread(&self) -> Result<()> {
        self.names.gate.admit().map(drop)
    }

    fn begin_turn(&mut self, start: TurnStart) -> Result<()> {
        self.slots.begin_turn(start)
    }

    fn end_turn(&mut self, slot: usize, role: Role) -> Result<()> {
        self.slots.end_turn(slot, role)
    }
}
