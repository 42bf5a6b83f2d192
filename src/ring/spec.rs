//! What a ring's slots hold.

use crate::driver::Stream;
use crate::error::Result;
use crate::format::Texel;
use crate::graphics::{
    ErasedResource, GraphicsResource, MappedBatch, MappedResource, ResourceSet, kind, map_all,
};
use crate::shared::{BufferSpec, ImageSpec, ObjectDesc};
use crate::util::{Private, for_tuples};
use bytemuck::Pod;

/// The objects of one slot, in the order of the spec. It is public only for the sealed trait.
pub struct SlotContents(pub(super) Vec<ObjectDesc>);

/// What each slot of a ring holds: a [`BufferSpec`], an [`ImageSpec`], or a tuple or `Vec` of
/// specs, which then share one hand-over.
///
/// The trait is sealed: its hidden methods cannot be called or implemented elsewhere.
pub trait SlotSpec {
    /// The matching [`kind`], or tuple or `Vec` of kinds.
    type Kind: SlotKind;

    /// Appends the description of each buffer and image.
    #[doc(hidden)]
    fn describe(&self, _: Private, contents: &mut SlotContents) -> Result<()>;

    /// Gives their types to the resources of a slot, which `next` returns in the order of
    /// `describe`.
    #[doc(hidden)]
    fn assemble(
        &self,
        _: Private,
        next: &mut dyn FnMut() -> ErasedResource,
    ) -> <Self::Kind as SlotKind>::Resources;
}

/// The [`kind`]s in a slot of a ring. The trait is sealed.
pub trait SlotKind: 'static {
    /// The resources of one slot.
    type Resources: ResourceSet + 'static;

    /// What mapping a slot gives: a [`MappedResource`] for one resource, and a [`MappedBatch`] for
    /// several.
    type Guard<'a>;

    /// Maps all resources of a slot.
    #[doc(hidden)]
    fn map<'a>(
        _: Private,
        resources: &'a mut Self::Resources,
        stream: &Stream,
    ) -> Result<Self::Guard<'a>>;
}

impl<T: Pod> SlotSpec for BufferSpec<T> {
    type Kind = kind::Buffer<T>;

    fn describe(&self, _: Private, contents: &mut SlotContents) -> Result<()> {
        contents.0.push(self.desc()?);
        Ok(())
    }

    fn assemble(
        &self,
        _: Private,
        next: &mut dyn FnMut() -> ErasedResource,
    ) -> GraphicsResource<Self::Kind> {
        GraphicsResource::from_erased(next())
    }
}

impl<T: Texel> SlotSpec for ImageSpec<T> {
    type Kind = kind::Image<T>;

    fn describe(&self, _: Private, contents: &mut SlotContents) -> Result<()> {
        contents.0.push(ObjectDesc::Image(self.desc()?));
        Ok(())
    }

    fn assemble(
        &self,
        _: Private,
        next: &mut dyn FnMut() -> ErasedResource,
    ) -> GraphicsResource<Self::Kind> {
        GraphicsResource::from_erased(next())
    }
}

/// Makes a slot of one resource lend a plain guard.
macro_rules! single_kind {
    ($($kind:ident)*) => {$(
        impl<T: Pod> SlotKind for kind::$kind<T> {
            type Resources = GraphicsResource<Self>;
            type Guard<'a> = MappedResource<'a, Self>;

            fn map<'a>(
                _: Private,
                resources: &'a mut Self::Resources,
                stream: &Stream,
            ) -> Result<Self::Guard<'a>> {
                resources.map(stream)
            }
        }
    )*};
}
single_kind!(Buffer Image);

/// Makes a slot of several resources lend a batch.
macro_rules! batch_kind {
    ([$($type:ident)*] $kind:ty, $resources:ty) => {
        impl<$($type: SlotKind),*> SlotKind for $kind {
            type Resources = $resources;
            type Guard<'a> = MappedBatch<&'a mut Self::Resources>;

            fn map<'a>(
                _: Private,
                resources: &'a mut Self::Resources,
                stream: &Stream,
            ) -> Result<Self::Guard<'a>> {
                map_all(stream, resources)
            }
        }
    };
}
batch_kind!([K] Vec<K>, Vec<K::Resources>);

impl<S: SlotSpec> SlotSpec for Vec<S> {
    type Kind = Vec<S::Kind>;

    fn describe(&self, private: Private, contents: &mut SlotContents) -> Result<()> {
        self.iter()
            .try_for_each(|spec| spec.describe(private, contents))
    }

    fn assemble(
        &self,
        private: Private,
        next: &mut dyn FnMut() -> ErasedResource,
    ) -> <Self::Kind as SlotKind>::Resources {
        self.iter()
            .map(|spec| spec.assemble(private, next))
            .collect()
    }
}

macro_rules! tuple_spec {
    ($($type:ident $index:tt)*) => {
        batch_kind!([$($type)*] ($($type,)*), ($($type::Resources,)*));

        impl<$($type: SlotSpec),*> SlotSpec for ($($type,)*) {
            type Kind = ($($type::Kind,)*);

            fn describe(&self, private: Private, contents: &mut SlotContents) -> Result<()> {
                $(self.$index.describe(private, contents)?;)*
                Ok(())
            }

            fn assemble(
                &self,
                private: Private,
                next: &mut dyn FnMut() -> ErasedResource,
            ) -> <Self::Kind as SlotKind>::Resources {
                ($(self.$index.assemble(private, next),)*)
            }
        }
    };
}
for_tuples!(tuple_spec);
