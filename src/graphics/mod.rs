//! Resources of any graphics API, and the guards that lend their memory. Nothing here knows a
//! particular API.
//!
//! A [`GraphicsResource`] belongs to its graphics API until it is mapped. Mapping hands it to CUDA
//! and returns a guard, a [`MappedResource`] or a [`MappedBatch`], which is the only way to its
//! memory. The end of the guard hands it back.
//!
//! Those public types are thin. Behind each resource is an [`ErasedResource`], which has three
//! parts:
//!
//! - Its `MapState` (`state.rs`) says who holds the object. Start reading there.
//! - Its [`Backing`] moves the contents between the two sides. There is one kind for each way of
//!   doing so, such as [`Registered`] and [`Staged`]. [`Switching`] picks one of those two at each
//!   map.
//! - Its [`Gate`] checks that this thread may use the graphics API, and keeps the clean-ups that
//!   have to wait for one that may.
//!
//! `map.rs` has the steps of a map and of a guard's unmap, and `late_unmap.rs` those of an unmap
//! whose guard is gone. A graphics API plugs in by implementing [`GraphicsApi`] and
//! [`GraphicsObject`].

mod access;
mod backing;
mod batch;
mod claims;
mod device_list;
mod erased;
mod gate;
mod image_info;
mod joint;
pub mod kind;
mod late_unmap;
mod map;
mod mapped;
mod mapped_buffer;
mod mapped_image;
mod members;
mod object;
mod parts;
#[cfg(feature = "vulkan")]
mod passes;
mod registered;
mod registration;
mod resource;
pub(crate) mod sets;
mod staged;
mod state;
mod switching;

pub use access::Access;
pub use backing::Transport;
pub use batch::{MappedBatch, MappedSlice, ResourceSet, map_all};
pub use device_list::DeviceList;
pub use image_info::ImageInfo;
pub use mapped::{BatchMember, MappedResource};
pub use resource::GraphicsResource;
pub use staged::Staging;

pub(crate) use backing::{Backing, Contents, ImageArrays};
pub(crate) use claims::{Claim, Claims};
pub(crate) use erased::ErasedResource;
pub(crate) use gate::{Gate, GraphicsApi};
pub(crate) use joint::Joint;
pub(crate) use object::{GraphicsObject, ObjectShape, Registrable};
pub(crate) use parts::ChainImage;
pub(crate) use registered::Registered;
pub(crate) use staged::{Stageable, Staged};
pub(crate) use switching::Switching;
#[cfg(feature = "vulkan")]
pub(crate) use {
    backing::LastingMemory,
    passes::{HandedOver, hand_over_for},
};
