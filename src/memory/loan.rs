//! Lends a view's address to foreign code, for the length of a closure.

use super::{DeviceView, DeviceViewMut};
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::sys::CUdeviceptr;
use bytemuck::Pod;

impl<T: Pod, const D: usize> DeviceView<'_, T, D> {
    /// Like [`DeviceViewMut::lend`], for code that only reads the memory.
    ///
    /// # Errors
    /// As for `DeviceViewMut::lend`.
    pub fn lend<R>(&self, stream: &Stream, body: impl FnOnce(CUdeviceptr) -> R) -> Result<R> {
        let memory_use = self.tracked().uses.use_for(Intent::Read);
        stream.lend(memory_use, || body(self.raw_view.address))
    }
}

impl<T: Pod, const D: usize> DeviceViewMut<'_, T, D> {
    /// Lends the address of the first element to `body`, for a library such as cuFFT or NPP that
    /// queues its work on `stream`. The stream's context is current meanwhile.
    ///
    /// That work runs after the memory's earlier uses and before its later ones, on whichever streams
    /// they are. An unmap and the memory's release are such uses. This holds also if `body` panics.
    /// A library that has been given no stream uses
    /// [`default_stream`](crate::Context::default_stream).
    ///
    /// The address must not be used after `body`, on another stream, or in a graph capture.
    ///
    /// ```no_run
    /// # use cuda_interop::{DeviceBuffer, kernel::Float2};
    /// # fn run(spectrum: &mut DeviceBuffer<Float2>, plan: i32,
    /// #     cufftExecC2C: unsafe extern "C" fn(i32, u64, u64, i32) -> u32) -> cuda_interop::Result<()> {
    /// let stream = spectrum.context().default_stream();
    /// let status = spectrum.view_mut().lend(&stream, |address| {
    ///     // SAFETY: the plan is of this size, and has been given no stream.
    ///     unsafe { cufftExecC2C(plan, address, address, 1) }
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`WrongContext`](crate::Error::WrongContext) if `stream` is of another context,
    /// [`Capturing`](crate::Error::Capturing) if it is being captured into a graph, and
    /// [`Driver`](crate::Error::Driver) if the streams cannot be ordered.
    pub fn lend<R>(&mut self, stream: &Stream, body: impl FnOnce(CUdeviceptr) -> R) -> Result<R> {
        let memory_use = self.tracked().uses.use_for(Intent::Write);
        stream.lend(memory_use, || body(self.raw_view.address))
    }
}
