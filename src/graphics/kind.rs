//! What a [`GraphicsResource`](crate::GraphicsResource) holds. These types only appear as type
//! arguments.

use super::ObjectShape;
use crate::error::Result;
use crate::memory::element_count;
use bytemuck::Pod;
use std::marker::PhantomData;

/// Linear memory of `T`, such as a vertex buffer.
#[derive(Debug)]
pub struct Buffer<T>(PhantomData<T>);

/// An image of texels `T`, such as a texture.
#[derive(Debug)]
pub struct Image<T>(PhantomData<T>);

/// What a kind asks of an object, in a form that a backing can keep without knowing the type.
#[derive(Clone, Copy)]
pub(crate) struct Requirements {
    /// Refuses an object that cannot hold the elements. It runs again after each resize.
    pub check_shape: fn(&ObjectShape) -> Result<()>,
    /// The alignment that a buffer's address must have.
    pub alignment: usize,
}

impl Requirements {
    /// It accepts any object.
    pub const NONE: Self = Self {
        check_shape: |_| Ok(()),
        alignment: 1,
    };
}

impl<T: Pod> Buffer<T> {
    pub(crate) const REQUIREMENTS: Requirements = Requirements {
        check_shape: |shape| element_count::<T>(shape.bytes()).map(drop),
        alignment: align_of::<T>(),
    };
}

impl<T> Image<T> {
    /// Each graphics API checks the texel type itself, as only it can name its formats.
    pub(crate) const REQUIREMENTS: Requirements = Requirements::NONE;
}
