//! Acquiring several resources with one hand-over.

use super::handover::{Acquisition, Registrations};
use super::registration::ClRegistration;
use super::{AcquiredMember, ClKind, ClResource};
use crate::error::{Result, log_drop};
use crate::graphics::sets::nested_sets;
use crate::util::{PRIVATE, Private};
use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use std::marker::PhantomData;

/// Acquires several resources of one [`ClInterop`](super::ClInterop) with one hand-over, as
/// [`ClResource::acquire`] does for one. On an error none is acquired.
///
/// ```no_run
/// # use cuda_interop::kind::{Buffer, Image};
/// # use cuda_interop::opencl::opencl3::{command_queue::CommandQueue, kernel::*};
/// # use cuda_interop::opencl::{ClResource, acquire_all};
/// # fn frame(
/// #     queue: &CommandQueue,
/// #     lift: &Kernel,
/// #     mut heights: ClResource<Image<f32>>,
/// #     mut mesh: ClResource<Buffer<[f32; 4]>>,
/// # ) -> Result<(), Box<dyn std::error::Error>> {
/// let mut batch = acquire_all(queue, (&mut heights, &mut mesh), &[])?;
/// let (heights, mesh) = batch.members();
/// // SAFETY: `lift` takes an image and a buffer of float4, and writes one for each work item.
/// unsafe {
///     ExecuteKernel::new(lift)
///         .set_arg(heights.memory())
///         .set_arg(mesh.memory())
///         .set_global_work_size(mesh.len())
///         .enqueue_nd_range(queue)?
/// };
/// batch.release(&[])?;
/// # Ok(()) }
/// ```
///
/// # Errors
/// As for [`ClResource::acquire`], if any of the resources fails so.
#[doc(alias = "clEnqueueAcquireGLObjects")]
pub fn acquire_all<S: ClResourceSet>(
    queue: &CommandQueue,
    mut resources: S,
    wait_list: &[&Event],
) -> Result<AcquiredBatch<S>> {
    let acquisition = Acquisition::new(queue, registrations(&mut resources), wait_list)?;
    let batch = AcquiredBatch {
        resources,
        acquisition,
        on_this_thread: PhantomData,
    };
    // The batch exists by now, so that its drop releases the resources if this fails.
    batch.acquisition.queue.keep_order()?;
    Ok(batch)
}

/// Flattens a set, however it is nested, into a list.
fn registrations(resources: &mut impl ClResourceSet) -> Registrations<'_> {
    let mut members = Vec::new();
    resources.visit(PRIVATE, &mut |member| members.push(member));
    members
}

/// Resources that [`acquire_all`] has acquired. Dropping it releases them all.
#[must_use = "dropping the batch releases its resources"]
pub struct AcquiredBatch<S: ClResourceSet> {
    pub(super) resources: S,
    acquisition: Acquisition,
    on_this_thread: PhantomData<*const ()>,
}

impl<S: ClResourceSet> AcquiredBatch<S> {
    /// Lends an [`AcquiredMember`] for each resource: a tuple for a tuple, and an [`AcquiredSlice`]
    /// for a slice.
    pub fn members(&mut self) -> S::Acquired<'_> {
        self.resources.lend(PRIVATE)
    }

    /// The event of the acquire. Commands on other queues must wait for it.
    pub fn event(&self) -> &Event {
        &self.acquisition.event
    }

    /// Hands the objects back to GL, as
    /// [`AcquiredResource::release`](super::AcquiredResource::release) does for one.
    #[doc(alias = "clEnqueueReleaseGLObjects")]
    pub fn release(mut self, wait_list: &[&Event]) -> Result<Event> {
        self.acquisition
            .release_to_gl(registrations(&mut self.resources), wait_list)
    }
}

impl<S: ClResourceSet> Drop for AcquiredBatch<S> {
    fn drop(&mut self) {
        let members = registrations(&mut self.resources);
        // After a `release` that worked, no member is acquired any more.
        if members
            .iter()
            .any(|member| member.state.acquired_on.is_some())
        {
            log_drop(
                "release OpenCL resources",
                self.acquisition.release_to_gl(members, &[]).map(drop),
            );
        }
    }
}

impl<S: ClResourceSet> std::fmt::Debug for AcquiredBatch<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AcquiredBatch").finish_non_exhaustive()
    }
}

/// What [`acquire_all`] takes: mutable references to resources, in tuples, slices, arrays and
/// vectors, nested at will.
///
/// The trait is sealed: its hidden methods cannot be called or implemented elsewhere.
pub trait ClResourceSet {
    /// What [`AcquiredBatch::members`] lends.
    type Acquired<'a>
    where
        Self: 'a;

    /// Passes each resource of the set to `visit`, in order.
    #[doc(hidden)]
    fn visit<'a>(&'a mut self, _: Private, visit: &mut dyn FnMut(&'a mut ClRegistration));

    /// Returns a guard for each resource. It is called only while they are acquired.
    #[doc(hidden)]
    fn lend(&mut self, _: Private) -> Self::Acquired<'_>;
}

impl<K: ClKind> ClResourceSet for ClResource<K> {
    type Acquired<'a>
        = AcquiredMember<'a, K>
    where
        K: 'a;

    fn visit<'a>(&'a mut self, _: Private, visit: &mut dyn FnMut(&'a mut ClRegistration)) {
        visit(&mut self.registration);
    }

    fn lend(&mut self, _: Private) -> Self::Acquired<'_> {
        AcquiredMember::new(&self.registration)
    }
}

/// An iterator over the acquired members of a slice, array or vector of resources.
/// [`AcquiredBatch::members`] lends it.
#[derive(Debug)]
pub struct AcquiredSlice<'a, S> {
    rest: std::slice::IterMut<'a, S>,
    on_this_thread: PhantomData<*const ()>,
}

nested_sets! {
    set: ClResourceSet,
    lent: Acquired,
    item: ClRegistration,
    slice: AcquiredSlice,
}
