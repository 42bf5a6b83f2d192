//! One long-lived object, and the steps of its hand-overs.

use super::signals::Signals;
use super::{Link, RendererQueue};
use crate::driver::Stream;
use crate::error::{ErrorKind, Result, log_failure};
use crate::graphics::{Access, Joint};
use crate::shared::HandOver;
use crate::util::lock;
use std::any::Any;
use std::sync::{Arc, Mutex};

/// The renderer's side of a long-lived object, and who holds it.
pub(super) struct Member<Q: RendererQueue> {
    link: Arc<Link<Q>>,
    /// Only the drop takes it.
    object: Option<Q::Object>,
    /// Its lock is never held across a submission.
    state: Mutex<State<Q>>,
}

struct State<Q: RendererQueue> {
    access: Access,
    /// Whether the renderer has released the object, and not acquired it since.
    is_released: bool,
    /// Whether CUDA may have written it since it was last published.
    is_written: bool,
    /// The semaphores of the mapping, if this is the first member of its batch.
    signals: Option<Signals<Q>>,
}

impl<Q: RendererQueue> Member<Q> {
    pub fn new(link: &Arc<Link<Q>>, object: Q::Object) -> Arc<Self> {
        Arc::new(Self {
            link: link.clone(),
            object: Some(object),
            state: Mutex::new(State {
                access: Access::ReadWrite,
                is_released: false,
                is_written: false,
                signals: None,
            }),
        })
    }

    fn object(&self) -> &Q::Object {
        self.object.as_ref().expect("only the drop takes it")
    }

    fn all_of(batch: &[Arc<dyn Joint>]) -> impl Iterator<Item = &Self> + Clone {
        batch.iter().map(|joint| {
            let member = (&**joint as &dyn Any).downcast_ref();
            member.expect("a batch is of one link")
        })
    }

    /// Has the renderer acquire `members`.
    ///
    /// # Safety
    /// As for [`RendererQueue::acquire`].
    unsafe fn acquire<'a>(
        &self,
        members: impl Iterator<Item = &'a Self> + Clone,
        semaphores: Option<&Q::Semaphores>,
    ) -> Result<()> {
        let objects = members.clone().map(Self::object);
        // SAFETY: the caller's promises are the same.
        unsafe { self.link.queue.acquire(objects, semaphores)? };
        members.for_each(|member| lock(&member.state).is_released = false);
        Ok(())
    }

    /// Publishes those of `members` that CUDA may have written. The renderer holds them all.
    fn publish<'a>(&self, members: impl Iterator<Item = &'a Self> + Clone) -> Result<()> {
        let written = members.filter(|member| lock(&member.state).is_written);
        self.link.queue.publish(written.clone().map(Self::object))?;
        written.for_each(|member| lock(&member.state).is_written = false);
        Ok(())
    }

    /// Has the renderer acquire `members` once `stream` has finished, which the host waits for.
    ///
    /// # Safety
    /// They have been released, and `stream` is ordered after all of CUDA's work on them.
    unsafe fn acquire_after_host_wait<'a>(
        &self,
        members: impl Iterator<Item = &'a Self> + Clone,
        stream: &Stream,
    ) -> Result<()> {
        let waited = stream.wait_on_host();
        match &waited {
            Ok(()) => {}
            // A fault has ended all work, and the renderer may go on without this frame.
            Err(error) if error.kind() == ErrorKind::DeviceLost => members
                .clone()
                .for_each(|member| lock(&member.state).is_written = false),
            Err(_) => return waited,
        }
        // SAFETY: CUDA has finished, and the caller vouches for the release.
        waited.and(unsafe { self.acquire(members, None) })
    }
}

impl<Q: RendererQueue> Joint for Member<Q> {
    fn hand_all_to_cuda(&self, batch: &[Arc<dyn Joint>], stream: &Stream) -> Result<()> {
        let members = Self::all_of(batch);
        let signals = self.link.take_signals()?;
        // One is still released only if a failed map could not be undone.
        let held = members
            .clone()
            .filter(|member| !lock(&member.state).is_released);
        let objects = held.map(|member| (member.object(), lock(&member.state).access));
        let semaphores = signals.as_ref().map(|signals| &signals.semaphores);
        // SAFETY: the renderer holds these objects, and the semaphores are new or spare.
        if let Err(error) = unsafe { self.link.queue.release(objects, semaphores) } {
            self.link.retire_signals(signals);
            return Err(error);
        }
        for member in members.clone() {
            lock(&member.state).is_released = true;
        }
        // SAFETY: `release` has submitted the signal.
        let wait = |signals: &Signals<Q>| unsafe { signals.wait_for_renderer(stream) };
        if let Err(error) = signals.as_ref().map_or(Ok(()), wait) {
            self.link.retire_signals(signals);
            // SAFETY: they have been released, and CUDA has had no work for them since.
            log_failure("undo a failed map", unsafe { self.acquire(members, None) });
            return Err(error);
        }
        for member in members {
            let mut state = lock(&member.state);
            state.is_written = state.access != Access::ReadOnly;
        }
        lock(&self.state).signals = signals;
        Ok(())
    }

    fn hand_all_back(&self, batch: &[Arc<dyn Joint>], stream: &Stream) -> Result<()> {
        let members = Self::all_of(batch);
        let signals = lock(&self.state).signals.take();
        let Some(signals) = signals else {
            // SAFETY: the map released them, and an unmap orders its stream after their uses.
            unsafe { self.acquire_after_host_wait(members.clone(), stream)? };
            return self.publish(members);
        };
        // SAFETY: the map released them, and waited on this stream, which an unmap orders after
        // their uses. The renderer waits only if the signal has been submitted.
        let acquired = unsafe {
            signals
                .signal_renderer(stream)
                .and_then(|()| self.acquire(members.clone(), Some(&signals.semaphores)))
        };
        match acquired {
            Ok(()) => self.link.reuse_signals(signals),
            Err(_) => self.link.retire_signals(Some(signals)),
        }
        acquired.and_then(|()| self.publish(members))
    }
}

impl<Q: RendererQueue> HandOver for Arc<Member<Q>> {
    /// The batch has taken the object already.
    fn take(&self, _: &Stream) -> Result<()> {
        Ok(())
    }

    fn cancel(&self) {
        lock(&self.state).is_written = false;
    }

    /// Does what the batch has left undone, which is usually nothing.
    fn give(&self, stream: &Stream) -> Result<()> {
        let mut state = lock(&self.state);
        let signals = state.signals.take();
        let is_released = state.is_released;
        drop(state);
        self.link.retire_signals(signals);
        let this = std::iter::once(&**self);
        if is_released {
            // SAFETY: it has been released, and an unmap orders its stream after the uses.
            unsafe { self.acquire_after_host_wait(this.clone(), stream)? };
        }
        self.publish(this)
    }

    /// Each member gives itself, and only when it is ready.
    fn withhold(&self) {}

    fn set_access(&self, access: Access) -> Result<()> {
        self.link.queue.check_access(self.object(), access)?;
        lock(&self.state).access = access;
        Ok(())
    }

    fn joint(&self) -> Option<Arc<dyn Joint>> {
        Some(self.clone())
    }
}

impl<Q: RendererQueue> Drop for Member<Q> {
    fn drop(&mut self) {
        let signals = lock(&self.state).signals.take();
        self.link.queue.retire((self.object.take(), signals));
    }
}
