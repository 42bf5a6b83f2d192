//! Mapping several resources with one hand-over.

use super::members::Members;
use super::sets::nested_sets;
use super::{BatchMember, ErasedResource, GraphicsResource, map};
use crate::driver::Stream;
use crate::error::{Result, log_drop};
use crate::util::{PRIVATE, Private};
use std::marker::PhantomData;

/// Maps several resources of one graphics context with one hand-over. On an error none is mapped.
///
/// ```no_run
/// # use cuda_interop::{GraphicsResource, Result, Stream, kind::Buffer, map_all};
/// # fn frame(stream: &Stream, mut positions: GraphicsResource<Buffer<[f32; 4]>>, mut ages: GraphicsResource<Buffer<u32>>) -> Result<()> {
/// let mut batch = map_all(stream, (&mut positions, &mut ages))?;
/// let (mut positions, mut ages) = batch.members();
/// positions.view_mut()?.fill(stream, [0.0, 0.0, 0.0, 1.0])?;
/// ages.view_mut()?.fill(stream, 0)?;
/// batch.unmap()
/// # }
/// ```
///
/// # Errors
/// Those of [`GraphicsResource::map`], and [`InvalidArgument`](crate::Error::InvalidArgument) if
/// the resources are of different graphics contexts.
#[doc(alias = "cuGraphicsMapResources")]
pub fn map_all<S: ResourceSet>(stream: &Stream, mut resources: S) -> Result<MappedBatch<S>> {
    map::map(&mut resources, stream)?;
    Ok(MappedBatch {
        resources,
        on_this_thread: PhantomData,
    })
}

/// Resources that [`map_all`] has mapped. Dropping it unmaps them all.
#[must_use = "dropping the batch unmaps its resources"]
pub struct MappedBatch<S: ResourceSet> {
    resources: S,
    on_this_thread: PhantomData<*const ()>,
}

impl<S: ResourceSet> MappedBatch<S> {
    /// Lends a [`BatchMember`] for each resource: a tuple for a tuple, and a [`MappedSlice`] for a
    /// slice.
    pub fn members(&mut self) -> S::Mapped<'_> {
        self.resources.lend(PRIVATE)
    }

    /// Like dropping it, but returns the error.
    ///
    /// # Errors
    /// As for [`MappedResource::unmap`](crate::MappedResource::unmap).
    #[doc(alias = "cuGraphicsUnmapResources")]
    pub fn unmap(mut self) -> Result<()> {
        map::unmap(&mut self.resources)
    }
}

impl<S: ResourceSet> Drop for MappedBatch<S> {
    fn drop(&mut self) {
        log_drop("unmap a batch", map::unmap(&mut self.resources));
    }
}

impl<S: ResourceSet> std::fmt::Debug for MappedBatch<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MappedBatch").finish_non_exhaustive()
    }
}

/// What [`map_all`] takes: mutable references to resources, in tuples, slices, arrays and vectors,
/// nested at will.
///
/// The trait is sealed: its hidden methods cannot be called or implemented elsewhere.
pub trait ResourceSet {
    /// What [`MappedBatch::members`] lends.
    type Mapped<'a>
    where
        Self: 'a;

    /// Calls `visit` with each resource, in order.
    #[doc(hidden)]
    fn visit<'a>(&'a mut self, _: Private, visit: &mut dyn FnMut(&'a mut ErasedResource));

    /// Wraps each resource as a member. It is called only while they are mapped.
    #[doc(hidden)]
    fn lend(&mut self, _: Private) -> Self::Mapped<'_>;
}

impl<S: ResourceSet> Members for S {
    fn for_each<'a>(&'a mut self, visit: &mut dyn FnMut(&'a mut ErasedResource)) {
        self.visit(PRIVATE, visit);
    }
}

impl<K> ResourceSet for GraphicsResource<K> {
    type Mapped<'a>
        = BatchMember<'a, K>
    where
        K: 'a;

    fn visit<'a>(&'a mut self, _: Private, visit: &mut dyn FnMut(&'a mut ErasedResource)) {
        visit(&mut self.erased);
    }

    fn lend(&mut self, _: Private) -> Self::Mapped<'_> {
        BatchMember::new(&mut self.erased)
    }
}

/// An iterator over the mapped members of a slice, array or vector of resources.
/// [`MappedBatch::members`] lends it.
#[derive(Debug)]
pub struct MappedSlice<'a, S> {
    rest: std::slice::IterMut<'a, S>,
    on_this_thread: PhantomData<*const ()>,
}

nested_sets! {
    set: ResourceSet,
    lent: Mapped,
    item: ErasedResource,
    slice: MappedSlice,
}
