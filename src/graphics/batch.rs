//! Mapping several resources with one hand-over.

use super::mapping::{self, ErasedResource, Members};
use super::sets::nested_sets;
use super::{BatchMember, GraphicsResource};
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
#[doc(alias = "cuGraphicsMapResources")]
pub fn map_all<S: ResourceSet>(stream: &Stream, resources: S) -> Result<MappedBatch<S>> {
    let mut resources = Erased(resources);
    mapping::map(&mut resources, stream)?;
    Ok(MappedBatch {
        resources,
        on_this_thread: PhantomData,
    })
}

/// Resources that [`map_all`] has mapped. Dropping it unmaps them all.
#[must_use = "dropping the batch unmaps its resources"]
pub struct MappedBatch<S: ResourceSet> {
    resources: Erased<S>,
    on_this_thread: PhantomData<*const ()>,
}

impl<S: ResourceSet> MappedBatch<S> {
    /// Lends a [`BatchMember`] for each resource: a tuple for a tuple, and a [`MappedSlice`] for a
    /// slice.
    pub fn members(&mut self) -> S::Mapped<'_> {
        self.resources.0.lend(PRIVATE)
    }

    /// Like dropping it, but returns the error.
    #[doc(alias = "cuGraphicsUnmapResources")]
    pub fn unmap(mut self) -> Result<()> {
        mapping::unmap(&mut self.resources)
    }
}

impl<S: ResourceSet> Drop for MappedBatch<S> {
    fn drop(&mut self) {
        log_drop("unmap a batch", mapping::unmap(&mut self.resources));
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

    #[doc(hidden)]
    fn visit<'a>(&'a mut self, _: Private, visit: &mut dyn FnMut(&'a mut ErasedResource));

    /// Called only while the resources are mapped.
    #[doc(hidden)]
    fn lend(&mut self, _: Private) -> Self::Mapped<'_>;
}

struct Erased<S>(S);

impl<S: ResourceSet> Members for Erased<S> {
    fn for_each(&mut self, visit: &mut dyn FnMut(&mut ErasedResource)) {
        self.0.visit(PRIVATE, visit);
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
