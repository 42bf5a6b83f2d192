//! Shared objects that belong to the renderer whenever they are not mapped.
//!
//! That suits a framework, which submits its work when it likes. A map and an unmap submit to the
//! renderer's queue themselves, once for a whole batch:
//!
//! ```text
//!            the renderer's queue              the CUDA stream
//!   map      release the objects, signal ───▶  wait
//!                                              the user's work
//!   unmap    wait, acquire the objects   ◀───  signal
//! ```
//!
//! Each wait is queued just after its signal, on the same thread, so none can be left without one.
//! The two semaphores are borrowed from the [`Link`] for the length of a mapping (`signals.rs`).
//! Whatever does not fit this picture, such as a forgotten guard or a failure half way, falls back to
//! a wait on the host (`member.rs`).

mod member;
mod signals;

use super::{CudaObject, CudaSync, erased_resources};
use crate::driver::Context;
use crate::error::Result;
use crate::graphics::{Access, Gate, GraphicsResource, Transport};
use member::Member;
use signals::Signals;
use std::sync::{Arc, Mutex};

/// A renderer's queue, as the hand-over of long-lived objects needs it.
pub(crate) trait RendererQueue: Send + Sync + Sized + 'static {
    /// The renderer's side of one object.
    type Object: Send + Sync;
    /// The renderer's side of a pair of semaphores.
    type Semaphores: Send;

    /// Makes a pair of semaphores, and CUDA's side of it. A device that has none gives `None`.
    fn new_semaphores(&self, cuda: &Context) -> Result<Option<(Self::Semaphores, CudaSync)>>;

    /// Refuses an access that `object` does not allow.
    fn check_access(&self, _object: &Self::Object, _access: Access) -> Result<()> {
        Ok(())
    }

    /// Releases the objects to CUDA, after all that has been submitted. It then signals, or without
    /// semaphores waits on the host. It fails before it has released them, or by losing the device.
    ///
    /// # Safety
    /// The renderer holds the objects. It has waited for the last use of the semaphores, if they
    /// have had one.
    unsafe fn release<'a>(
        &self,
        objects: impl Iterator<Item = (&'a Self::Object, Access)> + Clone,
        semaphores: Option<&Self::Semaphores>,
    ) -> Result<()>;

    /// Acquires the objects from CUDA, before all that is submitted later.
    ///
    /// # Safety
    /// The objects have been released. CUDA has submitted its signal of the semaphores, or without
    /// any has finished with the objects.
    unsafe fn acquire<'a>(
        &self,
        objects: impl Iterator<Item = &'a Self::Object>,
        semaphores: Option<&Self::Semaphores>,
    ) -> Result<()>;

    /// Copies what CUDA wrote to the application's own objects, for those that are twins of one.
    fn publish<'a>(&self, _objects: impl Iterator<Item = &'a Self::Object>) -> Result<()> {
        Ok(())
    }

    /// Drops `garbage` when the work that has been submitted so far has finished, without waiting
    /// for that.
    fn retire(&self, garbage: impl Send + 'static);
}

/// What the long-lived objects of one renderer's queue have in common.
pub(crate) struct Link<Q: RendererQueue> {
    pub queue: Q,
    cuda: Context,
    /// The semaphores that no mapping is using. There are as many as there have been batches mapped
    /// at one time.
    spare_signals: Mutex<Vec<Signals<Q>>>,
}

impl<Q: RendererQueue> Link<Q> {
    pub fn new(queue: Q, cuda: &Context) -> Arc<Self> {
        Arc::new(Self {
            queue,
            cuda: cuda.clone(),
            spare_signals: Mutex::default(),
        })
    }

    /// Makes a resource of both sides of an object. `gate` serves this link alone.
    ///
    /// # Safety
    /// The renderer holds the object, and has submitted its zeroing. Its shape suits `K`.
    pub unsafe fn resource<K>(
        self: &Arc<Self>,
        gate: &Arc<Gate>,
        (object, in_cuda): (Q::Object, CudaObject),
        transport: Transport,
        access: Access,
    ) -> Result<GraphicsResource<K>> {
        let member = Box::new(Member::new(self, object));
        let objects = vec![Arc::new(in_cuda)];
        let mut erased = erased_resources(&self.cuda, gate, objects, transport, member, access)?;
        Ok(GraphicsResource::from_erased(erased.remove(0)))
    }
}
