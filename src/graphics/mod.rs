//! Resources of any graphics API, and the guards that lend their memory. Nothing here knows a
//! particular API.

mod access;
mod backing;
mod batch;
mod chain;
mod cube;
mod device_list;
mod gate;
mod image_info;
pub mod kind;
mod mapped;
mod mapped_buffer;
mod mapped_image;
mod mapping;
mod object;
mod registered;
mod resource;
pub(crate) mod sets;
mod staged;

pub use access::Access;
pub use backing::Transport;
pub use batch::{MappedBatch, MappedSlice, ResourceSet, map_all};
pub use device_list::DeviceList;
pub use image_info::ImageInfo;
pub use mapped::{BatchMember, MappedResource};
pub use resource::GraphicsResource;

pub(crate) use backing::{Backing, Contents, ImagePart};
pub(crate) use gate::{Gate, GraphicsApi};
pub(crate) use mapping::ErasedResource;
pub(crate) use object::{Claim, Claims, GraphicsObject, Label, ObjectShape};
pub(crate) use registered::Registered;
pub(crate) use staged::{Stageable, Staged};
