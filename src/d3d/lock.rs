//! Keeps the driver and the application from using a device's immediate context at the same time.
//!
//! The driver issues commands on it while it registers, maps and unmaps. With multithread
//! protection on, Direct3D takes one lock around each of the application's calls, and the gate
//! holds the same lock around the driver's.

use super::{D3dDevice, d3d_failure, identity};
use crate::error::{Error, Result};
use crate::graphics::{Gate, GraphicsApi};
use crate::util::{PRIVATE, Registry};
use std::sync::Arc;
use windows::Win32::Graphics::Direct3D10::ID3D10Multithread;

/// The gate of each device, by the device's identity. Two connections to one device find the same
/// gate, so that their resources can share a batch.
static GATES: Registry<usize, Gate> = Registry::new();

/// A device's own lock, which its gate takes for the length of each call.
///
/// Direct3D 11 devices have this Direct3D 10 interface too. It holds a reference to the device, so
/// the key in [`GATES`] cannot come to mean another device.
struct DeviceLock(ID3D10Multithread);

/// Finds or makes the device's gate, and turns the device's multithread protection on.
pub(super) fn gate_of(device: &impl D3dDevice) -> Result<Arc<Gate>> {
    if device.is_single_threaded(PRIVATE) {
        return Err(Error::unsupported(
            "the Direct3D device is single-threaded, so nothing keeps the driver and the program \
             apart. Create it without CREATE_DEVICE_SINGLETHREADED",
        ));
    }
    let protection: ID3D10Multithread = device
        .cast()
        .map_err(d3d_failure("QueryInterface(ID3D10Multithread)"))?;
    // SAFETY: the call takes no pointer.
    let _was_on = unsafe { protection.SetMultithreadProtected(true) };
    GATES.find_or_make(identity(device), || {
        Ok(Gate::new(Arc::new(DeviceLock(protection))))
    })
}

impl GraphicsApi for DeviceLock {
    fn check_and_lock(&self) -> Result<()> {
        // SAFETY: neither call takes a pointer, and the gate calls `unlock` on this thread.
        unsafe {
            if !self.0.GetMultithreadProtected().as_bool() {
                return Err(Error::unsupported(
                    "the Direct3D device's multithread protection has been turned off, so the \
                     driver would race with the immediate context. Call \
                     `SetMultithreadProtected(true)`",
                ));
            }
            self.0.Enter();
        }
        Ok(())
    }

    fn unlock(&self) {
        // SAFETY: this thread took the lock in `check_and_lock`.
        unsafe { self.0.Leave() };
    }

    fn is_gone(&self) -> bool {
        // The interface keeps the device alive, and its protection can be turned on again.
        false
    }
}
