//! The connection between a wgpu device and CUDA.

use crate::driver::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::util::report;
use crate::vulkan::{SEMAPHORE_EXTENSION, VulkanDevice, cuda_device};
use std::borrow::Cow;
use std::sync::Arc;
use wgpu::hal::api::Vulkan;
use wgpu::wgc::instance::RequestDeviceError;

const OPENING: &str = "opening a wgpu device";

/// The link between one wgpu device and CUDA. Clones are cheap.
///
/// ```no_run
/// # use cuda_interop::{ImageSpec, Stream, WgpuInterop};
/// # fn run(interop: &WgpuInterop, stream: &Stream, submit_draw: fn(Option<&wgpu::Texture>)) -> cuda_interop::Result<()> {
/// let (mut producer, mut consumer) = interop.ring(ImageSpec::<[u8; 4]>::new([640, 480]), 3)?;
/// producer.map(stream)?.array_mut::<2>()?.fill(stream, [255, 0, 0, 255])?;
/// if let Some(frame) = consumer.newest()? {
///     submit_draw(frame.object().texture());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct WgpuInterop {
    pub(super) vulkan: Arc<VulkanDevice>,
    pub(super) queue: wgpu::Queue,
    pub(super) device: wgpu::Device,
    cuda: Context,
}

/// The error for a device on another back end.
pub(super) fn not_vulkan() -> Error {
    Error::unsupported(
        "CUDA shares only with wgpu's Vulkan back end. Create the instance with `Backends::VULKAN`",
    )
}

fn kind_of(error: &wgpu::hal::DeviceError) -> ErrorKind {
    match error {
        wgpu::hal::DeviceError::Lost => ErrorKind::DeviceLost,
        wgpu::hal::DeviceError::OutOfMemory => ErrorKind::OutOfMemory.or_out_of_files(),
        wgpu::hal::DeviceError::Unexpected => ErrorKind::Other.or_out_of_files(),
    }
}

/// Checks a descriptor, and fills in the features and limits that it implies. wgpu's own
/// `request_device` does that, and `create_device_from_hal` does not.
fn normalise<'a>(
    adapter: &wgpu::Adapter,
    desc: &wgpu::DeviceDescriptor<'a>,
) -> Result<wgpu::DeviceDescriptor<'a>> {
    let mut normalised = desc.map_label(|label| label.map(Cow::Borrowed));
    let core = adapter.as_core().ok_or_else(not_vulkan)?;
    if let Err(error) = core.validate_device_descriptor(&mut normalised) {
        let kind = match error {
            RequestDeviceError::ExperimentalFeaturesNotEnabled(_) => ErrorKind::Misuse,
            _ => ErrorKind::Unsupported,
        };
        let reason = format!(
            "{error}. Ask for no more than the adapter reports, and allow an experimental feature \
             in `experimental_features`"
        );
        return Err(Error::graphics(OPENING, kind, reason));
    }
    Ok(wgpu::DeviceDescriptor {
        required_features: normalised.required_features,
        required_limits: normalised.required_limits,
        ..desc.clone()
    })
}

impl WgpuInterop {
    /// Like `Adapter::request_device`, but also enables the extension that lets rings wait on the
    /// GPU. The device has the same features and limits.
    ///
    /// # Errors
    /// - [`Error::Unsupported`] if the adapter is not on the Vulkan back end.
    /// - [`Error::Graphics`] if it lacks a required feature or limit, or the device does not open.
    pub fn request_device(
        adapter: &wgpu::Adapter,
        desc: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<(wgpu::Device, wgpu::Queue)> {
        let failed = |kind, reason: String| Error::graphics(OPENING, kind, reason);
        let desc = &normalise(adapter, desc)?;
        // SAFETY: the adapter has the features and the limits, the extension is added only if it
        // has that too, and the device is given to the adapter that opened it.
        unsafe {
            let opened = {
                let hal = adapter.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
                let is_supported = hal
                    .physical_device_capabilities()
                    .supports_extension(SEMAPHORE_EXTENSION);
                let add_extension = Box::new(
                    |arguments: wgpu::hal::vulkan::CreateDeviceCallbackArgs<'_, '_, '_>| {
                        if is_supported && !arguments.extensions.contains(&SEMAPHORE_EXTENSION) {
                            arguments.extensions.push(SEMAPHORE_EXTENSION);
                        }
                    },
                );
                hal.open_with_callback(
                    desc.required_features,
                    &desc.required_limits,
                    &desc.memory_hints,
                    Some(add_extension),
                )
            };
            let opened = opened.map_err(|error| failed(kind_of(&error), error.to_string()))?;
            adapter
                .create_device_from_hal(opened, desc)
                .map_err(|error| failed(ErrorKind::Other, error.to_string()))
        }
    }

    /// Connects a device to the primary CUDA context of its GPU.
    ///
    /// Any Vulkan device of an NVIDIA GPU will do. Unless it comes from
    /// [`request_device`](Self::request_device), its rings wait on the host, which is logged.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the device is not on the Vulkan back end, or not on a GPU of
    /// CUDA's.
    ///
    /// # Safety
    /// - `queue` is the device's.
    /// - A slot's buffers and textures are used only by work that is submitted during their
    ///   [`Frame`](crate::Frame), and their `destroy` is not called.
    /// - No other thread submits to the queue during a call on a frame or on the wgpu end of a
    ///   ring, or while one is dropped. Each may hand a slot over, and that submission could take
    ///   its signal.
    pub unsafe fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        // SAFETY: the handles are wgpu's, which `Self` keeps alive and does not destroy.
        let (vulkan, cuda) = unsafe {
            let hal = device.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
            let instance = hal.shared_instance().raw_instance();
            let cuda = cuda_device(instance, hal.raw_physical_device())?.primary_context()?;
            let mut vulkan = VulkanDevice::new(
                instance,
                hal.raw_physical_device(),
                hal.raw_device(),
                hal.queue_family_index(),
            )?;
            vulkan.has_semaphores &= hal
                .enabled_device_extensions()
                .contains(&SEMAPHORE_EXTENSION);
            // wgpu binds an empty slice of a vertex or index buffer just after the buffer's end.
            vulkan.buffer_padding = wgpu::COPY_BUFFER_ALIGNMENT;
            (vulkan, cuda)
        };
        if !vulkan.has_semaphores {
            report!(
                warn,
                "the wgpu device cannot export semaphores, so rings wait on the host. Open it with \
                 `WgpuInterop::request_device`, which enables {SEMAPHORE_EXTENSION:?}"
            );
        }
        Ok(Self {
            vulkan: Arc::new(vulkan),
            queue: queue.clone(),
            device: device.clone(),
            cuda,
        })
    }

    /// The CUDA context of its rings.
    pub fn cuda(&self) -> &Context {
        &self.cuda
    }

    /// Whether its rings wait for the GPU on the host at each hand-over, for want of shared
    /// semaphores.
    pub fn waits_on_host(&self) -> bool {
        !self.vulkan.has_semaphores
    }
}

impl std::fmt::Debug for WgpuInterop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WgpuInterop")
            .field("cuda", &self.cuda)
            .field("waits_on_host", &self.waits_on_host())
            .finish()
    }
}
