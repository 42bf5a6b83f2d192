//! What Direct3D says of a resource, in terms that are the same for both versions.

use super::format;
use crate::error::{Error, Result};
use crate::format::TexelFormat;
use crate::graphics::ImageInfo;
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;

/// What Direct3D says of a resource. None of it can change.
///
/// It is `pub` because a hidden method of `D3dDevice` returns it, but it is not exported.
pub struct ResourceDescription {
    /// The identity of its device.
    pub(super) device: usize,
    pub(super) storage: D3dStorage,
    /// Whether it has `USAGE_IMMUTABLE`, so that nothing may write it.
    pub(super) is_immutable: bool,
    /// Whether it has `USAGE_STAGING`, and so lives in host memory.
    pub(super) is_staging: bool,
}

/// The kind and size of a resource.
pub(super) enum D3dStorage {
    Buffer { bytes: usize },
    Texture(TextureDescription),
}

/// The fields of Direct3D's descriptions of 1D, 2D and 3D textures that matter to CUDA.
pub(super) struct TextureDescription {
    /// The size of level 0, with one length for each dimension. Layers are not among them.
    pub extent: Vec<usize>,
    /// The array size, in which each face of a cube counts as a layer.
    pub layers: usize,
    pub levels: usize,
    pub samples: u32,
    pub format: DXGI_FORMAT,
    pub is_cube: bool,
    pub is_depth_target: bool,
}

impl TextureDescription {
    /// Checks that CUDA can use the texture with the texels that were `asked` for, and describes it
    /// as CUDA sees it. Errors call it `name`.
    pub fn info(&self, name: &str, asked: TexelFormat, uses: ImageUse) -> Result<ImageInfo> {
        if self.samples > 1 {
            return Err(Error::unsupported(format!(
                "{name} is multisampled, which CUDA cannot use. Resolve it into a plain one with \
                 `ResolveSubresource`"
            )));
        }
        let object = name.into();
        let format = format::name(self.format);
        if self.is_depth_target {
            return Err(Error::UnsupportedFormat {
                object,
                format,
                cure: format::DEPTH_CURE,
            });
        }
        let actual = format::texel(self.format, name)?;
        if actual != asked {
            return Err(Error::TexelMismatch {
                object,
                format,
                actual,
                asked,
                padded: false,
            });
        }
        let kind = match self.layers {
            1 => ArrayKind::Plain,
            6 if self.is_cube => ArrayKind::Cube,
            layers if self.is_cube && layers % 6 == 0 => ArrayKind::CubeLayered,
            _ => ArrayKind::Layered,
        };
        // CUDA counts layers and faces as one more axis, after the texture's own.
        let mut dimensions = self.extent.len();
        let mut size = [1; 3];
        size[..dimensions].copy_from_slice(&self.extent);
        if kind != ArrayKind::Plain {
            size[dimensions] = self.layers;
            dimensions += 1;
        }
        let shape = ArrayShape {
            size,
            dimensions,
            kind,
            format: actual,
            uses,
        };
        shape.check()?;
        Ok(ImageInfo {
            shape,
            levels: self.levels,
            base_level: 0,
            has_unused_levels: false,
            native_format: self.format.0 as u32,
        })
    }
}
