use crate::driver::Device;
use crate::error::{Error, ErrorCode, Result};
use crate::sys::{self, CUdevice, output};

/// Which of a renderer's GPUs to list. They differ only when several GPUs render alternate frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(
    alias = "CUGLDeviceList",
    alias = "CUd3d10DeviceList",
    alias = "CUd3d11DeviceList"
)]
pub enum DeviceList {
    /// All that it uses.
    All,
    /// Those that render the current frame.
    CurrentFrame,
    /// Those that will render the next frame.
    NextFrame,
}

impl DeviceList {
    /// Direct3D's constants have the same values as GL's.
    pub(crate) const fn as_raw(self) -> u32 {
        match self {
            Self::All => sys::CU_GL_DEVICE_LIST_ALL,
            Self::CurrentFrame => sys::CU_GL_DEVICE_LIST_CURRENT_FRAME,
            Self::NextFrame => sys::CU_GL_DEVICE_LIST_NEXT_FRAME,
        }
    }

    /// At least one device, from a driver call that takes a count, an array, its capacity and the
    /// list.
    pub(crate) fn query(
        self,
        name: &'static str,
        call: impl FnOnce(*mut u32, *mut CUdevice, u32, u32) -> Result<()>,
    ) -> Result<Vec<Device>> {
        let mut devices = [0; 32];
        let count = output(|count| {
            call(
                count,
                devices.as_mut_ptr(),
                devices.len() as u32,
                self.as_raw(),
            )
        })?;
        if count == 0 {
            return Err(Error::driver(name, ErrorCode::NO_DEVICE));
        }
        Ok(devices
            .into_iter()
            .take(count as usize)
            .map(Device)
            .collect())
    }
}
