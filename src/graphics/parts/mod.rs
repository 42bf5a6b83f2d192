//! Lends an image both as a whole and layer by layer, where the driver offers only one of the two.
//!
//! A mapped image lends the same parts on every transport: a mip level with all of its layers, or
//! one layer as a 2D array. The driver falls short of that in two opposite ways.
//!
//! | Image | The driver offers | Made here, as a copy |
//! |---|---|---|
//! | [`ChainImage`]: a mipmapped array that CUDA owns or has imported | Whole levels | Single layers |
//! | [`AssembledCube`]: a registered cube map | Single faces | Whole levels |
//!
//! A copy is filled when it is first asked for in a mapping. If it is lent for writing, it is
//! copied back before the original is used again, and at the unmap at the latest. A program that
//! asks only for what the driver offers pays nothing.

mod chain;
mod cube;

pub(crate) use chain::ChainImage;
pub(super) use cube::AssembledCube;
