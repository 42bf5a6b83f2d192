//! The slots of a ring whose renderer cannot share them.

use super::{Renderer, RingParts, Role, TurnStart};
use crate::driver::{Context, Intent, Stream};
use crate::error::Result;
use crate::graphics::{Access, GraphicsResource, Transport, map_all};
use crate::memory::Tracked;
use crate::memory::copy::copy;
use crate::shared::{CudaObject, CudaSync, HostDetour, ObjectDesc, SharedGroup};
use std::sync::Arc;

/// The renderer's side of a ring in which each object exists twice: as an ordinary object of the
/// graphics API, and in CUDA's own memory.
///
/// CUDA's end works on the second, so it still needs no graphics context. The renderer's end maps the
/// first for a moment in each turn, and copies between the two.
pub(crate) struct CopiedSlots {
    slots: Vec<CopiedSlot>,
    descs: Vec<ObjectDesc>,
    /// The stream of the copies.
    stream: Stream,
    detour: HostDetour,
}

/// Both forms of each object of one slot.
struct CopiedSlot {
    in_renderer: Vec<GraphicsResource<()>>,
    in_cuda: Vec<Arc<CudaObject>>,
    /// The record that orders the copies against the work of CUDA's end.
    tracked: Arc<Tracked>,
}

#[derive(Clone, Copy)]
enum CopyDirection {
    ToRenderer,
    UrgentlyToRenderer,
    ToCuda,
}

impl CopiedSlots {
    /// Makes `count` zeroed slots. `make` makes one object in the graphics API, and a resource of
    /// it.
    pub fn ring_parts<G>(
        context: &Context,
        descs: &[ObjectDesc],
        count: usize,
        mut make: impl FnMut(ObjectDesc) -> Result<(GraphicsResource<()>, G)>,
    ) -> Result<RingParts<G>> {
        let mut this = Self {
            slots: Vec::new(),
            descs: descs.to_vec(),
            stream: context.new_urgent_stream()?,
            detour: HostDetour::default(),
        };
        let mut cuda_slots = Vec::new();
        let mut objects = Vec::new();
        for index in 0..count {
            let tracked = Arc::new(Tracked::new(context));
            let allocate = |&desc| CudaObject::allocate(&this.stream, desc, &tracked).map(Arc::new);
            let in_cuda: Vec<_> = descs.iter().map(allocate).collect::<Result<_>>()?;
            let made = descs.iter().map(|&desc| make(desc));
            let (in_renderer, slot_objects) = made.collect::<Result<_>>()?;
            objects.push(slot_objects);
            cuda_slots.push(SharedGroup {
                objects: in_cuda.clone(),
                sync: CudaSync::Streams(tracked.clone()),
            });
            this.slots.push(CopiedSlot {
                in_renderer,
                in_cuda,
                tracked,
            });
            // This zeroes the renderer's objects too.
            this.copy_slot(index, CopyDirection::ToRenderer)?;
        }
        // An upload to a new slot would not wait for its zeroing.
        this.stream.synchronize()?;
        let mut resources = this.slots.iter().flat_map(|slot| &slot.in_renderer);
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
            renderer: Box::new(this),
        })
    }

    /// Maps the renderer's objects of a slot, queues the copy of each, and unmaps them.
    fn copy_slot(&mut self, slot: usize, direction: CopyDirection) -> Result<()> {
        let slot = &mut self.slots[slot];
        let stream = &self.stream;
        let (access, intent) = match direction {
            CopyDirection::ToCuda => (Access::ReadOnly, Intent::Read),
            _ => (Access::WriteDiscard, Intent::Write),
        };
        for resource in &mut slot.in_renderer {
            if resource.access() != access {
                resource.set_access(access)?;
            }
        }
        let mut batch = map_all(stream, &mut slot.in_renderer)?;
        for ((mapped, object), desc) in batch.members().zip(&slot.in_cuda).zip(&self.descs) {
            for level in 0..desc.levels() {
                let in_renderer = mapped.copy_region(level, intent)?;
                let in_cuda = object.copy_region(level, &slot.tracked);
                match direction {
                    CopyDirection::ToRenderer => copy(stream, in_renderer, in_cuda)?,
                    CopyDirection::UrgentlyToRenderer => {
                        self.detour.copy(stream, in_renderer, in_cuda)?
                    }
                    CopyDirection::ToCuda => copy(stream, in_cuda, in_renderer)?,
                }
            }
        }
        batch.unmap()
    }
}

impl Renderer for CopiedSlots {
    fn begin_turn(&mut self, start: TurnStart) -> Result<()> {
        if start.is_urgent {
            self.copy_slot(start.slot, CopyDirection::UrgentlyToRenderer)?;
        } else if start.will_be_read {
            self.copy_slot(start.slot, CopyDirection::ToRenderer)?;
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
