//! The choice of GPUs that a graphics API is asked for.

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
