//! An imported semaphore, which orders a stream against another API's queue on the GPU.

use super::handle::{self, SemaphoreHandle};
use crate::driver::{Allocation, Context, DriverObject, Stream};
use crate::error::Result;
use crate::sys::{self, Blank, CUextSemaphore_st, CUexternalSemaphore, Handle, output};

/// A semaphore of Vulkan or a fence of Direct3D 12, imported into CUDA.
///
/// It is binary, or it counts, as a timeline semaphore and a fence do. A binary one ignores the
/// `value` of a wait or a signal.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, ExternalSemaphore, SemaphoreHandle, Stream};
/// # fn run(stream: &Stream, exported: SemaphoreHandle, shared: &mut DeviceBuffer<f32>)
/// #     -> cuda_interop::Result<()> {
/// // SAFETY: Vulkan exported a timeline semaphore, on the context's GPU.
/// let timeline = unsafe { ExternalSemaphore::import(stream.context(), exported)? };
///
/// // SAFETY: Vulkan has submitted the work that sets it to 1.
/// unsafe { timeline.wait(stream, 1)? };
/// shared.fill(stream, 0.5)?;
/// // SAFETY: nothing else sets it beyond 1. Vulkan waits for 2 before it reads `shared`.
/// unsafe { timeline.signal(stream, 2)? };
/// # Ok(()) }
/// ```
///
/// NVIDIA gives the rules under [External Resource Interoperability][nvidia], and Khronos those of
/// the export under [`VK_KHR_external_semaphore_fd`][khronos].
///
/// [nvidia]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__EXTRES__INTEROP.html
/// [khronos]:
///  https://registry.khronos.org/vulkan/specs/latest/man/html/VK_KHR_external_semaphore_fd.html
#[derive(Debug)]
#[doc(alias = "CUexternalSemaphore")]
pub struct ExternalSemaphore {
    raw: Handle<CUextSemaphore_st>,
    allocation: Allocation,
}

impl ExternalSemaphore {
    /// Imports a semaphore.
    ///
    /// # Errors
    /// [`Driver`](crate::Error::Driver) if the driver refuses the import. The handle is then
    /// closed.
    ///
    /// # Safety
    /// `handle` is what its variant says, from the GPU of `context`.
    #[doc(alias = "cuImportExternalSemaphore")]
    pub unsafe fn import(context: &Context, handle: SemaphoreHandle) -> Result<Self> {
        let (r#type, handle) = handle.into_parts();
        let (allocation, raw) = handle::import(handle, |handle| {
            let desc = sys::CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
                r#type,
                handle,
                ..Blank::blank()
            };
            let import = || {
                // SAFETY: the pointers are to live values, and the caller vouches for the handle.
                let raw = Handle(output(|raw| unsafe {
                    sys::cuImportExternalSemaphore(raw, &desc)
                })?);
                Ok((DriverObject::Semaphore(raw), raw))
            };
            // SAFETY: `import` returns a new object.
            unsafe { Allocation::new(context, 0, import) }
        })?;
        Ok(Self { raw, allocation })
    }

    /// Makes later work on `stream` wait until the semaphore is signalled, or reaches `value` if it
    /// counts.
    ///
    /// # Errors
    /// [`WrongContext`](crate::Error::WrongContext) if `stream` is of another context, and
    /// [`Driver`](crate::Error::Driver) if the driver fails.
    ///
    /// # Safety
    /// That signal has been submitted, or for a counting semaphore is sure to be: otherwise the GPU
    /// hangs. A binary semaphore is waited for once for each signal.
    #[doc(alias = "cuWaitExternalSemaphoresAsync")]
    pub unsafe fn wait(&self, stream: &Stream, value: u64) -> Result<()> {
        let _current = stream.make_current_for(self.allocation.context(), "semaphore")?;
        let mut parameters = sys::CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS::blank();
        parameters.params[sys::FENCE_VALUE] = value;
        // SAFETY: the handles are alive, and each pointer is to one item. The caller vouches for
        // the signal.
        unsafe { sys::cuWaitExternalSemaphoresAsync(&self.raw.0, &parameters, 1, stream.as_raw()) }
    }

    /// Signals the semaphore after the work on `stream`, or sets it to `value` if it counts.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait).
    ///
    /// # Safety
    /// A binary semaphore's last signal has been waited for. A counting one's values only grow.
    #[doc(alias = "cuSignalExternalSemaphoresAsync")]
    pub unsafe fn signal(&self, stream: &Stream, value: u64) -> Result<()> {
        let _current = stream.make_current_for(self.allocation.context(), "semaphore")?;
        let mut parameters = sys::CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS::blank();
        parameters.params[sys::FENCE_VALUE] = value;
        // SAFETY: the handles are alive, and each pointer is to one item. The caller vouches for
        // the state.
        unsafe {
            sys::cuSignalExternalSemaphoresAsync(&self.raw.0, &parameters, 1, stream.as_raw())
        }
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUexternalSemaphore {
        self.raw.0
    }

    /// Waits for the context and releases the import now.
    #[doc(alias = "cuDestroyExternalSemaphore")]
    pub fn destroy(self) -> Result<()> {
        self.allocation.destroy()
    }
}
