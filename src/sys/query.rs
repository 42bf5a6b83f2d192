//! Safe forms of the driver's questions about itself and its devices.
//!
//! Their errors carry no diagnosis, since a diagnosis asks the same questions.

use super::{CUdevice, output};
use crate::error::{Error, ErrorCode, Result};

/// Loads and starts the driver. Repeating it is harmless.
pub(crate) fn start_driver() -> Result<()> {
    // SAFETY: the flags must be zero, and are.
    unsafe { super::cuInit(0) }
}

/// The newest CUDA version that the driver supports, as major and minor.
pub(crate) fn driver_version() -> Result<(u32, u32)> {
    // SAFETY: the pointer is to a live integer.
    let version = output(|version| unsafe { super::cuDriverGetVersion(version) })? as u32;
    Ok((version / 1000, version % 1000 / 10))
}

/// Every device that this process can see. The driver must have been started.
pub(crate) fn devices() -> Result<Vec<CUdevice>> {
    // SAFETY: the pointer is to a live integer.
    let count = output(|count| unsafe { super::cuDeviceGetCount(count) })?;
    // SAFETY: the pointer is to a live integer, and the driver checks the ordinal.
    let device = |ordinal| output(|device| unsafe { super::cuDeviceGet(device, ordinal) });
    (0..count).map(device).collect()
}

/// The product name of a device.
pub(crate) fn device_name(device: CUdevice) -> Result<String> {
    let mut name = [0u8; 256];
    // SAFETY: the length is the buffer's.
    unsafe { super::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device)? };
    Ok(text_before_nul(&name))
}

/// The identifier by which Vulkan and GL know the same GPU.
pub(crate) fn device_uuid(device: CUdevice) -> Result<[u8; 16]> {
    // SAFETY: the pointer is to a live struct.
    Ok(output(|uuid| unsafe { super::cuDeviceGetUuid_v2(uuid, device) })?.bytes)
}

/// The devices that run the current GL context. `list` is a `CUGLDeviceList`.
pub(crate) fn gl_devices(list: u32) -> Result<Vec<CUdevice>> {
    // SAFETY: the arguments are a live integer, and an array with its capacity.
    renderer_devices("cuGLGetDevices_v2", |count, devices, capacity| unsafe {
        super::cuGLGetDevices_v2(count, devices, capacity, list)
    })
}

/// Runs a driver call that lists the devices of a renderer, and fails if it lists none.
///
/// `call` receives the place for the count, an array for the devices, and the array's capacity.
pub(crate) fn renderer_devices(
    name: &'static str,
    call: impl FnOnce(*mut u32, *mut CUdevice, u32) -> Result<()>,
) -> Result<Vec<CUdevice>> {
    let mut devices = [0; 32];
    let count = output(|count| call(count, devices.as_mut_ptr(), devices.len() as u32))?;
    if count == 0 {
        return Err(Error::driver(name, ErrorCode::NO_DEVICE));
    }
    Ok(devices.into_iter().take(count as usize).collect())
}

/// The text that a C function has written into `bytes`.
pub(crate) fn text_before_nul(bytes: &[u8]) -> String {
    let text = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}
