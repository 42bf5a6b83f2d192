//! Owned device memory whose rows are padded to the alignment that textures need.

use super::copy::{CopyRegion, Space, readable, uploadable, writable};
use super::{DeviceBuffer, DeviceView, DeviceViewMut, PitchLayout, RawView, byte_count};
use crate::driver::{Context, Intent, Stream, pointer_argument};
use crate::error::Result;
use crate::sys::{self, CUdeviceptr};
use bytemuck::Pod;
use std::marker::PhantomData;

/// Owned device memory in 2 or 3 dimensions, with every row aligned for fast access and for
/// textures.
///
/// A kernel receives the address; pass it the pitches from [`layout`](Self::layout) as well.
///
/// ```no_run
/// # use cuda_interop::{PitchedBuffer, Region, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let mut heights = PitchedBuffer::<f32, 2>::zeroed(stream, [640, 480])?;
/// heights
///     .view_mut()
///     .sub_view(Region::new([10, 10], [100, 50]))?
///     .fill(stream, 1.0)?;
/// let [_, row_pitch_in_bytes] = heights.layout().strides();
/// # Ok(()) }
/// ```
#[doc(alias = "cuMemAllocPitch")]
pub struct PitchedBuffer<T, const D: usize> {
    bytes: DeviceBuffer<u8>,
    address: CUdeviceptr,
    layout: PitchLayout<D>,
    element: PhantomData<T>,
}

impl<T: Pod, const D: usize> PitchedBuffer<T, D> {
    /// Allocates `size` elements, and queues their zeroing on `stream`.
    ///
    /// # Errors
    /// As for [`DeviceBuffer::zeroed`].
    pub fn zeroed(stream: &Stream, size: [usize; D]) -> Result<Self> {
        const { assert!(D == 2 || D == 3, "pitched memory has 2 or 3 dimensions") };
        // With this pitch, any row can start a texture.
        let alignment = stream
            .context()
            .device()
            .attribute(sys::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?;
        let mut strides = [size_of::<T>(); D];
        strides[1] =
            byte_count(size[0], size_of::<T>())?.next_multiple_of(alignment.max(align_of::<T>()));
        let slice_pitch = byte_count(size[1], strides[1])?;
        strides[2..].fill(slice_pitch);
        let layout = PitchLayout::new(size, strides)?;
        let bytes = DeviceBuffer::zeroed(stream, size[D - 1] * strides[D - 1])?;
        let address = bytes.raw_view().address;
        layout.check_holds::<T>(address)?;
        Ok(Self {
            address,
            bytes,
            layout,
            element: PhantomData,
        })
    }

    /// Allocates a copy of `data`, which holds packed rows.
    ///
    /// # Errors
    /// [`SizeMismatch`](crate::Error::SizeMismatch) if `data` has another number of elements than
    /// `size`, and those of [`DeviceBuffer::zeroed`].
    pub fn from_slice(stream: &Stream, size: [usize; D], data: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(stream, size)?;
        buffer.copy_from(stream, data)?;
        Ok(buffer)
    }

    /// The number of elements along each axis.
    pub fn size(&self) -> [usize; D] {
        self.layout.size()
    }

    /// The size and the pitches.
    pub fn layout(&self) -> PitchLayout<D> {
        self.layout
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.bytes.context()
    }

    /// The address of the first element, or 0 if there is none. Uses of it are not ordered for you.
    pub fn as_ptr(&self) -> CUdeviceptr {
        self.bytes.as_ptr()
    }

    /// Lends it for reading.
    pub fn view(&self) -> DeviceView<'_, T, D> {
        // SAFETY: the layout lies in the allocation, which is borrowed with `self`.
        unsafe { DeviceView::wrap(self.raw_view()) }
    }

    /// Lends it for writing.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_, T, D> {
        let tracked = self.bytes.view_mut().raw_view.tracked;
        // SAFETY: the layout lies in the allocation, which is borrowed exclusively with `self`.
        unsafe { DeviceViewMut::wrap(RawView::new(self.address, self.layout, tracked)) }
    }

    /// Queues a fill that sets every element to `value`.
    ///
    /// # Errors
    /// As for [`DeviceViewMut::fill`].
    pub fn fill(&mut self, stream: &Stream, value: T) -> Result<()> {
        self.view_mut().fill(stream, value)
    }

    /// Waits for the context and frees the memory now.
    pub fn destroy(self) -> Result<()> {
        self.bytes.destroy()
    }

    fn raw_view(&self) -> RawView<'_, D> {
        RawView::new(self.address, self.layout, self.bytes.raw_view().tracked)
    }

    fn copy_region(&self) -> CopyRegion<'_> {
        CopyRegion::linear(self.raw_view(), Space::Device)
    }
}

readable!([T: Pod, const D: usize] PitchedBuffer<T, D>);
writable!([T: Pod, const D: usize] PitchedBuffer<T, D>);
uploadable!([T: Pod, const D: usize] PitchedBuffer<T, D>);

pointer_argument!([T, const D: usize] &PitchedBuffer<T, D>, |buffer| (
    buffer.address,
    buffer.bytes.view().tracked().uses.use_for(Intent::Read)
));
pointer_argument!([T, const D: usize] &mut PitchedBuffer<T, D>, |buffer| (
    buffer.address,
    buffer.bytes.view().tracked().uses.use_for(Intent::Write)
));

impl<T, const D: usize> std::fmt::Debug for PitchedBuffer<T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "PitchedBuffer<{}>({:?} at {:#x})",
            std::any::type_name::<T>(),
            self.layout,
            self.address
        )
    }
}
