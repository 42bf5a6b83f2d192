//! Memory and semaphores that another API exports, and the frame ring that is built on them.

mod desc;
pub(crate) mod handle;
mod memory;
mod semaphore;

pub use desc::{ExternalImageDesc, ExternalMemoryDesc};
pub use handle::{MemoryHandle, SemaphoreHandle};
pub use memory::ExternalMemory;
pub use semaphore::ExternalSemaphore;
