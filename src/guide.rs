//! A first program, from the kernel to the window. This module exists only in the documentation.
//!
// The page's own links lead to files beside it. Markdown takes the first definition of a link, so
// these replace them.
//! [hello_gl]: crate::GlInterop
//! [glow_window]: crate::GlInterop
//! [kernels]: crate::kernel
//! [wgpu]: crate#where-to-start
//! [Vulkan]: crate#where-to-start
//! [Direct3D]: crate#where-to-start
//! [OpenCL]: crate#where-to-start
//! [lend it]: crate#where-to-start
//! [troubleshooting]: crate::diagnose
//! [staging]: crate::Staging
//!
#![doc = include_str!("../docs/guide.md")]
