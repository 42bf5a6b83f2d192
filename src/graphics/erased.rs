//! A resource without its element type, and what it does on its own: catching up, and closing.

use super::backing::{Backing, Contents};
use super::late_unmap::LateUnmap;
use super::state::{Cleanup, MapState};
use super::{Access, Gate, Joint, ObjectShape};
use crate::driver::{Context, RelaxedCapture, Stream};
use crate::error::{Error, Result, log_drop, log_failure};
use crate::memory::Tracked;
use crate::sys::{CUgraphicsResource, CUgraphicsResource_st, Handle};
use crate::util::{lock, report};
use std::any::Any;
use std::sync::{Arc, Mutex};

/// All that a `GraphicsResource<K>` holds, without the type `K`.
///
/// A batch maps resources of different types with one driver call, so the work is done on this. The
/// guards only borrow it, and own nothing. That is why the resource can still unmap itself after
/// one has been forgotten. The exception is a batch that owns its resources: forgetting it leaks
/// them, still mapped.
pub struct ErasedResource {
    /// The streams that use the mapped memory, and the texture objects that were made for it.
    pub(super) tracked: Tracked,
    pub(super) access: Access,
    /// The object's size and format when it was last registered or mapped.
    pub(super) shape: ObjectShape,
    pub(super) state: MapState<Mapping>,
    /// How the graphics API knows the object. Only that API's module knows the type.
    pub(super) label: Option<Box<dyn Any + Send + Sync>>,
    pub(super) gate: Arc<Gate>,
    /// This is shared with the clean-ups that wait at the gate, which may outlive the resource.
    pub(super) backing: Arc<Mutex<dyn Backing>>,
    /// Room for the handles of a batch that starts with this resource, so that a frame allocates
    /// nothing.
    pub(super) batch_handles: Vec<Handle<CUgraphicsResource_st>>,
    /// Room for the joints of a batch that this resource leads, so that a frame allocates nothing.
    /// It is empty between calls.
    pub(super) batch_joints: Vec<Arc<dyn Joint>>,
}

/// What a guard needs of one map.
pub(super) struct Mapping {
    /// The stream that the resource was mapped on, and that the guard unmaps it on.
    pub stream: Stream,
    pub contents: Contents,
}

impl ErasedResource {
    /// Attaches `backing` to its graphics object. The caller has been admitted by `gate`.
    pub(crate) fn new(
        context: &Context,
        gate: &Arc<Gate>,
        mut backing: impl Backing + 'static,
        access: Access,
    ) -> Result<Self> {
        let _current = context.make_current()?;
        let shape = match backing.prepare(access) {
            Ok(shape) => shape,
            Err(error) => {
                log_failure("unregister a resource", backing.detach());
                return Err(error);
            }
        };
        let mut tracked = Tracked::new(context);
        tracked.set_has_levels(shape.has_levels());
        Ok(Self {
            tracked,
            access,
            shape,
            state: MapState::Idle,
            label: None,
            gate: gate.clone(),
            backing: Arc::new(Mutex::new(backing)),
            batch_handles: Vec::new(),
            batch_joints: Vec::new(),
        })
    }

    /// Whether the resource belongs to the graphics context of `gate`.
    pub(super) fn is_behind(&self, gate: &Arc<Gate>) -> bool {
        Arc::ptr_eq(&self.gate, gate)
    }

    pub(super) fn raw(&self) -> Option<CUgraphicsResource> {
        lock(&self.backing).raw()
    }

    /// Where CUDA finds the memory. Only a guard may ask.
    pub(super) fn contents(&self) -> Contents {
        self.state
            .mapping()
            .expect("a guard's resource is mapped")
            .contents
    }

    /// Lets go of the graphics object until the next map.
    pub(super) fn detach(&mut self) -> Result<()> {
        let gate = self.gate.clone();
        let _admitted = gate.admit()?;
        let _current = self.tracked.context().make_current()?;
        self.unmap_if_owed()?;
        lock(&self.backing).detach()
    }

    /// Does [`prepare`](Self::prepare) outside a map.
    pub(super) fn refresh(&mut self, access: Access) -> Result<()> {
        let gate = self.gate.clone();
        let _admitted = gate.admit()?;
        let _current = self.tracked.context().make_current()?;
        self.prepare(access)
    }

    /// Makes the resource idle, and catches up with its graphics object and with `access`.
    ///
    /// The caller has been admitted by the gate, and has made the CUDA context current.
    pub(super) fn prepare(&mut self, access: Access) -> Result<()> {
        self.unmap_if_owed()?;
        let shape = lock(&self.backing).prepare(access)?;
        if std::mem::replace(&mut self.shape, shape) != shape {
            self.tracked.set_has_levels(shape.has_levels());
        }
        self.access = access;
        Ok(())
    }

    /// Does the unmap of a guard that was forgotten, or that failed to unmap.
    fn unmap_if_owed(&mut self) -> Result<()> {
        // A live guard would still borrow `self`.
        self.state.end_loan();
        if self.state.owes_unmap() {
            self.begin_late_unmap().run()?;
            self.state.handed_back();
        }
        Ok(())
    }

    /// Prepares an unmap that can run later, without the resource.
    ///
    /// The resource does not learn whether it has run, and goes on owing an unmap. The second one
    /// is harmless, since a backing hands back only what it holds.
    pub(crate) fn begin_late_unmap(&mut self) -> LateUnmap {
        self.state.end_loan();
        LateUnmap::new(&mut self.tracked, self.backing.clone())
    }

    /// Unmaps if need be, and unregisters. A second call does nothing.
    ///
    /// If that cannot be done here and now, the gate keeps the work, and the reason is returned.
    pub(super) fn close(&mut self) -> Result<()> {
        let context = self.tracked.context().clone();
        // An unmap has to wait for the uses of the memory, so the job takes their record along.
        let mut still_mapped = match self.state.close() {
            Cleanup::Nothing => return Ok(()),
            Cleanup::Unregister => None,
            Cleanup::UnmapAndUnregister => {
                Some(std::mem::replace(&mut self.tracked, Tracked::new(&context)))
            }
        };
        let backing = self.backing.clone();
        self.gate.run_until_done(move || {
            let _current = context.make_current();
            let _relaxed = RelaxedCapture::enter();
            let unmapped = match &mut still_mapped {
                Some(tracked) => LateUnmap::new(tracked, backing.clone()).run(),
                None => Ok(()),
            };
            let mut backing = lock(&backing);
            match unmapped {
                // Work from before the graph capture may still use the mapping, or have writes to
                // hand back. Returning this error makes the gate try again later.
                Err(Error::Capturing { .. }) if backing.must_hand_back() => unmapped,
                Err(Error::Capturing { .. }) => backing.detach(),
                _ => unmapped.and(backing.detach()),
            }
        })
    }
}

impl Drop for ErasedResource {
    fn drop(&mut self) {
        match self.close() {
            Err(Error::Capturing { .. }) => {
                report!(
                    debug,
                    "will unregister a resource once a graph capture has ended"
                );
            }
            closed => log_drop("unregister a resource", closed),
        }
    }
}
