//! What a mapped buffer lends.

use super::backing::Contents;
use super::{BatchMember, MappedResource, kind};
use crate::error::Result;
use crate::memory::{DeviceView, DeviceViewMut, RawView};
use crate::sys::CUdeviceptr;
use bytemuck::Pod;

/// The methods that both guards have for a buffer.
macro_rules! buffer_methods {
    ($guard:ident) => {
        impl<T: Pod> $guard<'_, kind::Buffer<T>> {
            /// The number of elements.
            #[expect(
                clippy::len_without_is_empty,
                reason = "a buffer without storage cannot be mapped"
            )]
            pub fn len(&self) -> usize {
                self.size_in_bytes() / size_of::<T>()
            }

            /// The size of the buffer.
            pub fn size_in_bytes(&self) -> usize {
                self.erased.shape.bytes()
            }

            /// The address of the first element, valid until the unmap. Only uses on the mapping's
            /// stream are ordered.
            #[doc(alias = "cuGraphicsResourceGetMappedPointer")]
            pub fn as_ptr(&self) -> CUdeviceptr {
                match self.erased.contents() {
                    Contents::Linear(address) => address,
                    Contents::Arrays => unreachable!("a mapped buffer has an address"),
                }
            }

            /// Lends the elements for reading.
            pub fn view(&self) -> DeviceView<'_, T> {
                // SAFETY: the view covers the mapping, which lasts while `self` is borrowed. `map`
                // checked its alignment.
                unsafe { DeviceView::wrap(self.raw_view()) }
            }

            /// Lends the elements for writing.
            ///
            /// # Errors
            /// [`ReadOnly`](crate::Error::ReadOnly) if that is its access.
            pub fn view_mut(&mut self) -> Result<DeviceViewMut<'_, T>> {
                self.check_writable()?;
                // SAFETY: as in `view`; the borrow is exclusive, and the access allows writes.
                Ok(unsafe { DeviceViewMut::wrap(self.raw_view()) })
            }

            fn raw_view(&self) -> RawView<'_, 1> {
                RawView::line::<T>(self.as_ptr(), self.len(), Some(&self.erased.tracked))
            }
        }
    };
}
buffer_methods!(MappedResource);
buffer_methods!(BatchMember);
