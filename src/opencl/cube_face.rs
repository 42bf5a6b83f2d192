//! The faces of a cube map, which OpenCL shares one by one.

use crate::opengl::gl;

/// One face of a cube map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CubeFace {
    /// `GL_TEXTURE_CUBE_MAP_POSITIVE_X`.
    PositiveX,
    /// `GL_TEXTURE_CUBE_MAP_NEGATIVE_X`.
    NegativeX,
    /// `GL_TEXTURE_CUBE_MAP_POSITIVE_Y`.
    PositiveY,
    /// `GL_TEXTURE_CUBE_MAP_NEGATIVE_Y`.
    NegativeY,
    /// `GL_TEXTURE_CUBE_MAP_POSITIVE_Z`.
    PositiveZ,
    /// `GL_TEXTURE_CUBE_MAP_NEGATIVE_Z`.
    NegativeZ,
}

impl CubeFace {
    /// All six, in GL's order.
    pub const ALL: [Self; 6] = [
        Self::PositiveX,
        Self::NegativeX,
        Self::PositiveY,
        Self::NegativeY,
        Self::PositiveZ,
        Self::NegativeZ,
    ];

    /// GL's constant.
    pub const fn as_raw(self) -> u32 {
        gl::TEXTURE_CUBE_MAP_POSITIVE_X + self as u32
    }
}
