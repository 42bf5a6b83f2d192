//! What a texel is: to CUDA a layout of channels, and to a renderer also an encoding.
//!
//! This layer knows no API's constants. Each API maps [`PixelFormat`] or [`ChannelType`] to its
//! own.

mod pixel;
mod texel;
pub(crate) mod vector;

pub use pixel::Encoding;
pub use texel::{ChannelType, Texel, TexelFormat};

pub(crate) use pixel::PixelFormat;
