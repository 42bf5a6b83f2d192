//! Lets an OpenCL kernel write the OpenGL buffer or texture that you draw. It needs no CUDA driver.
//!
//! Programs, kernels, queues and events are those of [`opencl3`]. OpenCL is loaded at run time.
//!
//! ```no_run
//! use cuda_interop::Access;
//! use cuda_interop::opencl::ClInterop;
//! use cuda_interop::opencl::opencl3::kernel::{ExecuteKernel, Kernel};
//! use cuda_interop::opencl::opencl3::program::Program;
//!
//! # fn run(loader: fn(&std::ffi::CStr) -> *const std::ffi::c_void, vbo: u32) -> Result<(), Box<dyn std::error::Error>> {
//! // SAFETY: this program keeps to the rules of `ClInterop::new`.
//! let cl = unsafe { ClInterop::new(loader)? };
//! let queue = cl.new_queue()?;
//! let source = "kernel void line(global float4 *out) { out[get_global_id(0)] = get_global_id(0); }";
//! let line = Kernel::create(&Program::create_and_build_from_source(cl.context(), source, "")?, "line")?;
//! let mut vertices = cl.register_buffer::<[f32; 4]>(vbo, Access::WriteDiscard)?;
//!
//! let acquired = vertices.acquire(&queue, &[])?;
//! // SAFETY: `line` takes one buffer of float4, and writes one for each work item.
//! unsafe {
//!     ExecuteKernel::new(&line).set_arg(acquired.memory()).set_global_work_size(acquired.len()).enqueue_nd_range(&queue)?
//! };
//! acquired.release(&[])?; // GL may draw `vbo` now.
//! # Ok(()) }
//! ```

mod acquired;
mod batch;
mod call;
mod connection;
mod fence;
mod handover;
mod interop;
mod object;
mod platforms;
mod queue;
mod registration;
mod resource;

pub use acquired::{AcquiredMember, AcquiredResource, ClKind};
pub use batch::{AcquiredBatch, AcquiredSlice, ClResourceSet, acquire_all};
pub use interop::ClInterop;
pub use object::{CubeFace, GlObjectInfo};
pub use opencl3;
pub use resource::ClResource;
