//! Arrays, and the texture and surface objects through which kernels reach them.
//!
//! An array is device memory in a layout that only the driver knows, which is also how CUDA sees a
//! graphics API's image. It has no address. The host copies to and from it, and a kernel samples it
//! through a [`Texture`], or reads and writes it through a [`Surface`].
//!
//! [`CudaArray`] and [`MipmappedArray`] own arrays. They lend an [`ArrayView`] or an
//! [`ArrayViewMut`], as a mapped image does, and the views do the work. An [`ArrayShape`] describes
//! any array without type parameters. Its copies and fills are those of `memory/`. [`ImageParts`] lends
//! several levels or layers at once.
//!
//! A texture object is made (`object.rs`) from a [`ResourceDesc`], which says what to read, and a
//! [`Sampler`], which says how. The driver answers a bad size with a bare "invalid value", and
//! ignores some bad settings in silence. So `shape.rs`, `limits.rs` and `sampler.rs` check them
//! first.

mod array;
mod array_format;
mod layers;
mod limits;
mod loan;
mod lone_level;
mod mipmapped;
mod object;
mod part;
mod resource_desc;
mod sampler;
mod shape;
mod split;
mod view;

pub use array::{CudaArray, CudaArray1D, CudaArray2D, CudaArray3D};
pub use mipmapped::{MipmappedArray, MipmappedView};
pub use object::{Surface, Texture};
pub use resource_desc::{ResourceDesc, ResourceKind};
pub use sampler::{AddressMode, Filter, Sampler};
pub use shape::{ArrayKind, ImageUse};
pub use split::ImageParts;
pub use view::{ArrayView, ArrayViewMut};

pub(crate) use layers::{Freshness, LayeredImage};
#[cfg(feature = "vulkan")]
pub(crate) use limits::check_array;
pub(crate) use mipmapped::MipChain;
pub(crate) use part::{ImagePart, ImageShape, PartSource, check_index};
pub(crate) use shape::ArrayShape;
