//! Memory and semaphores that Vulkan or Direct3D 12 exports, imported into CUDA.
//!
//! With these APIs the driver maps nothing and orders nothing. The exporter hands over a handle of
//! the operating system (`handle.rs`), and tells what is behind it (`desc.rs`). [`ExternalMemory`]
//! turns that into ordinary buffers and arrays, and [`ExternalSemaphore`] lets a stream wait for
//! the exporter's work and signal its own.
//!
//! The crate cannot check a description, nor know whether a signal will ever come, so these calls
//! are `unsafe`. The rings are the safe layer above them.

mod desc;
pub(crate) mod handle;
mod memory;
mod semaphore;

pub use desc::{ExternalImageDesc, ExternalMemoryDesc};
pub use handle::{MemoryHandle, SemaphoreHandle};
pub use memory::ExternalMemory;
pub use semaphore::ExternalSemaphore;
