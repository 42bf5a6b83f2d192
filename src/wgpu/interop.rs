//! The connection between a wgpu device and CUDA.

use super::gpu::Gpu;
use super::sharing::SharingQueue;
use super::{WgpuOptions, wgpu};
use crate::driver::{Context, Device};
use crate::error::{Error, Result};
use crate::graphics::{Gate, Staging, Transport};
use crate::shared::Link;
use crate::util::report;
use crate::vulkan::SEMAPHORE_EXTENSION;
use std::sync::Arc;

/// The link between one wgpu device and CUDA. Clones are cheap.
///
/// | For | Use |
/// |---|---|
/// | A texture or a buffer that a kernel writes, with no copy | [`shared_texture`](Self::shared_texture), [`shared_buffer`](Self::shared_buffer) |
/// | One that you have already, such as a camera's target | [`register_texture`](Self::register_texture), [`register_buffer`](Self::register_buffer) |
/// | Kernels between your own passes, with no hand-over | [`launcher`](Self::launcher) |
/// | A producer on another thread, at its own pace | [`ring`](Self::ring) |
///
/// Other threads may submit to the queue at any time. A hand-over submits, and so may run wgpu's
/// callbacks. What goes wrong in those does not reach `on_uncaptured_error`. It is logged, or is
/// the call's error if a copy may have been lost.
///
/// ```no_run
#[doc = concat!("# use cuda_interop::", this_module!(), "::{WgpuInterop, wgpu};")]
/// # use cuda_interop::{Access, ImageSpec, Stream};
/// # fn run(interop: &WgpuInterop, stream: &Stream, draw: fn(&wgpu::Texture)) -> cuda_interop::Result<()> {
/// let spec = ImageSpec::<[u8; 4]>::new([640, 480]);
/// let (mut image, texture) = interop.shared_texture(spec, Access::WriteDiscard)?;
///
/// let mut mapped = image.map(stream)?;
/// mapped.array_mut::<2>()?.fill(stream, [255, 0, 0, 255])?;
/// mapped.unmap()?; // Whatever is submitted from now on sees red.
/// draw(&texture);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct WgpuInterop {
    /// This is `None` on the staged transport.
    pub(super) link: Option<Arc<Link<SharingQueue>>>,
    pub(super) gate: Arc<Gate>,
    pub(super) gpu: Gpu,
    cuda: Context,
}

impl WgpuInterop {
    /// Connects a device to the primary CUDA context of its GPU.
    ///
    /// Any Vulkan device of an NVIDIA GPU will do. Unless it comes from
    /// [`request_device`](Self::request_device), or was opened with
    /// [`enable_extensions`](Self::enable_extensions), each hand-over waits on the host, which is
    /// logged.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the device is not on the Vulkan back end, or not on a GPU of
    /// CUDA's.
    ///
    /// # Safety
    /// - `queue` is the device's.
    /// - No work that uses a [shared](Self::shared_texture) buffer or texture is submitted, or queued
    ///   with `write_buffer` or `write_texture`, from the start of its map to the end of its unmap.
    ///   After a forgotten guard or a failed unmap, that lasts until the resource is next unmapped,
    ///   detached or dropped.
    /// - A ring's buffers and textures are used only by work that is submitted during their
    ///   [`Frame`](crate::Frame).
    /// - If you have added all of [`enable_extensions`](Self::enable_extensions)' extensions by hand,
    ///   the device has the feature `bufferDeviceAddress` too, or makes nothing but rings.
    pub unsafe fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        // SAFETY: the caller's promises are the same.
        unsafe { Self::with_options(device, queue, WgpuOptions::new()) }
    }

    /// Like [`new`](Self::new), with settings. With [`Staging::Fallback`] the same program runs on
    /// any back end and any GPU, through host memory. A warning is then logged, and
    /// [`transport`](Self::transport) tells.
    ///
    /// # Errors
    /// As for `new`, except that a device that CUDA cannot share with is an error only under
    /// [`Staging::Never`].
    ///
    /// # Safety
    /// As for `new`.
    pub unsafe fn with_options(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: WgpuOptions,
    ) -> Result<Self> {
        Self::connect(device, queue, options, None)
    }

    /// Like [`with_options`](Self::with_options), in a given CUDA context, such as the one that
    /// FFmpeg or GStreamer has made. The primary context is not started.
    ///
    /// # Errors
    /// As for `with_options`, and [`Error::InvalidArgument`] if the device is on another of CUDA's
    /// GPUs than `cuda`, unless it is [always staged](Staging::Always).
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    pub unsafe fn in_context(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: WgpuOptions,
        cuda: &Context,
    ) -> Result<Self> {
        Self::connect(device, queue, options, Some(cuda))
    }

    /// Connects to the `given` context, or else to a primary one.
    fn connect(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: WgpuOptions,
        given: Option<&Context>,
    ) -> Result<Self> {
        crate::driver::initialise()?;
        let gpu = Gpu {
            queue: queue.clone(),
            device: device.clone(),
        };
        let (queue, cuda) = match sharing_queue(&gpu, options.staging)? {
            Some((queue, device)) => (Some(queue), Context::for_sharing(given, &[device])?),
            None => (None, Context::for_staging(given, options.staging_device)?),
        };
        Ok(Self {
            link: queue.map(|queue| Link::new(queue, &cuda)),
            gate: Gate::always_open(),
            gpu,
            cuda,
        })
    }

    /// The CUDA context of its resources and rings.
    pub fn cuda(&self) -> &Context {
        &self.cuda
    }

    /// [`Transport::Shared`] if CUDA shares memory with the device, and [`Transport::Staged`] if
    /// everything is copied through the host.
    pub fn transport(&self) -> Transport {
        match self.link {
            Some(_) => Transport::Shared,
            None => Transport::Staged,
        }
    }

    /// Whether each hand-over waits for the GPU on the host: because it is staged, or for want of
    /// shared semaphores.
    pub fn waits_on_host(&self) -> bool {
        let link = self.link.as_ref();
        link.is_none_or(|link| !link.queue.vulkan.has_semaphores)
    }
}

/// The queue through which CUDA shares with `gpu`, and the same GPU in CUDA, or `None` if `staging`
/// says to copy through the host. Whatever makes it slower than it could be is logged.
fn sharing_queue(gpu: &Gpu, staging: Staging) -> Result<Option<(SharingQueue, Device)>> {
    const STAGED: &str = "CUDA and wgpu exchange data through host memory";
    if staging == Staging::Always {
        report!(info, "{STAGED}, as `Staging::Always` asks");
        return Ok(None);
    }
    match SharingQueue::new(gpu) {
        Ok((queue, device)) => {
            if !queue.vulkan.has_semaphores {
                report!(
                    warn,
                    "the wgpu device cannot export semaphores, so hand-overs wait on the host. Open \
                     it with `WgpuInterop::request_device` or `enable_extensions`, which enable \
                     {SEMAPHORE_EXTENSION:?}"
                );
            }
            Ok(Some((queue, device)))
        }
        Err(Error::Unsupported { reason }) if staging == Staging::Fallback => {
            report!(warn, "{STAGED}, which is slow, because {reason}");
            Ok(None)
        }
        Err(Error::Unsupported { reason }) => Err(Error::unsupported(format!(
            "{reason}; or connect with `Staging::Fallback`, which copies through host memory"
        ))),
        Err(error) => Err(error),
    }
}

impl std::fmt::Debug for WgpuInterop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WgpuInterop")
            .field("cuda", &self.cuda)
            .field("transport", &self.transport())
            .field("waits_on_host", &self.waits_on_host())
            .finish()
    }
}
