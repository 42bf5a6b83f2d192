//! The GL side of the image tests. It needs a current context with the default pixel store, and
//! changes bindings.

use super::gl_fixture::GlFixture;
use bytemuck::{Pod, cast_slice_mut};
use cuda_interop::{Access, GlTarget, GraphicsResource, ImageUse, Result, Texel, kind};

pub type Image<T> = GraphicsResource<kind::Image<T>>;

pub const TARGETS: [GlTarget; 6] = [
    GlTarget::Texture2D,
    GlTarget::Rectangle,
    GlTarget::Texture3D,
    GlTarget::Texture2DArray,
    GlTarget::CubeMap,
    GlTarget::Renderbuffer,
];

/// An internal format, and the layout and type in which GL transfers its texels as CUDA holds them.
#[derive(Clone, Copy)]
pub struct GlFormat {
    pub name: &'static str,
    pub internal: u32,
    pub layout: u32,
    pub scalar: u32,
}

macro_rules! gl_format {
    ($internal:ident, $layout:ident, $scalar:ident) => {
        crate::harness::prelude::GlFormat {
            name: stringify!($internal),
            internal: gl::$internal,
            layout: gl::$layout,
            scalar: gl::$scalar,
        }
    };
}

pub const RGBA8: GlFormat = gl_format!(RGBA8, RGBA, UNSIGNED_BYTE);
pub const R32UI: GlFormat = gl_format!(R32UI, RED_INTEGER, UNSIGNED_INT);

impl GlFormat {
    /// Whether CUDA's fourth channel is padding.
    pub fn is_rgb(self) -> bool {
        self.name.contains("RGB") && !self.name.contains('A')
    }

    /// Random texels. Floats are normal numbers, as GL may change the bits of the others.
    pub fn noise<T: Pod>(self, len: usize, seed: u64) -> Vec<T> {
        let mut texels = vec![T::zeroed(); len];
        let bytes = cast_slice_mut::<T, u8>(&mut texels);
        fastrand::Rng::with_seed(seed).fill(bytes);
        if [gl::HALF_FLOAT, gl::FLOAT].contains(&self.scalar) {
            bytes
                .iter_mut()
                .skip(1)
                .step_by(2)
                .for_each(|byte| *byte = *byte & 0xBF | 0x20);
        }
        texels
    }

    fn texel_size(self) -> usize {
        let channels = match self.layout {
            gl::RED | gl::RED_INTEGER | gl::DEPTH_COMPONENT => 1,
            gl::RG | gl::RG_INTEGER => 2,
            _ => 4,
        };
        match self.scalar {
            gl::BYTE | gl::UNSIGNED_BYTE => channels,
            gl::SHORT | gl::UNSIGNED_SHORT | gl::HALF_FLOAT => channels * 2,
            _ => channels * 4,
        }
    }
}

/// A new texture or renderbuffer with no storage, left bound.
pub fn gl_empty_image(target: u32) -> u32 {
    let mut name = 0;
    // SAFETY: there is room for the one name.
    unsafe {
        if target == gl::RENDERBUFFER {
            gl::GenRenderbuffers(1, &mut name);
            gl::BindRenderbuffer(target, name);
        } else {
            gl::GenTextures(1, &mut name);
            gl::BindTexture(target, name);
        }
    }
    name
}

/// A texture or a renderbuffer, which goes with its context.
pub struct GlImage {
    pub name: u32,
    pub target: GlTarget,
    pub format: GlFormat,
    /// The last axis counts slices, layers or faces.
    pub size: [usize; 3],
    pub levels: usize,
}

impl GlImage {
    /// As near to this size and number of levels as the target allows.
    pub fn new(
        target: GlTarget,
        format: GlFormat,
        [width, height, depth]: [usize; 3],
        levels: usize,
    ) -> Self {
        let (size, longest) = match target {
            GlTarget::Texture2D => ([width, height, 1], width.max(height)),
            GlTarget::Texture3D => ([width, height, depth], width.max(height).max(depth)),
            GlTarget::Texture2DArray => ([width, height, depth], width.max(height)),
            GlTarget::CubeMap => ([width, width, 6], width),
            _ => ([width, height, 1], 1),
        };
        let (levels, raw) = (levels.min(longest.ilog2() as usize + 1), target.as_raw());
        let (name, [width, height, depth]) =
            (gl_empty_image(raw), size.map(|length| length as i32));
        // SAFETY: no call takes a pointer.
        unsafe {
            match raw {
                gl::RENDERBUFFER => gl::RenderbufferStorage(raw, format.internal, width, height),
                gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY => {
                    gl::TexStorage3D(raw, levels as i32, format.internal, width, height, depth);
                }
                _ => gl::TexStorage2D(raw, levels as i32, format.internal, width, height),
            }
        }
        Self {
            name,
            target,
            format,
            size,
            levels,
        }
    }

    pub fn flat(format: GlFormat, [width, height]: [usize; 2]) -> Self {
        Self::new(GlTarget::Texture2D, format, [width, height, 1], 1)
    }

    pub fn register<T: Texel>(
        &self,
        gl: &GlFixture,
        access: Access,
        uses: ImageUse,
    ) -> Result<Image<T>> {
        gl.interop
            .register_image(self.target, self.name, access, uses)
    }

    /// Whether a whole level is a 3D array to CUDA.
    pub fn has_depth(&self) -> bool {
        matches!(
            self.target,
            GlTarget::Texture3D | GlTarget::Texture2DArray | GlTarget::CubeMap
        )
    }

    pub fn level_size(&self, level: usize) -> [usize; 3] {
        let [width, height, depth] = self.size.map(|length| 1.max(length >> level));
        [
            width,
            height,
            if self.target == GlTarget::Texture3D {
                depth
            } else {
                self.size[2]
            },
        ]
    }

    pub fn level_len(&self, level: usize) -> usize {
        self.level_size(level).iter().product()
    }

    /// Texels for each level, all different.
    pub fn noise<T: Pod>(&self, seed: u64) -> Vec<Vec<T>> {
        (0..self.levels)
            .map(|level| {
                self.format
                    .noise(self.level_len(level), seed << 8 | level as u64)
            })
            .collect()
    }

    /// Writes noise to each level, and returns it.
    pub fn fill<T: Pod>(&self, seed: u64) -> Vec<Vec<T>> {
        let levels = self.noise(seed);
        levels
            .iter()
            .enumerate()
            .for_each(|(level, texels)| self.write(level, texels));
        levels
    }

    pub fn write<T: Pod>(&self, level: usize, texels: &[T]) {
        self.transfer(level, cast_slice_mut(&mut texels.to_vec()), true);
    }

    /// Needs desktop GL.
    pub fn read<T: Pod>(&self, level: usize) -> Vec<T> {
        let mut texels = vec![T::zeroed(); self.level_len(level)];
        self.transfer(level, cast_slice_mut(&mut texels), false);
        texels
    }

    fn transfer(&self, level: usize, bytes: &mut [u8], writes: bool) {
        assert_eq!(
            bytes.len(),
            self.level_len(level) * self.format.texel_size()
        );
        if self.target == GlTarget::Renderbuffer {
            let scratch = Self::new(GlTarget::Texture2D, self.format, self.size, 1);
            self.copy_to(&scratch);
            scratch.transfer(0, bytes, writes);
            if writes {
                scratch.copy_to(self);
            }
            return;
        }
        let ([width, height, depth], raw) = (
            self.level_size(level).map(|length| length as i32),
            self.target.as_raw(),
        );
        let (first, parts) = if raw == gl::TEXTURE_CUBE_MAP {
            (gl::TEXTURE_CUBE_MAP_POSITIVE_X, 6)
        } else {
            (raw, 1)
        };
        let (level, GlFormat { layout, scalar, .. }) = (level as i32, self.format);
        for (part, bytes) in (first..).zip(bytes.chunks_mut(bytes.len() / parts)) {
            let pixels = bytes.as_mut_ptr().cast();
            // SAFETY: rows are packed, and the length of `bytes` was checked against the level's
            // size.
            unsafe {
                gl::BindTexture(raw, self.name);
                gl::PixelStorei(gl::PACK_ALIGNMENT, 1);
                gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
                match part {
                    _ if !writes => gl::GetTexImage(part, level, layout, scalar, pixels),
                    gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY => {
                        gl::TexSubImage3D(
                            part, level, 0, 0, 0, width, height, depth, layout, scalar, pixels,
                        );
                    }
                    _ => {
                        gl::TexSubImage2D(part, level, 0, 0, width, height, layout, scalar, pixels)
                    }
                }
            }
        }
    }

    fn copy_to(&self, other: &Self) {
        let ([width, height, _], [from, to]) = (
            self.size.map(|length| length as i32),
            [self, other].map(|image| image.target.as_raw()),
        );
        // SAFETY: the call takes no pointer.
        unsafe {
            gl::CopyImageSubData(
                self.name, from, 0, 0, 0, 0, other.name, to, 0, 0, 0, 0, width, height, 1,
            )
        };
    }
}

/// A new framebuffer of 2D textures and renderbuffers, left bound.
pub fn gl_framebuffer(attachments: &[(u32, &GlImage)]) -> u32 {
    let mut name = 0;
    // SAFETY: there is room for the one name.
    unsafe {
        gl::GenFramebuffers(1, &mut name);
        gl::BindFramebuffer(gl::FRAMEBUFFER, name);
        for &(point, image) in attachments {
            match image.target.as_raw() {
                gl::RENDERBUFFER => gl::FramebufferRenderbuffer(
                    gl::FRAMEBUFFER,
                    point,
                    gl::RENDERBUFFER,
                    image.name,
                ),
                target => gl::FramebufferTexture2D(gl::FRAMEBUFFER, point, target, image.name, 0),
            }
        }
    }
    name
}

/// The value of a GL setting or binding that is one integer.
pub fn gl_integer(name: u32) -> u32 {
    let mut values = [0; 16];
    // SAFETY: no setting that the tests ask for has more values than a matrix.
    unsafe { gl::GetIntegerv(name, values.as_mut_ptr()) };
    values[0] as u32
}

/// Runs `body` with and then without a GL error pending, and asserts that it changes neither that
/// nor `settings`.
pub fn assert_leaves_gl_alone(
    settings: &[u32],
    mut body: impl FnMut() -> Result<()>,
) -> Result<()> {
    let state = || Vec::from_iter(settings.iter().map(|name| (*name, gl_integer(*name))));
    for pending in [gl::INVALID_VALUE, gl::NO_ERROR] {
        let before = state();
        // SAFETY: the call takes no pointer.
        unsafe { gl::LineWidth(if pending == gl::NO_ERROR { 1.0 } else { -1.0 }) };
        body()?;
        // SAFETY: the call has no arguments.
        let errors = unsafe { [gl::GetError(), gl::GetError()] };
        assert_eq!((state(), errors), (before, [pending, gl::NO_ERROR]));
    }
    Ok(())
}
