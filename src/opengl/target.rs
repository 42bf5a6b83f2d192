//! The kinds of GL image, and how to find out which kind a texture is.

use super::context::CurrentGl;
use super::gl;
use super::state::{Bound, ErrorScope};

/// The kinds of GL image that CUDA can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GlTarget {
    /// `GL_TEXTURE_2D`.
    Texture2D,
    /// `GL_TEXTURE_RECTANGLE`.
    Rectangle,
    /// `GL_TEXTURE_3D`.
    Texture3D,
    /// `GL_TEXTURE_2D_ARRAY`.
    Texture2DArray,
    /// `GL_TEXTURE_CUBE_MAP`.
    CubeMap,
    /// `GL_RENDERBUFFER`.
    Renderbuffer,
}

impl GlTarget {
    /// GL's constant.
    pub const fn as_raw(self) -> u32 {
        match self {
            Self::Texture2D => gl::TEXTURE_2D,
            Self::Rectangle => gl::TEXTURE_RECTANGLE,
            Self::Texture3D => gl::TEXTURE_3D,
            Self::Texture2DArray => gl::TEXTURE_2D_ARRAY,
            Self::CubeMap => gl::TEXTURE_CUBE_MAP,
            Self::Renderbuffer => gl::RENDERBUFFER,
        }
    }
}

/// Any target that a texture can have. Unlike [`GlTarget`] it includes those that CUDA cannot use,
/// so that an error can say what a texture really is.
#[derive(Clone, Copy)]
pub(super) struct TextureTarget {
    pub constant: u32,
    /// The query for the texture that is bound to this target.
    binding: u32,
    /// The name of the constant, for messages.
    pub name: &'static str,
}

/// Builds a table of [`TextureTarget`]s from rows of a target and its binding query.
macro_rules! texture_targets {
    ($($target:ident $binding:ident)*) => {
        &[$(TextureTarget {
            constant: gl::$target,
            binding: gl::$binding,
            name: concat!("GL_", stringify!($target)),
        }),*]
    };
}

const TEXTURE_TARGETS: &[TextureTarget] = texture_targets! {
    TEXTURE_2D TEXTURE_BINDING_2D
    TEXTURE_3D TEXTURE_BINDING_3D
    TEXTURE_2D_ARRAY TEXTURE_BINDING_2D_ARRAY
    TEXTURE_CUBE_MAP TEXTURE_BINDING_CUBE_MAP
    TEXTURE_RECTANGLE TEXTURE_BINDING_RECTANGLE
    TEXTURE_1D TEXTURE_BINDING_1D
    TEXTURE_1D_ARRAY TEXTURE_BINDING_1D_ARRAY
    TEXTURE_CUBE_MAP_ARRAY TEXTURE_BINDING_CUBE_MAP_ARRAY
    TEXTURE_2D_MULTISAMPLE TEXTURE_BINDING_2D_MULTISAMPLE
    TEXTURE_2D_MULTISAMPLE_ARRAY TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY
    TEXTURE_BUFFER TEXTURE_BINDING_BUFFER
};

impl TextureTarget {
    /// The entry for `target`. It panics for a renderbuffer, which is no texture.
    pub fn of(target: GlTarget) -> Self {
        *TEXTURE_TARGETS
            .iter()
            .find(|known| known.constant == target.as_raw())
            .expect("a texture target")
    }

    /// Binds the texture, if this is its target. Before GL 4.5, trying is the only way to tell.
    pub fn bind<'a>(
        self,
        gl: CurrentGl<'a>,
        errors: &ErrorScope<'_>,
        name: u32,
    ) -> Option<Bound<'a>> {
        let bound = Bound::texture(gl, self.constant, self.binding, name);
        if errors.take().is_none() {
            return Some(bound);
        }
        // If the context lacks this target, putting the old binding back raises an error too.
        drop(bound);
        errors.take();
        None
    }

    /// Binds a texture of an unknown target by trying each, and returns the one that GL accepted.
    pub fn bind_any<'a>(
        gl: CurrentGl<'a>,
        errors: &ErrorScope<'_>,
        name: u32,
    ) -> Option<(Self, Bound<'a>)> {
        TEXTURE_TARGETS
            .iter()
            .find_map(|&target| Some((target, target.bind(gl, errors, name)?)))
    }

    /// The targets that calls such as `glTexSubImage2D` take for this texture: the six faces of a
    /// cube map, and otherwise the target itself.
    pub fn faces(self) -> std::ops::RangeInclusive<u32> {
        match self.constant {
            gl::TEXTURE_CUBE_MAP => {
                gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z
            }
            other => other..=other,
        }
    }

    /// The first of [`faces`](Self::faces), which is enough to ask for a level's size.
    pub fn first_face(self) -> u32 {
        *self.faces().start()
    }
}
