//! Lets an OpenCL kernel write the OpenGL buffer or texture that you draw. It needs no CUDA driver.
//!
//! A [`ClInterop`] makes an OpenCL context that shares with the current GL context. Registering a
//! GL object with it gives a [`ClResource`], which belongs to GL until you acquire it. The guard
//! that an acquire returns is the only way to the OpenCL memory object, and ending the guard
//! releases the object to GL again. [`acquire_all`] does the same for several resources at once.
//!
//! Programs, kernels, queues and events are those of [`opencl3`]. OpenCL is loaded at run time.
//!
//! ```no_run
//! use cuda_interop::Access;
//! use cuda_interop::opencl::ClInterop;
//! use cuda_interop::opencl::opencl3::kernel::{ExecuteKernel, Kernel};
//! use cuda_interop::opencl::opencl3::program::Program;
//!
//! const SOURCE: &str = "
//!     kernel void line(global float4 *out) { out[get_global_id(0)] = get_global_id(0); }
//! ";
//!
//! # type Loader = fn(&std::ffi::CStr) -> *const std::ffi::c_void;
//! # fn run(loader: Loader, vbo: u32) -> Result<(), Box<dyn std::error::Error>> {
//! // SAFETY: this program keeps to the rules of `ClInterop::new`.
//! let cl = unsafe { ClInterop::new(loader)? };
//! let queue = cl.new_queue()?;
//! let program = Program::create_and_build_from_source(cl.context(), SOURCE, "")?;
//! let line = Kernel::create(&program, "line")?;
//! let mut vertices = cl.register_buffer::<[f32; 4]>(vbo, Access::WriteDiscard)?;
//!
//! let acquired = vertices.acquire(&queue, &[])?;
//! // SAFETY: `line` takes one buffer of float4, and writes one for each work item.
//! unsafe {
//!     ExecuteKernel::new(&line)
//!         .set_arg(acquired.memory())
//!         .set_global_work_size(acquired.len())
//!         .enqueue_nd_range(&queue)?
//! };
//! acquired.release(&[])?; // GL may draw `vbo` now.
//! # Ok(()) }
//! ```

// How the files fit together, from the bottom up:
//
// - `call` calls the OpenCL library, and `queue` has the commands that a hand-over needs.
// - `platforms` finds the devices that share with GL, and `connection` holds the context on one.
// - `object` describes a GL object and makes a memory object of it. `registration` keeps the two in
//   step, and explains a resource's states.
// - `handover` acquires and releases a set of registrations in step with GL.
// - The other files are the public types over these.
//
// The GL context, its gate and the queries about its objects are those of `opengl`. Nothing here
// calls CUDA.

mod acquired;
mod batch;
mod call;
mod connection;
mod cube_face;
mod fence;
mod handover;
mod interop;
mod object;
mod object_info;
mod platforms;
mod queue;
mod registration;
mod resource;

pub use acquired::{AcquiredMember, AcquiredResource, ClKind};
pub use batch::{AcquiredBatch, AcquiredSlice, ClResourceSet, acquire_all};
pub use cube_face::CubeFace;
pub use interop::ClInterop;
pub use object_info::GlObjectInfo;
pub use opencl3;
pub use resource::ClResource;
