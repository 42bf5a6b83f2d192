//! What a user says of a buffer or an image that the crate is to make.

use super::{ImageDesc, ObjectDesc};
use crate::error::{Error, Result};
use crate::format::{Encoding, PixelFormat, Texel};
use crate::memory::byte_count;
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use bytemuck::Pod;
use std::marker::PhantomData;

/// A buffer for the crate to make: a long-lived one, or one in each slot of a ring.
///
/// ```
/// use cuda_interop::{BufferSpec, ImageSpec};
///
/// // Each slot holds 1024 positions and a picture, which change hands together.
/// let spec = (BufferSpec::<[f32; 4]>::new(1024), ImageSpec::<[u8; 4]>::new([640, 480]));
/// ```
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

    pub(crate) fn desc(&self) -> Result<ObjectDesc> {
        const {
            assert!(
                size_of::<T>() != 0 && align_of::<T>() <= 256,
                "the element type must hold data, and align to at most 256"
            )
        };
        refuse_empty(self.len == 0)?;
        let bytes = byte_count(self.len, size_of::<T>())?;
        Ok(ObjectDesc::Buffer { bytes })
    }
}

/// An image for the crate to make: a long-lived one, or one in each slot of a ring. Kernels may use
/// it as a texture and as a surface.
///
/// Vulkan and wgpu take all that it can say. An OpenGL ring takes [`new`](Self::new) and
/// [`with_encoding`](Self::with_encoding).
///
/// ```
/// use cuda_interop::ImageSpec;
///
/// let for_a_window = ImageSpec::<[u8; 4]>::new([1920, 1080]).with_bgra().with_srgb_view();
/// let sky = ImageSpec::<[f32; 4]>::cube(256).with_levels(9);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ImageSpec<T> {
    /// The last axis counts slices, layers or faces. It is `None` for a 2D image.
    size: ([usize; 2], Option<usize>),
    kind: ArrayKind,
    levels: usize,
    encoding: Option<Encoding>,
    is_bgra: bool,
    has_srgb_view: bool,
    texel: PhantomData<T>,
}

impl<T: Texel> ImageSpec<T> {
    /// A 2D image of this width and height.
    pub const fn new(size: [usize; 2]) -> Self {
        Self {
            size: (size, None),
            kind: ArrayKind::Plain,
            levels: 1,
            encoding: None,
            is_bgra: false,
            has_srgb_view: false,
            texel: PhantomData,
        }
    }

    /// A 3D image of this width, height and depth.
    pub const fn volume([width, height, depth]: [usize; 3]) -> Self {
        Self::stack([width, height], depth, ArrayKind::Plain)
    }

    /// An array of 2D images, each of this width and height.
    pub const fn layered(size: [usize; 2], layers: usize) -> Self {
        Self::stack(size, layers, ArrayKind::Layered)
    }

    /// A cube map, whose six faces have this edge.
    pub const fn cube(edge: usize) -> Self {
        Self::stack([edge, edge], 6, ArrayKind::Cube)
    }

    const fn stack(size: [usize; 2], count: usize, kind: ArrayKind) -> Self {
        Self {
            size: (size, Some(count)),
            kind,
            ..Self::new(size)
        }
    }

    /// Sets the number of mip levels. By default there is one.
    pub const fn with_levels(self, levels: usize) -> Self {
        Self { levels, ..self }
    }

    /// Sets how the renderer reads its integers.
    pub const fn with_encoding(self, encoding: Encoding) -> Self {
        Self {
            encoding: Some(encoding),
            ..self
        }
    }

    /// Has the renderer read a `[u8; 4]` as blue, green, red and alpha, as most windows do. A kernel
    /// sees the bytes in that order.
    pub const fn with_bgra(self) -> Self {
        Self {
            is_bgra: true,
            ..self
        }
    }

    /// Lets the renderer make views of a `[u8; 4]` image both with and without sRGB decoding. It can
    /// then not use it as a storage image.
    pub const fn with_srgb_view(self) -> Self {
        Self {
            has_srgb_view: true,
            ..self
        }
    }

    pub(crate) fn desc(&self) -> Result<ImageDesc> {
        let shape = match self.size {
            (size, None) => ArrayShape::new(size, self.kind, T::FORMAT, ImageUse::SURFACE),
            ([width, height], Some(count)) => ArrayShape::new(
                [width, height, count],
                self.kind,
                T::FORMAT,
                ImageUse::SURFACE,
            ),
        };
        refuse_empty(shape.is_empty())?;
        let max_levels = shape.max_levels();
        if !(1..=max_levels).contains(&self.levels) {
            return Err(Error::invalid(format!(
                "an image of the size {:?} cannot have {} mip levels. Ask for 1 to {max_levels}",
                &shape.size[..shape.spatial_axes()],
                self.levels
            )));
        }
        let format = self.format()?;
        let mut view_format = None;
        if self.has_srgb_view {
            let other = format.other_encoding();
            view_format = Some(other.ok_or_else(|| only_for_colours(format, "with_srgb_view"))?);
        }
        Ok(ImageDesc {
            shape,
            levels: self.levels,
            format,
            view_format,
        })
    }

    fn format(&self) -> Result<PixelFormat> {
        let Some(format) = PixelFormat::new(T::FORMAT, self.encoding) else {
            let encoding = self.encoding.expect("every texel has a default encoding");
            return Err(Error::invalid(format!(
                "an image of `{}` cannot be {encoding:?}. Leave the encoding out, or change the \
                 type",
                T::FORMAT
            )));
        };
        if !self.is_bgra {
            return Ok(format);
        }
        format
            .to_bgra()
            .ok_or_else(|| only_for_colours(format, "with_bgra"))
    }
}

fn only_for_colours(format: PixelFormat, method: &str) -> Error {
    Error::invalid(format!(
        "`{method}` does not suit the format {format:?}. Leave it out, or use `[u8; 4]` without \
         `Encoding::Integer`"
    ))
}

fn refuse_empty(is_empty: bool) -> Result<()> {
    if is_empty {
        Err(Error::invalid(
            "cannot share an empty buffer or image. Give each a size of at least 1",
        ))
    } else {
        Ok(())
    }
}
