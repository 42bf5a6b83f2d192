//! What a pass of launches needs of a resource: to borrow it unmapped, and to map it with no guard.

use super::members::Members;
use super::{Access, ErasedResource, GraphicsResource, LastingMemory, ObjectShape, map};
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::memory::Tracked;
use crate::util::lock;
use std::any::Any;

impl<K> GraphicsResource<K> {
    /// Lends the idle resource, and beside it what passes keep for it. `make` makes that at the first
    /// call, from the resource's label, shape and memory.
    ///
    /// # Panics
    /// If it is not of a connection that has passes, or `T` differs from that of an earlier call.
    pub(crate) fn lend_to_pass<T: Any + Send + Sync>(
        &mut self,
        make: impl FnOnce(&dyn Any, ObjectShape, LastingMemory) -> Result<T>,
    ) -> Result<(&mut ErasedResource, &mut T)> {
        self.refresh()?;
        let erased = &mut self.erased;
        let kept = match &mut self.for_passes {
            Some(kept) => kept,
            empty => {
                let label = erased.label.as_deref().expect("its connection labels it");
                let memory = lock(&erased.backing).lasting_memory();
                let made = make(label, erased.shape, memory.expect("its memory lasts"))?;
                empty.insert(Box::new(made))
            }
        };
        Ok((erased, kept.downcast_mut().expect("passes keep one type")))
    }
}

impl ErasedResource {
    /// The record of the uses of its mapped memory.
    pub(crate) fn tracked(&self) -> &Tracked {
        &self.tracked
    }
}

/// A resource that may take part in a hand-over for some launches.
pub(crate) struct HandedOver<'a> {
    pub resource: &'a mut ErasedResource,
    /// What the launches do with it. It is `None` if they leave it alone, and it is not mapped.
    pub intent: Option<Intent>,
    /// The access that the resource has outside the hand-over.
    access: Access,
}

impl<'a> HandedOver<'a> {
    pub fn new(resource: &'a mut ErasedResource) -> Self {
        Self {
            access: resource.access,
            intent: None,
            resource,
        }
    }
}

struct Batch<'a, 'b>(&'a mut [HandedOver<'b>]);

impl Members for Batch<'_, '_> {
    fn for_each<'a>(&'a mut self, visit: &mut dyn FnMut(&'a mut ErasedResource)) {
        for member in self.0.iter_mut().filter(|it| it.intent.is_some()) {
            visit(member.resource);
        }
    }
}

/// Maps those of `members` that have an intent, runs `launch`, and unmaps them.
pub(crate) fn hand_over_for(
    members: &mut [HandedOver<'_>],
    stream: &Stream,
    launch: impl FnOnce(&[HandedOver<'_>]) -> Result<()>,
) -> Result<()> {
    // What is only read must not be discarded, and need not be copied back.
    let narrowed = members
        .iter_mut()
        .filter(|member| member.intent == Some(Intent::Read))
        .try_for_each(|member| member.resource.refresh(Access::ReadOnly));
    let mapped = narrowed.and_then(|()| map::map(&mut Batch(members), stream));
    let result = mapped.and_then(|()| {
        let launched = launch(members);
        launched.and(map::unmap(&mut Batch(members)))
    });
    for member in members {
        member.resource.access = member.access;
    }
    result
}
