//! Owned host memory that the GPU can reach while the host goes on.

use super::copy::{CopyRegion, Space, readable, writable};
use super::raw_view::RawView;
use super::{HostView, HostViewMut, Tracked, byte_count, check_alignment};
use crate::driver::{Allocation, Context, Intent, Recipe, Stream};
use crate::error::Result;

use bytemuck::Pod;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut;

/// An owned sequence of `T` in page-locked host memory.
///
/// Copies between it and the device are queued, and run at full speed. It waits for them before it
/// lends a slice.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, PinnedBuffer, Stream};
/// # fn run(stream: &Stream, losses: &DeviceBuffer<f32>) -> cuda_interop::Result<()> {
/// let mut host = PinnedBuffer::zeroed(stream, losses.len())?;
/// host.copy_from(stream, losses)?; // only queued
/// let total: f32 = host.as_slice()?.iter().sum(); // waits for the copy
/// # Ok(()) }
/// ```
///
/// NVIDIA's [synchronization behavior][sync] tells why a copy needs such memory to be asynchronous.
///
/// [sync]: https://docs.nvidia.com/cuda/cuda-driver-api/api-sync-behavior.html
#[doc(alias = "cuMemHostAlloc", alias = "cuMemAllocHost")]
pub struct PinnedBuffer<T> {
    tracked: Tracked,
    address: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> PinnedBuffer<T> {
    /// Allocates `len` zeroed elements.
    ///
    /// # Errors
    /// [`TooLarge`](crate::Error::TooLarge) if they would take more than `isize::MAX` bytes, and
    /// [`Driver`](crate::Error::Driver) if the driver cannot lock that much memory.
    pub fn zeroed(stream: &Stream, len: usize) -> Result<Self> {
        Self::zeroed_in(stream.context(), len)
    }

    /// Like `zeroed`, for a caller that has no stream. The zeroing is done by the host.
    pub(crate) fn zeroed_in(context: &Context, len: usize) -> Result<Self> {
        let bytes = byte_count(len, size_of::<T>())?;
        let (allocation, address) = match bytes {
            0 => (Allocation::empty(context), align_of::<T>() as u64),
            _ => Allocation::of(context, Recipe::pinned(bytes))?,
        };
        check_alignment("address", address, align_of::<T>())?;
        let address = address as usize;
        // SAFETY: the memory is ours, aligned, and holds `len` elements. No work uses it.
        unsafe { with_exposed_provenance_mut::<T>(address).write_bytes(0, len) };
        Ok(Self {
            // SAFETY: copies declare their uses, and lending a slice notes an escape.
            tracked: unsafe { Tracked::owning(allocation) },
            address,
            len,
            element: PhantomData,
        })
    }

    /// Allocates a copy of `data`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(stream: &Stream, data: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(stream, data.len())?;
        buffer.wait_to_write()?.copy_from_slice(data);
        Ok(buffer)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.tracked.context()
    }

    /// Waits for the copies into it, and lends its elements.
    ///
    /// # Errors
    /// [`Driver`](crate::Error::Driver) if the wait fails, as it does after a kernel fault, and
    /// [`Forked`](crate::Error::Forked) in a forked child.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.note_escape();
        self.wait_to_read()
    }

    /// Like `as_slice`, for a caller that gives the slice to no asynchronous copy.
    pub(crate) fn wait_to_read(&self) -> Result<&[T]> {
        self.tracked.uses.wait_on_host(Intent::Read)?;
        // SAFETY: the elements are initialised, earlier writes have ended, and a new one needs
        // `&mut self`.
        Ok(unsafe {
            std::slice::from_raw_parts(with_exposed_provenance_mut(self.address), self.len)
        })
    }

    /// Waits for the copies into and out of it, and lends its elements.
    ///
    /// # Errors
    /// As for [`as_slice`](Self::as_slice).
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.note_escape();
        self.wait_to_write()
    }

    /// Forgets the copies so far. The caller has seen an event pass that follows them all.
    pub(super) fn forget_uses(&self) {
        self.tracked.uses.forget_uses();
    }

    /// Notes that a slice is lent. Another library's copy of it runs on after its call has
    /// returned, because the memory is page-locked.
    fn note_escape(&self) {
        self.tracked.uses.note_escape();
    }

    /// Like `as_mut_slice`, for a caller that gives the slice to no asynchronous copy.
    pub(crate) fn wait_to_write(&mut self) -> Result<&mut [T]> {
        self.tracked.uses.wait_on_host(Intent::Write)?;
        // SAFETY: the elements are initialised, earlier copies have ended, and `self` is borrowed
        // exclusively.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(with_exposed_provenance_mut(self.address), self.len)
        })
    }

    /// Lends it as the source of a queued copy, to be narrowed or given a shape. It does not wait.
    pub fn view(&self) -> HostView<'_, T> {
        // SAFETY: the raw view covers the allocation, which is borrowed with `self`.
        unsafe { HostView::wrap(self.raw_view()) }
    }

    /// Lends it as the target of a queued copy, to be narrowed or given a shape. It does not wait.
    pub fn view_mut(&mut self) -> HostViewMut<'_, T> {
        // SAFETY: the raw view covers the allocation, which is borrowed exclusively with `self`.
        unsafe { HostViewMut::wrap(self.raw_view()) }
    }

    /// Waits for the context and frees the memory now.
    #[doc(alias = "cuMemFreeHost")]
    pub fn destroy(self) -> Result<()> {
        self.tracked.destroy()
    }

    fn raw_view(&self) -> RawView<'_, 1> {
        RawView::line::<T>(self.address as u64, self.len, Some(&self.tracked))
    }

    pub(super) fn copy_region(&self) -> CopyRegion<'_> {
        CopyRegion::linear(self.raw_view(), Space::Host)
    }
}

readable!([T: Pod] PinnedBuffer<T>);
writable!([T: Pod] PinnedBuffer<T>);

impl<T> std::fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "PinnedBuffer<{}>({} at {:#x})",
            std::any::type_name::<T>(),
            self.len,
            self.address
        )
    }
}
