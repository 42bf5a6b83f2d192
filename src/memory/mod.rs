//! Linear memory: owned buffers, borrowed views, and copies between them.

mod buffer;
pub(crate) mod copy;
mod fill;
mod layout;
mod owner;
mod pinned;
mod region;
mod view;
mod window;

pub use buffer::DeviceBuffer;
pub use copy::{CopySource, CopyTarget};
pub use layout::PitchLayout;
pub use pinned::PinnedBuffer;
pub use region::Region;
pub use view::{DeviceView, DeviceViewMut, HostView, HostViewMut};

pub(crate) use layout::{byte_count, check_alignment, element_count};
pub(crate) use owner::Owner;
pub(crate) use window::Window;
