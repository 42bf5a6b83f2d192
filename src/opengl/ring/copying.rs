//! The fallback for a GL ring whose slots cannot be shared.

use super::GlObject;
use super::names::{OwnedNames, StorageRequest};
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::graphics::kind::Image;
use crate::graphics::{Access, GraphicsResource, Transport, map_all};
use crate::memory::Tracked;
use crate::memory::copy::copy;
use crate::opengl::buffer::GlBuffer;
use crate::opengl::format::transfer_format;
use crate::opengl::image::GlImage;
use crate::opengl::state::Bound;
use crate::opengl::{GlInterop, GlTarget, gl};
use crate::ring::{Renderer, RingParts, Role, TurnStart};
use crate::shared::{CudaObject, CudaSync, HostDetour, ObjectDesc, SharedGroup};
use crate::texture::ImageUse;
use std::ptr::null;
use std::sync::Arc;

/// The GL side of a ring in which each object exists twice: as an ordinary GL object, and in CUDA's
/// own memory.
///
/// CUDA's end works on the second, so it still needs no GL context. The GL end maps the first for a
/// moment in each turn, and copies between the two.
struct CopyingRing {
    // This is declared first because an object must be unregistered before it is deleted.
    slots: Vec<CopiedSlot>,
    /// The stream of the copies.
    stream: Stream,
    detour: HostDetour,
    names: OwnedNames,
}

/// Both forms of each object of one slot.
struct CopiedSlot {
    in_gl: Vec<GraphicsResource<()>>,
    in_cuda: Vec<Arc<CudaObject>>,
    /// The record that orders the copies against the work of CUDA's end.
    tracked: Arc<Tracked>,
}

#[derive(Clone, Copy)]
enum CopyDirection {
    ToGl,
    UrgentlyToGl,
    ToCuda,
}

pub(super) fn ring_parts(
    interop: &GlInterop,
    descs: &[ObjectDesc],
    count: usize,
) -> Result<RingParts<GlObject>> {
    let gl = interop.context.current()?;
    let context = interop.cuda();
    let mut ring = CopyingRing {
        slots: Vec::new(),
        stream: context.new_urgent_stream()?,
        detour: HostDetour::default(),
        names: OwnedNames::new(interop),
    };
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
    let mut cuda_slots = Vec::new();
    let mut objects = Vec::new();
    for index in 0..count {
        let mut slot = CopiedSlot {
            in_gl: Vec::new(),
            in_cuda: Vec::new(),
            tracked: Arc::new(Tracked::new(context)),
        };
        for &desc in descs {
            let object = CudaObject::allocate(&ring.stream, desc, &slot.tracked)?;
            slot.in_cuda.push(Arc::new(object));
        }
        let mut slot_objects = Vec::new();
        for &desc in descs {
            let object = ring.names.make_object(gl, desc, store)?;
            slot.in_gl.push(register(interop, desc, object.name())?);
            slot_objects.push(object);
        }
        objects.push(slot_objects);
        cuda_slots.push(SharedGroup {
            objects: slot.in_cuda.clone(),
            sync: CudaSync::Streams(slot.tracked.clone()),
        });
        ring.slots.push(slot);
        // This zeroes GL's objects too.
        ring.copy_slot(index, CopyDirection::ToGl)?;
    }
    // An upload to a new slot would not wait for its zeroing.
    ring.stream.synchronize()?;
    let mut resources = ring.slots.iter().flat_map(|slot| &slot.in_gl);
    let is_staged = resources.any(|resource| resource.transport() == Transport::Staged);
    Ok(RingParts {
        context: context.clone(),
        transport: if is_staged {
            Transport::Staged
        } else {
            Transport::Registered
        },
        waits_on_host: is_staged,
        cuda_slots,
        objects,
        renderer: Box::new(ring),
    })
}

/// Makes a resource without an element type, which serves only for whole copies.
fn register(interop: &GlInterop, desc: ObjectDesc, name: u32) -> Result<GraphicsResource<()>> {
    let no_requirements = Image::<u8>::REQUIREMENTS;
    let context = &interop.context;
    match desc {
        ObjectDesc::Buffer { .. } => {
            let buffer = GlBuffer::claim(context, name)?;
            interop.resource(buffer, no_requirements, Access::ReadWrite)
        }
        ObjectDesc::Image(image) => {
            let texel = image.shape.format;
            let image =
                GlImage::claim(context, GlTarget::Texture2D, name, texel, ImageUse::empty())?;
            interop.resource(image, no_requirements, Access::ReadWrite)
        }
    }
}

impl CopyingRing {
    /// Maps GL's objects of a slot, queues the copy of each, and unmaps them.
    fn copy_slot(&mut self, slot: usize, direction: CopyDirection) -> Result<()> {
        let slot = &mut self.slots[slot];
        let stream = &self.stream;
        let access = match direction {
            CopyDirection::ToGl | CopyDirection::UrgentlyToGl => Access::WriteDiscard,
            CopyDirection::ToCuda => Access::ReadOnly,
        };
        for resource in &mut slot.in_gl {
            if resource.access() != access {
                resource.set_access(access)?;
            }
        }
        let mut batch = map_all(stream, &mut slot.in_gl)?;
        for (in_gl, in_cuda) in batch.members().zip(&slot.in_cuda) {
            let in_cuda = in_cuda.copy_region(&slot.tracked);
            match direction {
                CopyDirection::ToGl => copy(stream, in_gl.copy_region(Intent::Write)?, in_cuda)?,
                CopyDirection::UrgentlyToGl => {
                    self.detour
                        .copy(stream, in_gl.copy_region(Intent::Write)?, in_cuda)?
                }
                CopyDirection::ToCuda => copy(stream, in_cuda, in_gl.copy_region(Intent::Read)?)?,
            }
        }
        batch.unmap()
    }
}

impl Renderer for CopyingRing {
    fn check_thread(&self) -> Result<()> {
        self.names.gate.admit().map(drop)
    }

    fn begin_turn(&mut self, start: TurnStart) -> Result<()> {
        if start.is_urgent {
            self.copy_slot(start.slot, CopyDirection::UrgentlyToGl)?;
        } else if start.will_be_read {
            self.copy_slot(start.slot, CopyDirection::ToGl)?;
        }
        Ok(())
    }

    fn end_turn(&mut self, slot: usize, role: Role) -> Result<()> {
        match role {
            Role::Producer => self.copy_slot(slot, CopyDirection::ToCuda),
            Role::Consumer => Ok(()),
        }
    }
}
