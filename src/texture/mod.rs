//! Arrays, and the texture and surface objects through which kernels reach them.

mod array;
mod array_format;
mod limits;
mod mipmapped;
mod resource_desc;
mod sampler;
mod shape;
mod view;

pub use array::{CudaArray, CudaArray1D, CudaArray2D, CudaArray3D};
pub use mipmapped::{MipmappedArray, MipmappedView};
pub use resource_desc::{ResourceDesc, ResourceKind, Surface, Texture};
pub use sampler::{AddressMode, Filter, Sampler};
pub use shape::{ArrayKind, ImageUse};
pub use view::{ArrayView, ArrayViewMut};

pub(crate) use limits::check_array;
pub(crate) use mipmapped::{Levels, MipChain, check_index};
pub(crate) use shape::ArrayShape;
