//! Has rustdoc compile the programs in the README and in `docs`. `guide.rs` does so for the guide.

macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident $path:literal)*) => {$(
        $(#[$condition])*
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md"
    kernels "docs/kernels.md"
    formats "docs/formats.md"
    transports "docs/transports.md"
    rings "docs/rings.md"
    #[cfg(feature = "convert")]
    tensors "docs/tensors.md"
    #[cfg(feature = "convert")]
    video "docs/video.md"
    #[cfg(feature = "vulkan")]
    vulkan "docs/vulkan.md"
    #[cfg(feature = "wgpu-30")]
    wgpu "docs/wgpu.md"
    #[cfg(feature = "wgpu-30")]
    in_queue "docs/in-queue.md"
    #[cfg(feature = "cudarc-0_19")]
    libraries "docs/libraries.md"
    #[cfg(feature = "opencl")]
    opencl "docs/opencl.md"
    #[cfg(all(windows, feature = "d3d11"))]
    d3d "docs/direct3d.md"
}
