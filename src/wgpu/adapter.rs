//! Picks an adapter, and opens a device, that CUDA can share with.

use super::{WgpuInterop, normalise, wgpu};
use crate::driver::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::vulkan::cuda_device;
use std::fmt::Display;
use wgpu::hal::api::Vulkan;

const OPENING: &str = "opening a wgpu device";

impl WgpuInterop {
    /// The first adapter of `instance` that CUDA can share with, and that can present to `surface`.
    /// wgpu's own choice may be another GPU, or another back end.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if there is none, with what is wrong with each, and those of
    /// [`Device::all`].
    pub async fn request_adapter(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface<'_>>,
    ) -> Result<wgpu::Adapter> {
        Device::all()?;
        let mut refusals = Vec::new();
        for adapter in instance.enumerate_adapters(wgpu::Backends::all()).await {
            let info = adapter.get_info();
            let problem = match Self::cuda_device(&adapter) {
                Err(_) if info.backend != wgpu::Backend::Vulkan => "is not on Vulkan",
                Err(Error::Unsupported { .. }) => "is none of CUDA's GPUs",
                Err(error) => return Err(error),
                Ok(_) if surface.is_none_or(|it| adapter.is_surface_supported(it)) => {
                    return Ok(adapter);
                }
                Ok(_) => "cannot present to the surface",
            };
            refusals.push(format!("{:?} on {:?} {problem}", info.name, info.backend));
        }
        if refusals.is_empty() {
            refusals.push("it finds none at all".into());
        }
        Err(Error::unsupported(format!(
            "wgpu has no adapter that CUDA can share with: {}. Create the instance with \
             `Backends::VULKAN`, and see what `diagnose` finds; or take any adapter, and connect \
             with `Staging::Fallback`",
            refusals.join("; ")
        )))
    }

    /// The CUDA device that is the same GPU as `adapter`. Use it where a framework asks you to
    /// choose among adapters.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the adapter is not on the Vulkan back end or is none of CUDA's GPUs,
    /// and those of [`Device::all`].
    pub fn cuda_device(adapter: &wgpu::Adapter) -> Result<Device> {
        // SAFETY: the handles are the adapter's, and are only read.
        unsafe {
            let hal = adapter.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
            cuda_device(
                hal.shared_instance().raw_instance(),
                hal.raw_physical_device(),
            )
        }
    }

    /// Like `Adapter::request_device`, but also enables the extensions that let hand-overs wait on
    /// the GPU, and [kernels run in the queue](crate::in_queue). The device has the same features and limits.
    ///
    /// # Errors
    /// - [`Error::Unsupported`] if the adapter is not on the Vulkan back end.
    /// - [`Error::Graphics`] if it lacks a required feature or limit, or the device does not open.
    pub fn request_device(
        adapter: &wgpu::Adapter,
        desc: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<(wgpu::Device, wgpu::Queue)> {
        let failed = |kind, reason: String| Error::graphics(OPENING, kind, reason);
        let mut desc = desc.clone();
        normalise(adapter, &mut desc)?;
        // SAFETY: the adapter has the features and the limits, an extension is added only if it
        // has that too, and the device is given to the adapter that opened it.
        unsafe {
            let opened = {
                let hal = adapter.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
                hal.open_with_callback(
                    desc.required_features,
                    &desc.required_limits,
                    &desc.memory_hints,
                    Some(Box::new(|mut arguments| {
                        Self::enable_extensions(&mut arguments, &hal)
                    })),
                )
            };
            let opened = opened.map_err(|error| failed(kind_of(&error), error.to_string()))?;
            adapter
                .create_device_from_hal(opened, &desc)
                .map_err(|error| failed(ErrorKind::Other, error.to_string()))
        }
    }
}

/// The error for a device on another back end.
pub(crate) fn not_vulkan() -> Error {
    Error::unsupported(
        "CUDA shares only with wgpu's Vulkan back end. Create the instance with `Backends::VULKAN`",
    )
}

/// The error for a descriptor that asks for too much.
pub(crate) fn refused_descriptor(kind: ErrorKind, problem: impl Display) -> Error {
    let reason = format!(
        "{problem}. Ask for no more than the adapter reports, and allow an experimental feature in \
         `experimental_features`"
    );
    Error::graphics(OPENING, kind, reason)
}

fn kind_of(error: &wgpu::hal::DeviceError) -> ErrorKind {
    match error {
        wgpu::hal::DeviceError::Lost => ErrorKind::DeviceLost,
        wgpu::hal::DeviceError::OutOfMemory => ErrorKind::OutOfMemory.or_out_of_files(),
        wgpu::hal::DeviceError::Unexpected => ErrorKind::Other.or_out_of_files(),
    }
}
