//! The size, kind, format and uses of an array, and the arithmetic of its levels and layers.

use crate::error::{Error, Result};
use crate::format::TexelFormat;
use crate::memory::copy::{ArrayHandle, ArrayPlace, CopyRegion, Space};
use crate::memory::{Tracked, pad};
use crate::sys::{self, CUDA_ARRAY3D_DESCRIPTOR};

/// What an array's last axis means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArrayKind {
    /// A dimension like the others.
    #[default]
    Plain,
    /// The layers of a stack of lines or images. Filters and mip levels do not mix them.
    Layered,
    /// The six faces of a cube, in the order +x, -x, +y, -y, +z, -z.
    Cube,
    /// The faces of several cubes, six for each.
    CubeLayered,
}

bitflags::bitflags! {
    /// What kernels may do with an image, besides sampling it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImageUse: u32 {
        /// Read and write it through a [`Surface`](crate::Surface).
        #[doc(alias = "CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST")]
        #[doc(alias = "CUDA_ARRAY3D_SURFACE_LDST")]
        const SURFACE = 1;
        /// Call `tex2Dgather` on it. For plain 2D images only.
        #[doc(alias = "CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER")]
        #[doc(alias = "CUDA_ARRAY3D_TEXTURE_GATHER")]
        const GATHER = 2;
    }
}

impl ImageUse {
    /// The uses among the flags of an array's descriptor.
    pub(crate) fn from_array_flags(flags: u32) -> Self {
        let mut uses = Self::empty();
        uses.set(Self::SURFACE, flags & sys::CUDA_ARRAY3D_SURFACE_LDST != 0);
        uses.set(Self::GATHER, flags & sys::CUDA_ARRAY3D_TEXTURE_GATHER != 0);
        uses
    }

    /// These uses as the flags with which a graphics API's image is registered.
    pub(crate) fn register_flags(self) -> u32 {
        self.select(
            sys::CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST,
            sys::CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER,
        )
    }

    /// Translates these uses into one of the driver's sets of flags, given its flag for each use.
    pub(crate) fn select(self, surface: u32, gather: u32) -> u32 {
        let mut flags = 0;
        if self.contains(Self::SURFACE) {
            flags |= surface;
        }
        if self.contains(Self::GATHER) {
            flags |= gather;
        }
        flags
    }
}

/// Everything about one array, or one mip level, but its contents.
///
/// It holds as values what the public types hold as type parameters, so that code which learns an
/// image's format only at run time can use it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ArrayShape {
    /// The number of texels along each axis, with 1 on the axes that the array lacks.
    pub size: [usize; 3],
    /// The number of axes, counting that of the layers or faces.
    pub dimensions: usize,
    pub kind: ArrayKind,
    pub format: TexelFormat,
    pub uses: ImageUse,
}

impl ArrayShape {
    pub fn new<const D: usize>(
        size: [usize; D],
        kind: ArrayKind,
        format: TexelFormat,
        uses: ImageUse,
    ) -> Self {
        const { assert!(D >= 1 && D <= 3, "an array has 1 to 3 dimensions") };
        Self {
            size: pad(size, 1),
            dimensions: D,
            kind,
            format,
            uses,
        }
    }

    /// The size on the first `D` axes.
    pub fn size<const D: usize>(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.size[axis])
    }

    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    pub fn is_plain_2d(&self) -> bool {
        self.kind == ArrayKind::Plain && self.dimensions == 2
    }

    /// The number of axes that mip levels shrink.
    pub fn spatial_axes(&self) -> usize {
        if self.kind == ArrayKind::Plain {
            self.dimensions
        } else {
            self.dimensions - 1
        }
    }

    /// The number of layers or faces, which is 1 for a plain array.
    pub fn layers(&self) -> usize {
        if self.kind == ArrayKind::Plain {
            1
        } else {
            self.size[self.dimensions - 1]
        }
    }

    /// The number of levels in a full mip chain, whose last level has one texel in each layer.
    pub fn max_levels(&self) -> usize {
        self.size[..self.spatial_axes()]
            .iter()
            .max()
            .and_then(|longest| longest.checked_ilog2())
            .map_or(1, |log| log as usize + 1)
    }

    /// The shape of a mip level, if this is the shape of level 0. `level` is less than
    /// `max_levels`.
    pub fn level(mut self, level: usize) -> Self {
        let axes = self.spatial_axes();
        for length in &mut self.size[..axes] {
            // An axis stops shrinking at one texel, but an empty one stays empty.
            if *length > 0 {
                *length = (*length >> level).max(1);
            }
        }
        self
    }

    /// The shape of one layer or face of this array.
    pub fn layer(mut self) -> Self {
        let dimensions = self.spatial_axes();
        self.size[dimensions..].fill(1);
        Self {
            dimensions,
            kind: ArrayKind::Plain,
            ..self
        }
    }

    /// Fails unless it has this many dimensions.
    pub fn check_dimensions(&self, asked: usize) -> Result<()> {
        let actual = self.dimensions;
        if actual == asked {
            Ok(())
        } else {
            Err(Error::DimensionMismatch { actual, asked })
        }
    }

    /// Checks that the size, the kind and the uses fit together.
    pub fn check(&self) -> Result<()> {
        let [width, height, depth] = self.size;
        let size = &self.size[..self.dimensions];
        let is_cubic = self.dimensions == 3 && width == height;
        let problem = match self.kind {
            _ if self.uses.contains(ImageUse::GATHER) && !self.is_plain_2d() => {
                "`ImageUse::GATHER` is for plain 2D images only. Leave it out"
            }
            ArrayKind::Layered if self.dimensions == 1 => {
                "layers need an axis of their own. Use the size [width, layers]"
            }
            ArrayKind::Cube if !is_cubic || depth != 6 => {
                "a cube has six square faces. Use the size [edge, edge, 6]"
            }
            ArrayKind::CubeLayered if !is_cubic || depth % 6 != 0 => {
                "each cube has six square faces. Use the size [edge, edge, 6 * cubes]"
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(format!(
            "cannot have a {:?} array of the size {size:?}: {problem}",
            self.kind
        )))
    }

    /// The shape that the driver describes, unless the crate has no type for its texels.
    pub fn from_raw(raw: CUDA_ARRAY3D_DESCRIPTOR) -> Option<Self> {
        let format = TexelFormat::from_raw(raw.Format, raw.NumChannels)?;
        let has = |flag| raw.Flags & flag != 0;
        let kind = match (
            has(sys::CUDA_ARRAY3D_CUBEMAP),
            has(sys::CUDA_ARRAY3D_LAYERED),
        ) {
            (false, false) => ArrayKind::Plain,
            (false, true) => ArrayKind::Layered,
            (true, false) => ArrayKind::Cube,
            (true, true) => ArrayKind::CubeLayered,
        };
        let uses = ImageUse::from_array_flags(raw.Flags);
        Some(match [raw.Width, raw.Height, raw.Depth] {
            [width, 0, 0] if kind == ArrayKind::Plain => Self::new([width], kind, format, uses),
            [width, height, 0] if kind == ArrayKind::Plain => {
                Self::new([width, height], kind, format, uses)
            }
            [width, 0, layers] => Self::new([width, layers], kind, format, uses),
            size => Self::new(size, kind, format, uses),
        })
    }

    /// The shape as the driver takes it: a missing axis is 0, and layers are always the depth.
    pub fn to_raw(self) -> CUDA_ARRAY3D_DESCRIPTOR {
        let [width, height, depth] = self.size;
        let (height, depth) = match (self.dimensions, self.kind) {
            (1, _) => (0, 0),
            (2, ArrayKind::Plain) => (height, 0),
            (2, _) => (0, height),
            _ => (height, depth),
        };
        let kind = match self.kind {
            ArrayKind::Plain => 0,
            ArrayKind::Layered => sys::CUDA_ARRAY3D_LAYERED,
            ArrayKind::Cube => sys::CUDA_ARRAY3D_CUBEMAP,
            ArrayKind::CubeLayered => sys::CUDA_ARRAY3D_CUBEMAP | sys::CUDA_ARRAY3D_LAYERED,
        };
        CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: height,
            Depth: depth,
            Format: self.format.channel().as_raw(),
            NumChannels: self.format.channels() as u32,
            Flags: kind
                | self.uses.select(
                    sys::CUDA_ARRAY3D_SURFACE_LDST,
                    sys::CUDA_ARRAY3D_TEXTURE_GATHER,
                ),
        }
    }

    /// Checks that the driver sees `array`, a part of `object`, as its graphics API does.
    ///
    /// # Safety
    /// `array` is alive in the current context.
    pub unsafe fn check_against_driver(
        &self,
        array: sys::CUarray,
        object: impl std::fmt::Display,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the array, and the pointer is to a live struct.
        let seen =
            sys::output(|descriptor| unsafe { sys::cuArray3DGetDescriptor_v2(descriptor, array) })?;
        let extent = |it: &CUDA_ARRAY3D_DESCRIPTOR| [it.Width, it.Height.max(1), it.Depth.max(1)];
        let size = extent(&seen);
        let format = TexelFormat::from_raw(seen.Format, seen.NumChannels);
        if size == extent(&self.to_raw()) && format == Some(self.format) {
            return Ok(());
        }
        let format = format.map_or_else(
            || format!("format {:#x}", seen.Format),
            |format| format.to_string(),
        );
        Err(Error::unsupported(format!(
            "CUDA sees {object} as {size:?} of `{format}`, but it should be {:?} of `{}`. Give it \
             a sized format, and register it again",
            self.size, self.format
        )))
    }

    /// The whole of an array of this shape, as the source or the target of a copy.
    pub fn copy_region<'a>(&self, handle: ArrayHandle, tracked: &'a Tracked) -> CopyRegion<'a> {
        let place = ArrayPlace {
            handle,
            origin: [0; 3],
            rows_are_layers: self.dimensions == 2 && self.kind == ArrayKind::Layered,
            allows_2d_surface: self.is_plain_2d() && self.uses.contains(ImageUse::SURFACE),
        };
        CopyRegion {
            space: Space::Array(place),
            address: 0,
            size: self.size,
            strides: [self.format.size_in_bytes(), 0, 0],
            dimensions: self.dimensions,
            tracked: Some(tracked),
            flipped: false,
        }
    }

    /// The bytes of its texels. The driver's padding makes the array itself somewhat larger.
    pub fn bytes(&self) -> usize {
        self.size
            .iter()
            .fold(self.format.size_in_bytes(), |bytes, length| {
                bytes.saturating_mul(*length)
            })
    }
}
