//! Kernels that run in Vulkan's or wgpu's own queue, with no hand-over.
//!
//! A map and an unmap cost a third of a millisecond, because the GPU switches from the renderer's
//! context to CUDA's and back. NVIDIA's Vulkan driver can run a kernel between two draws, as it does a
//! compute shader, and then nothing is switched.
//!
//! A connection gives a [`Launcher`], which loads PTX and begins each [`Pass`]. A pass borrows
//! resources, collects launches and the renderer's command buffers, and submits them all in that
//! order.
//!
//! ```no_run
//! # use cuda_interop::{Access, BufferSpec, LaunchConfig, VulkanInterop};
//! use cuda_interop::in_queue::Route;
//!
//! # fn run(vulkan: &VulkanInterop, ptx: &str, draw: ash::vk::CommandBuffer) -> cuda_interop::Result<()> {
//! let mut launcher = vulkan.launcher(Route::InQueue)?;
//! let wave = launcher.load_ptx(ptx)?.function("wave")?;
//! let (mut heights, buffer) = vulkan.shared_buffer(BufferSpec::<f32>::new(1024), Access::WriteDiscard)?;
//!
//! let mut pass = launcher.begin();
//! let mut heights = pass.add(&mut heights)?;
//! // SAFETY: `wave` takes (float*, unsigned), and writes that many. `draw` is ready to be submitted.
//! unsafe {
//!     pass.launch(&wave, LaunchConfig::for_len(1024), (heights.view_mut()?, 1024u32))?;
//!     pass.append(draw);
//! }
//! pass.submit()?;
//! # Ok(()) }
//! ```
//!
//! This rests on `VK_NVX_binary_import`, which has no written specification, and has been run only
//! on NVIDIA's Linux driver 580. A device without revision 2 of it takes the other [`Route`], on which
//! the same program runs by map, launch and unmap. `docs/in-queue.md` says what a pass cannot do,
//! and when to choose one.

// `pass.rs` cuts a pass into runs: the launches between two of the renderer's command buffers.
// `launches.rs` checks and keeps them, and hands a run over to CUDA; `run.rs` records one in the
// queue. `operand.rs` is what a resource keeps for passes, and `renderer.rs` what Vulkan and wgpu each
// supply.

mod function;
mod launcher;
mod launches;
mod member;
mod operand;
mod pass;
mod ptx;
mod reading;
mod recycled;
mod renderer;
mod run;
mod views;
mod vulkan;

pub use function::{PassFunction, PassModule};
pub use launcher::{Launcher, Route};
pub use member::PassMember;
pub use pass::Pass;

#[cfg(any_wgpu)]
pub(crate) use {
    renderer::{Connection, ImageTraits, Renderer, Target, TargetImage},
    run::Run,
};
