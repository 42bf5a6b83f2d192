//! Linear memory: owned buffers, borrowed views, and copies between them.

mod buffer;
pub(crate) mod copy;
mod fill;
mod foreign;
mod layout;
mod owner;
mod pinned;
mod pitched;
mod region;
mod view;
mod window;

pub use buffer::DeviceBuffer;
pub use copy::{CopySource, CopyTarget, Flipped};
pub use layout::PitchLayout;
pub use pinned::PinnedBuffer;
pub use pitched::PitchedBuffer;
pub use region::Region;
pub use view::{DeviceView, DeviceViewMut, HostView, HostViewMut};

pub(crate) use fill::fill;
pub(crate) use layout::{byte_count, check_alignment, element_count};
pub(crate) use owner::Owner;
pub(crate) use region::pad;
pub(crate) use window::Window;
