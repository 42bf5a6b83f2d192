//! Memory and semaphores that another API exports, and the frame ring that is built on them.

pub(crate) mod handle;
mod memory;
pub(crate) mod ring;
mod semaphore;

pub use handle::{MemoryHandle, SemaphoreHandle};
pub use memory::{ExternalMemory, ExternalMemoryDesc};
pub use semaphore::ExternalSemaphore;
