//! Mapping several resources with one hand-over.

use super::mapping::{self, Core, Cores, log_drop};
use super::{BatchMember, GraphicsResource};
use crate::util::{PRIVATE, Private, for_tuples};
use crate::{Result, Stream};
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
    Ok(MappedBatch { resources, on_this_thread: PhantomData })
}

/// Resources that [`map_all`] has mapped. Dropping it unmaps them all.
#[must_use = "dropping the batch unmaps its resources"]
pub struct MappedBatch<S: ResourceSet> {
    resources: Erased<S>,
    on_this_thread: PhantomData<*const ()>,
}

impl<S: ResourceSet> MappedBatch<S> {
    /// Lends a [`BatchMember`] for each resource: a tuple for a tuple, and a [`MappedSlice`] for a slice.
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

/// An iterator over the mapped members of a slice of resources.
#[derive(Debug)]
pub struct MappedSlice<'a, S> {
    rest: std::slice::IterMut<'a, S>,
    on_this_thread: PhantomData<*const ()>,
}

impl<'a, S: ResourceSet> Iterator for MappedSlice<'a, S> {
    type Item = S::Mapped<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        self.nth(0)
    }

    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        self.rest.nth(n).map(|member| member.lend(PRIVATE))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl<S: ResourceSet> ExactSizeIterator for MappedSlice<'_, S> {}

/// What [`map_all`] takes: mutable references to resources, in tuples, slices, arrays and vectors, nested at will.
///
/// The trait is sealed: its hidden methods cannot be called or implemented elsewhere.
pub trait ResourceSet {
    /// What [`MappedBatch::members`] lends.
    type Mapped<'a>
    where
        Self: 'a;

    #[doc(hidden)]
    fn visit(&mut self, _: Private, visit: &mut dyn FnMut(&mut Core));

    /// Called only while the resources are mapped.
    #[doc(hidden)]
    fn lend(&mut self, _: Private) -> Self::Mapped<'_>;
}

struct Erased<S>(S);

impl<S: ResourceSet> Cores for Erased<S> {
    fn for_each(&mut self, visit: &mut dyn FnMut(&mut Core)) {
        self.0.visit(PRIVATE, visit);
    }
}

impl<K> ResourceSet for GraphicsResource<K> {
    type Mapped<'a>
        = BatchMember<'a, K>
    where
        K: 'a;

    fn visit(&mut self, _: Private, visit: &mut dyn FnMut(&mut Core)) {
        visit(&mut self.core);
    }

    fn lend(&mut self, _: Private) -> Self::Mapped<'_> {
        BatchMember::new(&mut self.core)
    }
}

impl<S: ResourceSet + ?Sized> ResourceSet for &mut S {
    type Mapped<'a>
        = S::Mapped<'a>
    where
        Self: 'a;

    fn visit(&mut self, private: Private, visit: &mut dyn FnMut(&mut Core)) {
        (**self).visit(private, visit);
    }

    fn lend(&mut self, private: Private) -> Self::Mapped<'_> {
        (**self).lend(private)
    }
}

macro_rules! slice_sets {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<S: ResourceSet, $($generics)*> ResourceSet for $type {
            type Mapped<'a> = MappedSlice<'a, S> where S: 'a;

            fn visit(&mut self, private: Private, visit: &mut dyn FnMut(&mut Core)) {
                self.iter_mut().for_each(|member| member.visit(private, visit));
            }

            fn lend(&mut self, _: Private) -> Self::Mapped<'_> {
                MappedSlice { rest: self.iter_mut(), on_this_thread: PhantomData }
            }
        }
    )*};
}
slice_sets!([] [S], [] Vec<S>, [const N: usize] [S; N]);

macro_rules! tuple_set {
    ($($type:ident $index:tt)*) => {
        impl<$($type: ResourceSet),*> ResourceSet for ($($type,)*) {
            type Mapped<'a> = ($($type::Mapped<'a>,)*) where Self: 'a;

            fn visit(&mut self, private: Private, visit: &mut dyn FnMut(&mut Core)) {
                $(self.$index.visit(private, visit);)*
            }

            fn lend(&mut self, private: Private) -> Self::Mapped<'_> {
                ($(self.$index.lend(private),)*)
            }
        }
    };
}
for_tuples!(tuple_set);
