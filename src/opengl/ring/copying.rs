//! The fallback: CUDA works in memory of its own, on any thread, and the GL end copies that through
//! a mapping.

use super::{GlObject, Names, Storage};
use crate::driver::Stream;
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
use crate::ring::{CudaSlot, Item, ItemKind, Memory, Pacing, Parts, Renderer};
use crate::texture::ImageUse;
use std::ptr::null;
use std::sync::Arc;

struct CopyingRing {
    // Declared first: an object is unregistered before it is deleted.
    slots: Vec<Slot>,
    stream: Stream,
    names: Names,
}

struct Slot {
    resources: Vec<GraphicsResource<()>>,
    memories: Vec<Arc<Memory>>,
    tracked: Arc<Tracked>,
}

pub(super) fn parts(interop: &GlInterop, items: &[Item], count: usize) -> Result<Parts<GlObject>> {
    let (gl, context) = (interop.context.current()?, interop.cuda());
    let mut ring = CopyingRing {
        slots: Vec::new(),
        stream: context.new_stream()?,
        names: Names::new(interop),
    };
    let _no_pixels = Bound::buffer(gl, gl::PIXEL_UNPACK_BUFFER, 0);
    // SAFETY: the context is current, and null data is not read while no unpack buffer is bound.
    let store = |storage| unsafe {
        match storage {
            Storage::Buffer { bytes } => {
                gl.BufferData(gl::COPY_WRITE_BUFFER, bytes, null(), gl::DYNAMIC_DRAW)
            }
            Storage::Texture {
                format,
                size: [width, height],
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
    let (mut cuda, mut objects) = (Vec::new(), Vec::new());
    for index in 0..count {
        let tracked = Arc::new(Tracked::new(context));
        let memories = items
            .iter()
            .map(|&item| Memory::allocate(&ring.stream, item, &tracked).map(Arc::new));
        let memories = memories.collect::<Result<Vec<_>>>()?;
        let names = items
            .iter()
            .map(|item| ring.names.object(gl, item.0, store))
            .collect::<Result<Vec<_>>>()?;
        let resources = items
            .iter()
            .zip(&names)
            .map(|(item, object)| register(interop, item.0, object.name()));
        ring.slots.push(Slot {
            resources: resources.collect::<Result<_>>()?,
            memories: memories.clone(),
            tracked: tracked.clone(),
        });
        ring.exchange(index, Access::WriteDiscard)?;
        cuda.push(CudaSlot {
            memories,
            pacing: Pacing::Streams(tracked),
        });
        objects.push(names);
    }
    // An upload to a new slot would not wait for its zeroing.
    ring.stream.synchronize()?;
    let transport = interop.transport();
    Ok(Parts {
        context: context.clone(),
        transport,
        waits_on_host: transport == Transport::Staged,
        cuda,
        renderer: Box::new(ring),
        objects,
    })
}

fn register(interop: &GlInterop, item: ItemKind, name: u32) -> Result<GraphicsResource<()>> {
    let any = Image::<u8>::REQUIREMENTS;
    match item {
        ItemKind::Buffer { .. } => interop.resource(
            GlBuffer::claim(&interop.context, name)?,
            any,
            Access::ReadWrite,
        ),
        ItemKind::Image { shape, .. } => {
            let image = GlImage::claim(
                &interop.context,
                GlTarget::Texture2D,
                name,
                shape.format,
                ImageUse::empty(),
            )?;
            interop.resource(image, any, Access::ReadWrite)
        }
    }
}

impl CopyingRing {
    /// Copies to GL's objects, or from them if `access` is read-only.
    fn exchange(&mut self, slot: usize, access: Access) -> Result<()> {
        let (
            Slot {
                resources,
                memories,
                tracked,
            },
            stream,
        ) = (&mut self.slots[slot], &self.stream);
        resources
            .iter_mut()
            .filter(|resource| resource.access() != access)
            .try_for_each(|resource| resource.set_access(access))?;
        let mut batch = map_all(stream, resources)?;
        for (member, memory) in batch.members().zip(memories.iter()) {
            match access {
                Access::ReadOnly => copy(
                    stream,
                    memory.copy_region(tracked),
                    member.copy_region(false)?,
                ),
                _ => copy(
                    stream,
                    member.copy_region(true)?,
                    memory.copy_region(tracked),
                ),
            }?;
        }
        batch.unmap()
    }
}

impl Renderer for CopyingRing {
    fn check(&self) -> Result<()> {
        self.names.gate.admit().map(drop)
    }

    fn enter(&mut self, slot: usize, _: bool, reads: bool) -> Result<()> {
        if reads {
            self.exchange(slot, Access::WriteDiscard)
        } else {
            Ok(())
        }
    }

    fn leave(&mut self, slot: usize, wrote: bool) -> Result<()> {
        if wrote {
            self.exchange(slot, Access::ReadOnly)
        } else {
            Ok(())
        }
    }
}
