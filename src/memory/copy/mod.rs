//! Copies between any two kinds of memory: host slices, linear device memory and arrays.
//!
//! The driver has a call for each pair of kinds. Here every type that can take part describes
//! itself as a [`CopyRegion`], and one function, [`copy`], takes two of those. `transfer.rs` orders
//! the copy after earlier uses of the memory, and picks the driver's call. `flip.rs` has a kernel
//! that is faster with surfaces, and can reverse the rows, with the scratch memory of `workspace.rs`.
//! `upload.rs` copies from a host slice without a wait.
//!
//! This file has the public traits [`CopySource`] and [`CopyTarget`], and the macros that give a
//! type its `copy_to`, `to_vec` and `copy_from`.

mod copy_region;
mod flip;
mod transfer;
mod upload;
mod workspace;

pub(crate) use copy_region::{ArrayHandle, ArrayPlace, CopyRegion, KernelStart, Space};
pub use flip::Flipped;
pub(crate) use transfer::{copy, copy_with_driver, enqueue};
pub(crate) use upload::{upload, uploadable};
#[cfg(feature = "convert")]
pub(crate) use workspace::Scratch;
pub(crate) use workspace::Workspace;

use super::{HostView, HostViewMut};
use crate::error::{Error, Result};
use crate::util::Private;
use bytemuck::Pod;

/// Memory that a copy can read: a host slice, a buffer or a view, or a reference to one.
///
/// The source and the target of a copy have the same size, counting only their regions of interest.
/// Linear memory of one dimension also matches any shape with as many elements, and is then taken
/// as packed rows, row 0 first.
///
/// A copy that involves an ordinary host slice has finished when the call returns. So has one
/// between two pieces of host memory. Any other is only queued, as is an
/// [`upload`](crate::DeviceViewMut::upload) or a [`Readback`](crate::kernel::Readback). But the first
/// copy of a kind may have to load a kernel, the driver's or the crate's, and that waits for the context.
///
/// # Errors
/// A copy fails with:
/// - [`Error::SizeMismatch`] if the two sizes do not match.
/// - [`Error::WrongContext`] if memory that the GPU copies is of another context than the stream.
/// - [`Error::Capturing`] if the GPU would copy, and the stream is being captured into a graph.
/// - [`Error::Driver`] if the driver fails, which may be for an earlier kernel's fault.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be the source of a copy of `{T}`")]
pub trait CopySource<T>: sealed::Source<T> {}

/// Memory that a copy can write: a host slice, a buffer or a mutable view.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be the target of a copy of `{T}`")]
pub trait CopyTarget<T>: sealed::Target<T> {}

impl<T, S: sealed::Source<T> + ?Sized> CopySource<T> for S {}
impl<T, S: sealed::Target<T> + ?Sized> CopyTarget<T> for S {}

/// The methods behind the public traits. Other crates can neither implement nor call them.
pub(crate) mod sealed {
    use super::Private;
    use super::copy_region::CopyRegion;

    pub trait Source<T> {
        fn source(&self, _: Private) -> CopyRegion<'_>;
    }

    pub trait Target<T> {
        fn target(&mut self, _: Private) -> CopyRegion<'_>;
    }
}

impl<T, S: sealed::Source<T> + ?Sized> sealed::Source<T> for &S {
    fn source(&self, private: Private) -> CopyRegion<'_> {
        (**self).source(private)
    }
}

/// Makes types that hold a host slice both sources and targets.
macro_rules! host_memory {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> sealed::Source<T> for $type {
            fn source(&self, _: Private) -> CopyRegion<'_> {
                CopyRegion::linear(HostView::new(&self[..]).raw_view, Space::Host)
            }
        }

        impl<$($generics)*> sealed::Target<T> for $type {
            fn target(&mut self, _: Private) -> CopyRegion<'_> {
                CopyRegion::linear(HostViewMut::new(&mut self[..]).raw_view, Space::Host)
            }
        }
    )*};
}
host_memory!([T: Pod] [T], [T: Pod] Vec<T>, [T: Pod, const N: usize] [T; N]);

/// Makes a type with a `copy_region` method a copy source.
macro_rules! readable {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> $crate::memory::copy::sealed::Source<T> for $type {
            fn source(&self, _: $crate::util::Private) -> $crate::memory::copy::CopyRegion<'_> {
                self.copy_region()
            }
        }

        impl<$($generics)*> $type {
            /// Copies to `target`, by the rules of [`CopySource`](crate::CopySource).
            ///
            /// # Errors
            /// Those that [`CopySource`](crate::CopySource#errors) lists.
            #[doc(alias = "cuMemcpyDtoH", alias = "cuMemcpyDtoHAsync")]
            pub fn copy_to(
                &self,
                stream: &$crate::driver::Stream,
                target: &mut (impl $crate::memory::CopyTarget<T> + ?Sized),
            ) -> $crate::error::Result<()> {
                let target = target.target($crate::util::PRIVATE);
                $crate::memory::copy::copy(stream, target, self.copy_region())
            }

            /// Waits for the elements and returns them, row 0 first.
            ///
            /// # Errors
            /// [`InvalidArgument`](crate::Error::InvalidArgument) if the host has no room for them,
            /// and those of a [copy](crate::CopySource#errors).
            pub fn to_vec(&self, stream: &$crate::driver::Stream) -> $crate::error::Result<Vec<T>> {
                let mut elements = $crate::memory::copy::zeroed_vec(self.copy_region().len())?;
                self.copy_to(stream, &mut elements)?;
                Ok(elements)
            }
        }
    };
}

/// Makes a type with a `copy_region` method a copy target.
macro_rules! writable {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> $crate::memory::copy::sealed::Target<T> for $type {
            fn target(&mut self, _: $crate::util::Private) -> $crate::memory::copy::CopyRegion<'_> {
                self.copy_region()
            }
        }

        impl<$($generics)*> $type {
            /// Copies from `source`, by the rules of [`CopySource`](crate::CopySource).
            ///
            /// # Errors
            /// Those that [`CopySource`](crate::CopySource#errors) lists.
            #[doc(alias = "cuMemcpyHtoD", alias = "cuMemcpyHtoDAsync")]
            #[doc(alias = "cuMemcpyDtoD", alias = "cuMemcpyDtoDAsync")]
            #[doc(alias = "cuMemcpy2D", alias = "cuMemcpy3D", alias = "cuMemcpy3DAsync")]
            pub fn copy_from(
                &mut self,
                stream: &$crate::driver::Stream,
                source: impl $crate::memory::CopySource<T>,
            ) -> $crate::error::Result<()> {
                let source = source.source($crate::util::PRIVATE);
                $crate::memory::copy::copy(stream, self.copy_region(), source)
            }
        }
    };
}

pub(crate) use readable;
pub(crate) use writable;

/// A vector of `len` zeroed elements, or an error if the host has no room for it.
///
/// Device memory can be larger than the host's, and `vec!` would then abort the process.
pub(crate) fn zeroed_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(len).map_err(|_| {
        Error::invalid(format!(
            "the host has no room for {len} elements. Copy a part at a time"
        ))
    })?;
    elements.resize(len, T::zeroed());
    Ok(elements)
}
