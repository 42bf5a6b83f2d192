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
        #[doc(alias = "CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST", alias = "CUDA_ARRAY3D_SURFACE_LDST")]
        const SURFACE = 1;
        /// Call `tex2Dgather` on it. For plain 2D images only.
        #[doc(alias = "CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER", alias = "CUDA_ARRAY3D_TEXTURE_GATHER")]
        const GATHER = 2;
    }
}

impl ImageUse {
    pub(crate) fn register_flags(self) -> u32 {
        self.select(
            sys::CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST,
            sys::CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER,
        )
    }

    /// The union of the given flags, as far as their uses are set.
    pub(crate) fn select(self, surface: u32, gather: u32) -> u32 {
        (surface * u32::from(self.contains(Self::SURFACE)))
            | (gather * u32::from(self.contains(Self::GATHER)))
    }
}

/// Everything about one array, or one mip level, but its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ArrayShape {
    /// 1 on the axes that it lacks.
    pub size: [usize; 3],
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
        self.dimensions - usize::from(self.kind != ArrayKind::Plain)
    }

    pub fn layers(&self) -> usize {
        if self.kind == ArrayKind::Plain {
            1
        } else {
            self.size[self.dimensions - 1]
        }
    }

    /// The length of a full mip chain.
    pub fn max_levels(&self) -> usize {
        self.size[..self.spatial_axes()]
            .iter()
            .max()
            .and_then(|longest| longest.checked_ilog2())
            .map_or(1, |log| log as usize + 1)
    }

    /// `level` is less than `max_levels`.
    pub fn level(mut self, level: usize) -> Self {
        let axes = self.spatial_axes();
        self.size[..axes]
            .iter_mut()
            .for_each(|length| *length = (*length >> level).max((*length).min(1)));
        self
    }

    /// One layer or face of a stack of lines or images.
    pub fn layer(mut self) -> Self {
        let dimensions = self.spatial_axes();
        self.size[dimensions..].fill(1);
        Self {
            dimensions,
            kind: ArrayKind::Plain,
            ..self
        }
    }

    /// Checks that the size, the kind and the uses fit together.
    pub fn check(&self) -> Result<()> {
        let ([width, height, depth], size) = (self.size, &self.size[..self.dimensions]);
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

    pub fn descriptor(&self) -> CUDA_ARRAY3D_DESCRIPTOR {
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
        let (size, format) = (
            extent(&seen),
            TexelFormat::from_raw(seen.Format, seen.NumChannels),
        );
        if size == extent(&self.descriptor()) && format == Some(self.format) {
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

    /// The whole of an array of this shape, as one side of a copy.
    pub fn copy_region<'a>(&self, handle: ArrayHandle, tracked: &'a Tracked) -> CopyRegion<'a> {
        let place = ArrayPlace {
            handle,
            origin: [0; 3],
            rows_are_layers: self.dimensions == 2 && self.kind == ArrayKind::Layered,
            allows_2d_surface: self.is_plain_2d() && self.uses.contains(ImageUse::SURFACE),
        };
        let (space, strides) = (Space::Array(place), [self.format.size_in_bytes(), 0, 0]);
        CopyRegion {
            space,
            address: 0,
            size: self.size,
            strides,
            dimensions: self.dimensions,
            tracked: Some(tracked),
            flipped: false,
        }
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.size
            .iter()
            .fold(self.format.size_in_bytes(), |bytes, length| {
                bytes.saturating_mul(*length)
            })
    }
}
