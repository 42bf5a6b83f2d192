//! Lets a CUDA kernel write the buffer or texture that you draw: no copy, and no CUDA toolkit at
//! build time.
//!
//! ```no_run
//! # use cuda_interop::{Access, GlInterop, LaunchConfig, kernel::Float4};
//! # fn run(loader: fn(&std::ffi::CStr) -> *const std::ffi::c_void, vbo: u32, ptx: &str) -> cuda_interop::Result<()> {
//! // SAFETY: this program does not use a GL object while CUDA has it mapped.
//! let gl = unsafe { GlInterop::new(loader)? };
//! let stream = gl.cuda().new_stream()?;
//! let wave = gl.cuda().load_ptx(ptx)?.function("wave")?;
//! let mut vertices = gl.register_buffer::<Float4>(vbo, Access::WriteDiscard)?;
//!
//! let mut mapped = vertices.map(&stream)?;
//! let len = mapped.len();
//! // SAFETY: `wave` takes (float4*, unsigned, float), and writes `len` vertices.
//! unsafe { wave.launch(&stream, LaunchConfig::for_len(len), (mapped.view_mut()?, len as u32, 0.0f32))? };
//! mapped.unmap()?; // GL may draw `vbo` now.
//! # Ok(()) }
//! ```
//!
//! # What holds everywhere
//!
//! - `unsafe` stands at the edges: connecting a graphics API, launching a kernel, adopting a raw
//!   handle.
//! - A resource's memory is reached only through its [`MappedResource`], so use after unmap does
//!   not compile.
//! - Anything may be dropped at any time, on any thread, also while the GPU works on it. `Drop`
//!   never panics; it reports through [`log`].
//! - Uses of one piece of memory on several streams are ordered for you.
//! - No call depends on, or changes, the current CUDA context or the GL state.
//!
//! # Where to start
//!
//! | For | Use | Feature |
//! |---|---|---|
//! | A first program, from the kernel to the window | The [`guide`] | |
//! | OpenGL | [`GlInterop`] | |
//! | More frames a second, or a worker thread | [`GlInterop::ring`] | `vulkan` |
//! | Vulkan | [`VulkanInterop`] | `vulkan` |
//! | Bevy, egui and wgpu 30 | [`wgpu_30`] | `wgpu-30` |
//! | wgpu 31 | [`wgpu_31`] | `wgpu-31` |
//! | Kernels in Vulkan's or wgpu's own queue, with no hand-over | [`in_queue`] | `vulkan` |
//! | Direct3D, on Windows | [`D3dInterop`] | `d3d10`, `d3d11` |
//! | OpenCL kernels with OpenGL | [`opencl::ClInterop`] | `opencl` |
//! | Parameter structs, variables, `float4` | [`kernel`] | |
//! | From a `.cu` file to PTX | [`nvrtc`] | `nvrtc` |
//! | Tensors and video frames, with no kernel to write | [`convert`] | `convert` |
//! | cuFFT, NPP, FFmpeg | [`DeviceViewMut::lend`], [`GlInterop::in_context`] | |
//! | cudarc and candle | [`Stream::from_cudarc`], [`DeviceView::with_cudarc`] | `cudarc-0_19` |
//! | Why it does not work here | [`diagnose`] | |
//!
//! To see every driver call and its result, enable `trace` for the log target
//! `cuda_interop::driver_call`.
//!
// An item whose feature is off cannot be linked to, so its link leads back to the table.
#![cfg_attr(not(feature = "vulkan"), doc = "[`VulkanInterop`]: #where-to-start")]
#![cfg_attr(not(feature = "vulkan"), doc = "[`in_queue`]: #where-to-start")]
#![cfg_attr(not(feature = "wgpu-30"), doc = "[`wgpu_30`]: #where-to-start")]
#![cfg_attr(not(feature = "wgpu-31"), doc = "[`wgpu_31`]: #where-to-start")]
#![cfg_attr(not(feature = "nvrtc"), doc = "[`nvrtc`]: #where-to-start")]
#![cfg_attr(not(feature = "convert"), doc = "[`convert`]: #where-to-start")]
#![cfg_attr(not(d3d), doc = "[`D3dInterop`]: #where-to-start")]
#![cfg_attr(
    not(feature = "opencl"),
    doc = "[`opencl::ClInterop`]: #where-to-start"
)]
#![cfg_attr(
    not(feature = "cudarc-0_19"),
    doc = "[`Stream::from_cudarc`]: #where-to-start",
    doc = "[`DeviceView::with_cudarc`]: #where-to-start"
)]
#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// There `CUdeviceptr` and several structs have another layout than the one that `sys` declares.
#[cfg(target_pointer_width = "32")]
compile_error!(
    "cuda-interop needs a 64-bit target, as CUDA does. Build for one such as \
     x86_64-unknown-linux-gnu or x86_64-pc-windows-msvc"
);

#[cfg(feature = "convert")]
pub mod convert;
#[cfg(feature = "cudarc-0_19")]
mod cudarc;
#[cfg(all(windows, any(feature = "d3d10", feature = "d3d11")))]
mod d3d;
mod diagnosis;
mod driver;
mod error;
mod external;
mod format;
mod graphics;
#[cfg(any(doc, doctest))]
pub mod guide;
#[cfg(feature = "vulkan")]
pub mod in_queue;
pub mod kernel;
#[cfg(doctest)]
mod manual;
mod memory;
#[cfg(feature = "nvrtc")]
pub mod nvrtc;
#[cfg(feature = "opencl")]
pub mod opencl;
mod opengl;
mod ring;
mod shared;
mod sys;
mod texture;
mod util;
#[cfg(feature = "vulkan")]
mod vulkan;
#[cfg(feature = "wgpu-30")]
#[path = "wgpu/versions/v30.rs"]
pub mod wgpu_30;
#[cfg(feature = "wgpu-31")]
#[path = "wgpu/versions/v31.rs"]
pub mod wgpu_31;

#[cfg(all(windows, feature = "d3d10"))]
pub use d3d::D3d10Interop;
#[cfg(all(windows, feature = "d3d11"))]
pub use d3d::D3d11Interop;
#[cfg(all(windows, any(feature = "d3d10", feature = "d3d11")))]
pub use d3d::{D3dDevice, D3dInterop};
pub use diagnosis::{Cause, Diagnosis, Finding, diagnose};
pub use driver::{
    Context, Device, Event, Function, KernelArg, KernelArgs, LaunchConfig, Module, Stream,
    driver_version,
};
pub use error::{Error, ErrorCode, ErrorKind, Result};
pub use external::{
    ExternalImageDesc, ExternalMemory, ExternalMemoryDesc, ExternalSemaphore, MemoryHandle,
    SemaphoreHandle,
};
pub use format::{ChannelType, Encoding, Texel, TexelFormat};
pub use graphics::{
    Access, BatchMember, DeviceList, GraphicsResource, ImageInfo, MappedBatch, MappedResource,
    MappedSlice, ResourceSet, Staging, Transport, kind, map_all,
};
pub use memory::{
    CopySource, CopyTarget, DeviceBuffer, DeviceView, DeviceViewMut, Flipped, HostView,
    HostViewMut, PinnedBuffer, PitchLayout, PitchedBuffer, Region,
};
pub use opengl::{Attachment, GlInterop, GlObject, GlOptions, GlTarget};
pub use ring::{
    Frame, FrameConsumer, FrameProducer, FrameReceiver, FrameSender, SlotKind, SlotSpec,
};
pub use shared::{BufferSpec, ImageSpec};
pub use sys::handles as raw;
pub use texture::{
    AddressMode, ArrayKind, ArrayView, ArrayViewMut, CudaArray, CudaArray1D, CudaArray2D,
    CudaArray3D, Filter, ImageUse, MipmappedArray, MipmappedView, ResourceDesc, ResourceKind,
    Sampler, Surface, Texture,
};
#[cfg(feature = "vulkan")]
pub use vulkan::{VulkanInterop, VulkanObject};
#[cfg(feature = "wgpu-31")]
pub use wgpu_31::{WgpuInterop, WgpuObject};
