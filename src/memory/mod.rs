//! Linear memory: owned buffers, borrowed views, and copies between them.

mod buffer;
pub(crate) mod copy;
mod fill;
mod foreign;
mod layout;
mod pinned;
mod pitched;
mod raw_view;
mod region;
mod tracked;
mod view;

pub use buffer::DeviceBuffer;
pub use copy::{CopySource, CopyTarget, Flipped};
pub use layout::PitchLayout;
pub use pinned::PinnedBuffer;
pub use pitched::PitchedBuffer;
pub use region::Region;
pub use view::{DeviceView, DeviceViewMut, HostView, HostViewMut};

pub(crate) use fill::fill;
pub(crate) use layout::{byte_count, check_alignment, element_count};
pub(crate) use raw_view::RawView;
pub(crate) use region::pad;
pub(crate) use tracked::Tracked;
