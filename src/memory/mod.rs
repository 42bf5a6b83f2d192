//! Linear memory: owned buffers, borrowed views, and the copies and fills that act on them.
//!
//! CUDA hands out bare addresses, and its work runs long after the call that queued it. This folder
//! gives an address a type, a shape and a lifetime, so that safe code can neither reach outside an
//! allocation nor race with the GPU.
//!
//! Three types own memory: [`DeviceBuffer`], [`PitchedBuffer`] and [`PinnedBuffer`]. They lend
//! views (`view.rs`), as do a module's [`Variable`]s, mapped graphics resources and other libraries
//! (`foreign.rs`). A view in turn lends its address to another library (`loan.rs`). Every
//! view is a typed wrapper around a [`RawView`], which does the address arithmetic with a
//! [`PitchLayout`] and a [`Region`].
//!
//! Each piece of memory that the GPU can use has one [`Tracked`], to which all of its views point.
//! It knows the streams that use the memory, so that a copy, a fill or a launch is ordered after
//! the uses that it conflicts with. It also keeps the texture and surface objects that were made of
//! the memory (`descriptor_cache.rs`).
//!
//! `copy/` and `fill.rs` do the work. They serve arrays too, which `texture/` describes to them in
//! the same terms as linear memory.

mod buffer;
pub(crate) mod copy;
mod descriptor_cache;
mod fill;
mod foreign;
mod layout;
mod level_copies;
mod loan;
mod pinned;
mod pitched;
mod raw_view;
mod readback;
mod region;
mod tracked;
mod variable;
mod view;

pub use buffer::DeviceBuffer;
pub use copy::{CopySource, CopyTarget, Flipped};
pub use layout::PitchLayout;
pub use pinned::PinnedBuffer;
pub use pitched::PitchedBuffer;
pub use readback::Readback;
pub use region::Region;
pub use variable::Variable;
pub use view::{DeviceView, DeviceViewMut, HostView, HostViewMut};

pub(crate) use descriptor_cache::{DescriptorKey, TextureSource};
pub(crate) use fill::fill;
pub(crate) use foreign::borrow_foreign;
pub(crate) use layout::{byte_count, check_alignment, element_count};
pub(crate) use raw_view::RawView;
pub(crate) use region::pad;
pub(crate) use tracked::Tracked;
