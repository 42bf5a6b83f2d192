//! The planes of a video frame.

use super::raster::Raster;
use crate::error::{Error, Result};
use crate::memory::{CopySource, CopyTarget};
use std::fmt;

/// A video frame that a conversion reads.
///
/// A plane is whatever a [copy](crate::CopySource) takes, with any pitch. The luma has two dimensions,
/// and gives the frame its size. In 4:2:0, a chroma plane has half the width and height, rounded up.
/// If a decoder has padded the planes, give each a region of interest. Planes in device memory are read
/// in place, and others are copied first.
///
/// ```no_run
/// # use cuda_interop::{DeviceView, PitchLayout, convert::YuvFrame};
/// # fn run(surface: DeviceView<'_, u8>) -> cuda_interop::Result<()> {
/// // NVDEC's 1920 x 1080, in 1088 rows of 2048 bytes that the chroma follows.
/// let (y, uv) = surface.split_at(0, 2048 * 1088)?;
/// let y = y.with_layout(PitchLayout::new([1920, 1080], [1, 2048])?)?;
/// let uv = uv.cast::<[u8; 2]>()?.with_layout(PitchLayout::new([960, 540], [2, 2048])?)?;
/// let frame = YuvFrame::nv12(&y, &uv)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct YuvFrame<'a>(pub(super) Planes<'a>);

/// A video frame that a conversion writes. It is made like a [`YuvFrame`].
#[derive(Debug)]
pub struct YuvFrameMut<'a>(pub(super) Planes<'a>);

/// The constructors of both kinds of frame.
macro_rules! frame_methods {
    ($name:ident, $memory:ident, $raster:ident $(, $mutable:tt)?) => {
        impl<'a> $name<'a> {
            /// 8-bit 4:2:0, with U and V interleaved.
            ///
            /// # Errors
            /// [`Error::InvalidArgument`] if the sizes of the planes do not fit.
            pub fn nv12(
                y: &'a $($mutable)? (impl $memory<u8> + ?Sized),
                uv: &'a $($mutable)? (impl $memory<[u8; 2]> + ?Sized),
            ) -> Result<Self> {
                Planes::new(Format::Nv12, Raster::$raster(y), Raster::$raster(uv), None).map(Self)
            }

            /// 10-bit 4:2:0, with U and V interleaved. A sample is the high bits of its `u16`.
            ///
            /// # Errors
            /// As for [`nv12`](Self::nv12).
            pub fn p010(
                y: &'a $($mutable)? (impl $memory<u16> + ?Sized),
                uv: &'a $($mutable)? (impl $memory<[u16; 2]> + ?Sized),
            ) -> Result<Self> {
                Planes::new(Format::P010, Raster::$raster(y), Raster::$raster(uv), None).map(Self)
            }

            /// 8-bit 4:2:0 in three planes, also called I420.
            ///
            /// # Errors
            /// As for [`nv12`](Self::nv12).
            pub fn yuv420(
                y: &'a $($mutable)? (impl $memory<u8> + ?Sized),
                u: &'a $($mutable)? (impl $memory<u8> + ?Sized),
                v: &'a $($mutable)? (impl $memory<u8> + ?Sized),
            ) -> Result<Self> {
                let v = Some(Raster::$raster(v));
                Planes::new(Format::Yuv420, Raster::$raster(y), Raster::$raster(u), v).map(Self)
            }

            /// 8-bit 4:4:4 in three planes of one size.
            ///
            /// # Errors
            /// As for [`nv12`](Self::nv12).
            pub fn yuv444(
                y: &'a $($mutable)? (impl $memory<u8> + ?Sized),
                u: &'a $($mutable)? (impl $memory<u8> + ?Sized),
                v: &'a $($mutable)? (impl $memory<u8> + ?Sized),
            ) -> Result<Self> {
                let v = Some(Raster::$raster(v));
                Planes::new(Format::Yuv444, Raster::$raster(y), Raster::$raster(u), v).map(Self)
            }
        }
    };
}
frame_methods!(YuvFrame, CopySource, of_source);
frame_methods!(YuvFrameMut, CopyTarget, of_target, mut);

/// How a frame is stored. The kernels have the same enum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Nv12,
    P010,
    Yuv420,
    Yuv444,
}

impl Format {
    pub fn bits(self) -> u32 {
        if self == Self::P010 { 10 } else { 8 }
    }

    pub fn chroma_size(self, luma_size: [usize; 2]) -> [usize; 2] {
        match self {
            Self::Yuv444 => luma_size,
            _ => luma_size.map(|edge| edge.div_ceil(2)),
        }
    }
}

/// Planes with the types and the sizes that their format needs.
#[derive(Clone, Copy)]
pub(super) struct Planes<'a> {
    pub format: Format,
    pub y: Raster<'a>,
    /// The plane of U, or of both U and V.
    pub u: Raster<'a>,
    pub v: Option<Raster<'a>>,
}

impl<'a> Planes<'a> {
    fn new(format: Format, y: Raster<'a>, u: Raster<'a>, v: Option<Raster<'a>>) -> Result<Self> {
        y.check_is_rectangle("the luma plane")?;
        let needed = format.chroma_size(y.size());
        let chroma = |plane: Raster<'a>| {
            plane.with_size(needed).ok_or_else(|| {
                Error::invalid(format!(
                    "a chroma plane has the size {:?}, and {format:?} with luma of the size {:?} \
                     needs {needed:?}. Give the plane that size, or a region of interest",
                    plane.region.visible_size(),
                    y.size()
                ))
            })
        };
        Ok(Self {
            format,
            y,
            u: chroma(u)?,
            v: v.map(chroma).transpose()?,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Raster<'a>> {
        [&self.y, &self.u].into_iter().chain(&self.v)
    }
}

impl fmt::Debug for Planes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [width, height] = self.y.size();
        write!(f, "{width}x{height} {:?}", self.format)
    }
}
