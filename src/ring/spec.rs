//! What a ring's slots hold.

use crate::driver::Stream;
use crate::error::{Error, Result};
use crate::format::{Encoding, PixelFormat, Texel};
use crate::graphics::{
    ErasedResource, GraphicsResource, MappedBatch, MappedResource, ResourceSet, kind, map_all,
};
use crate::memory::byte_count;
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use crate::util::{Private, for_tuples};
use bytemuck::Pod;
use std::marker::PhantomData;

/// A buffer in each slot of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferSpec<T> {
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> BufferSpec<T> {
    /// A buffer of `len` elements.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            element: PhantomData,
        }
    }
}

/// A 2D image in each slot of a ring. Kernels may use it as a texture and as a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ImageSpec<T> {
    size: [usize; 2],
    encoding: Option<Encoding>,
    texel: PhantomData<T>,
}

impl<T: Texel> ImageSpec<T> {
    /// An image of this width and height.
    pub const fn new(size: [usize; 2]) -> Self {
        Self {
            size,
            encoding: None,
            texel: PhantomData,
        }
    }

    /// Sets how the renderer reads its integers.
    pub const fn with_encoding(self, encoding: Encoding) -> Self {
        Self {
            encoding: Some(encoding),
            ..self
        }
    }
}

/// One buffer or image of a slot, with its type erased.
#[derive(Clone, Copy, Debug)]
pub struct Item(pub(crate) ItemKind);

#[derive(Clone, Copy, Debug)]
pub(crate) enum ItemKind {
    Buffer {
        bytes: usize,
    },
    Image {
        shape: ArrayShape,
        format: PixelFormat,
    },
}

#[cfg(feature = "wgpu-31")]
impl ItemKind {
    pub fn bytes(self) -> usize {
        match self {
            Self::Buffer { bytes } => bytes,
            Self::Image { shape, .. } => shape.bytes(),
        }
    }
}

/// What each slot of a ring holds: a [`BufferSpec`], an [`ImageSpec`], or a tuple or `Vec` of
/// specs, which then share one hand-over.
///
/// The trait is sealed: its hidden methods cannot be called or implemented elsewhere.
pub trait SlotSpec {
    /// The matching [`kind`], or tuple or `Vec` of kinds.
    type Kind: SlotKind;

    #[doc(hidden)]
    fn list(&self, _: Private, items: &mut Vec<Item>) -> Result<()>;

    /// `next` gives a core for each item that `list` did.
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

    #[doc(hidden)]
    fn map<'a>(
        _: Private,
        resources: &'a mut Self::Resources,
        stream: &Stream,
    ) -> Result<Self::Guard<'a>>;
}

fn refuse_empty(is_empty: bool) -> Result<()> {
    if is_empty {
        Err(Error::invalid(
            "a ring cannot hold an empty buffer or image. Give each a size of at least 1",
        ))
    } else {
        Ok(())
    }
}

impl<T: Pod> SlotSpec for BufferSpec<T> {
    type Kind = kind::Buffer<T>;

    fn list(&self, _: Private, items: &mut Vec<Item>) -> Result<()> {
        const {
            assert!(
                size_of::<T>() != 0 && align_of::<T>() <= 256,
                "the element type must hold data, and align to at most 256"
            )
        };
        refuse_empty(self.len == 0)?;
        items.push(Item(ItemKind::Buffer {
            bytes: byte_count(self.len, size_of::<T>())?,
        }));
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

    fn list(&self, _: Private, items: &mut Vec<Item>) -> Result<()> {
        refuse_empty(self.size.contains(&0))?;
        let Some(format) = PixelFormat::new(T::FORMAT, self.encoding) else {
            let encoding = self.encoding.expect("every texel has a default encoding");
            return Err(Error::invalid(format!(
                "an image of `{}` cannot be {encoding:?}. Leave the encoding out, or change the \
                 type",
                T::FORMAT
            )));
        };
        let shape = ArrayShape::new(self.size, ArrayKind::Plain, T::FORMAT, ImageUse::SURFACE);
        items.push(Item(ItemKind::Image { shape, format }));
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

macro_rules! single_kind {
    ($($kind:ident)*) => {$(
        impl<T: Pod> SlotKind for kind::$kind<T> {
            type Resources = GraphicsResource<Self>;
            type Guard<'a> = MappedResource<'a, Self>;

            fn map<'a>(_: Private, resources: &'a mut Self::Resources, stream: &Stream) -> Result<Self::Guard<'a>> {
                resources.map(stream)
            }
        }
    )*};
}
single_kind!(Buffer Image);

macro_rules! batch_kind {
    ([$($type:ident)*] $kind:ty, $resources:ty) => {
        impl<$($type: SlotKind),*> SlotKind for $kind {
            type Resources = $resources;
            type Guard<'a> = MappedBatch<&'a mut Self::Resources>;

            fn map<'a>(_: Private, resources: &'a mut Self::Resources, stream: &Stream) -> Result<Self::Guard<'a>> {
                map_all(stream, resources)
            }
        }
    };
}
batch_kind!([K] Vec<K>, Vec<K::Resources>);

impl<S: SlotSpec> SlotSpec for Vec<S> {
    type Kind = Vec<S::Kind>;

    fn list(&self, private: Private, items: &mut Vec<Item>) -> Result<()> {
        self.iter().try_for_each(|spec| spec.list(private, items))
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

            fn list(&self, private: Private, items: &mut Vec<Item>) -> Result<()> {
                $(self.$index.list(private, items)?;)*
                Ok(())
            }

            fn assemble(&self, private: Private, next: &mut dyn FnMut() -> ErasedResource) -> <Self::Kind as SlotKind>::Resources {
                ($(self.$index.assemble(private, next),)*)
            }
        }
    };
}
for_tuples!(tuple_spec);
