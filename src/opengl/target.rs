//! The kinds of GL image, and how to find out which kind a texture is.

use super::context::{CurrentGl, GlContext};
use super::gl;
use super::state::{Bound, ErrorScope, Temporary, active_unit, attachment_parameter};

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

    /// Binds a texture that is known to have this target.
    pub fn bind(self, gl: CurrentGl<'_>, name: u32) -> Bound<'_> {
        Bound::texture(gl, self.constant, self.binding, name)
    }

    /// Finds the target of a texture that exists. `expected` is the one that it should have.
    ///
    /// It raises no GL error if the texture has that target.
    pub fn find(gl: CurrentGl<'_>, context: &GlContext, name: u32, expected: u32) -> Option<Self> {
        if context.features.has_multi_bind {
            Self::find_by_multi_bind(gl, context, name)
        } else {
            Self::find_by_trial(gl, context, name, expected)
        }
    }

    /// Finds the target of a texture that is attached to a framebuffer, and is no cube map.
    ///
    /// Without `glBindTextures`, GL can tell only whether the texture has layers. That leaves a
    /// guess, which is seldom wrong, and is not risked in a context without errors.
    pub fn find_attached(gl: CurrentGl<'_>, context: &GlContext, name: u32) -> Option<Self> {
        let features = context.features;
        if features.has_multi_bind {
            return Self::find_by_multi_bind(gl, context, name);
        }
        let likeliest = match features
            .has_layered_attachments
            .then(|| has_layers(gl, name))
        {
            // ES has no other target without layers, apart from the multisampled one. That has been
            // refused by now, unless multisampling may be resolved implicitly.
            Some(false)
                if context.version.is_es
                    && !(features.has_implicit_resolve && features.reports_errors) =>
            {
                return Some(Self::of(GlTarget::Texture2D));
            }
            Some(true) => gl::TEXTURE_2D_ARRAY,
            Some(false) | None => gl::TEXTURE_2D,
        };
        if !features.reports_errors {
            return None;
        }
        Self::find_by_trial(gl, context, name, likeliest)
    }

    /// Has GL bind the texture to its own target, and looks which binding has changed.
    ///
    /// GL 4.5 has a query for the target, but Mesa refuses that in the compatibility profile.
    fn find_by_multi_bind(gl: CurrentGl<'_>, context: &GlContext, name: u32) -> Option<Self> {
        let bound_texture = |target: &Self| {
            let exists = target.exists_in(context);
            exists.then(|| gl.integer(target.binding) as u32)
        };
        let before: [_; TEXTURE_TARGETS.len()] =
            std::array::from_fn(|index| bound_texture(&TEXTURE_TARGETS[index]));
        // SAFETY: the context is current, and the pointer is to one name.
        unsafe { gl.BindTextures(active_unit(gl), 1, &name) };
        let (target, previous) = std::iter::zip(TEXTURE_TARGETS, before)
            .find(|(target, _)| bound_texture(target) == Some(name))?;
        // SAFETY: the context is current.
        unsafe { gl.BindTexture(target.constant, previous?) };
        Some(*target)
    }

    /// Tries to bind the texture to `first`, and then to each other target. The application sees
    /// nothing of the attempts that fail.
    fn find_by_trial(
        gl: CurrentGl<'_>,
        context: &GlContext,
        name: u32,
        first: u32,
    ) -> Option<Self> {
        let errors = ErrorScope::new(gl, context);
        let _muted = errors.mute();
        let targets = || TEXTURE_TARGETS.iter().filter(|it| it.exists_in(context));
        let likeliest = targets().filter(|target| target.constant == first);
        likeliest.chain(targets()).copied().find(|target| {
            let _bound = target.bind(gl, name);
            gl.integer(target.binding) as u32 == name
        })
    }

    /// Whether the context knows this target. It is asked of ES 3.1 at the oldest.
    fn exists_in(self, context: &GlContext) -> bool {
        let version = context.version;
        match self.constant {
            gl::TEXTURE_1D | gl::TEXTURE_1D_ARRAY | gl::TEXTURE_RECTANGLE => !version.is_es,
            gl::TEXTURE_2D_MULTISAMPLE_ARRAY | gl::TEXTURE_BUFFER => version.is_at_least(3, 2),
            gl::TEXTURE_CUBE_MAP_ARRAY => context.features.has_cube_map_arrays,
            _ => true,
        }
    }

    /// What to do with a texture of this target, which was registered as another.
    pub fn cure(self) -> &'static str {
        match self.constant {
            gl::TEXTURE_2D_MULTISAMPLE | gl::TEXTURE_2D_MULTISAMPLE_ARRAY => {
                "A kernel cannot use a multisampled texture. Resolve it into a plain one with \
                 `glBlitFramebuffer`, and register that"
            }
            gl::TEXTURE_1D | gl::TEXTURE_1D_ARRAY => {
                "No 1D texture can be shared. Use a GL_TEXTURE_2D, with a row for each layer"
            }
            gl::TEXTURE_CUBE_MAP_ARRAY => {
                "No cube map array can be shared. Give it storage with `glTexStorage3D`, make a \
                 GL_TEXTURE_2D_ARRAY of it with `glTextureView`, and register that"
            }
            gl::TEXTURE_BUFFER => "Its texels are in a buffer. Pass that to `register_buffer`",
            _ => "Name its own target",
        }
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

/// Whether a texture has layers, faces or slices. GL tells that of a framebuffer's attachment.
fn has_layers(gl: CurrentGl<'_>, texture: u32) -> bool {
    let framebuffer = Temporary::framebuffer(gl);
    let _bound = Bound::read_framebuffer(gl, framebuffer.name);
    let point = gl::COLOR_ATTACHMENT0;
    // SAFETY: the context is current.
    unsafe { gl.FramebufferTexture(gl::READ_FRAMEBUFFER, point, texture, 0) };
    attachment_parameter(gl, point, gl::FRAMEBUFFER_ATTACHMENT_LAYERED) != 0
}
