//! A buffer or a texture that wgpu has allocated, which CUDA can reach only through copies.

use super::depth::DepthWriter;
use super::format::{CudaFormat, wgpu_format};
use super::gpu::Gpu;
use super::object::{BufferOrTexture, LABEL, check_limit};
use super::{WgpuObject, wgpu};
use crate::error::{Error, Result};
use crate::format::TexelFormat;
use crate::graphics::Access;
use crate::shared::{ImageDesc, ObjectDesc};
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use once_cell::sync::OnceCell;
use std::fmt;
use wgpu::{BufferUsages, TextureAspect, TextureDimension, TextureFormat, TextureUsages};

/// An object of the application's, or one that stands in for a shared one on the staged transport.
pub(super) struct Ordinary {
    pub object: WgpuObject,
    /// The object as CUDA sees it, and as a shared twin has to be made.
    pub desc: ObjectDesc,
    /// The part of each texel that is copied.
    pub aspect: TextureAspect,
    /// This is made when a `Depth32Float` texture is first written.
    depth_writer: OnceCell<DepthWriter>,
}

/// Where one mip level lies in a buffer that wgpu copies a texture to or from.
pub(super) struct LevelLayout {
    pub level: u32,
    pub size: wgpu::Extent3d,
    pub offset: usize,
    pub row_bytes: usize,
    /// The distance between rows, which wgpu wants aligned.
    pub pitch: usize,
    /// The number of rows, in all layers or slices.
    pub rows: usize,
}

impl LevelLayout {
    pub fn all_of(image: ImageDesc) -> impl Iterator<Item = Self> {
        let mut end = 0;
        (0..image.levels).map(move |level| {
            let shape = image.shape.level(level);
            let [width, height, depth] = shape.size;
            let row_bytes = width * shape.format.size_in_bytes();
            let layout = Self {
                level: level as u32,
                size: wgpu::Extent3d {
                    width: width as u32,
                    height: height as u32,
                    depth_or_array_layers: depth as u32,
                },
                offset: end,
                row_bytes,
                pitch: row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize),
                rows: height * depth,
            };
            end = layout.end();
            layout
        })
    }

    fn end(&self) -> usize {
        self.offset + self.pitch * self.rows
    }

    pub fn in_buffer<'a>(&self, buffer: &'a wgpu::Buffer) -> wgpu::TexelCopyBufferInfo<'a> {
        let layout = wgpu::TexelCopyBufferLayout {
            offset: self.offset as u64,
            bytes_per_row: Some(self.pitch as u32),
            rows_per_image: Some(self.size.height),
        };
        wgpu::TexelCopyBufferInfo { buffer, layout }
    }

    pub fn in_texture<'a>(
        &self,
        texture: &'a wgpu::Texture,
        aspect: TextureAspect,
    ) -> wgpu::TexelCopyTextureInfo<'a> {
        wgpu::TexelCopyTextureInfo {
            mip_level: self.level,
            aspect,
            ..texture.as_image_copy()
        }
    }
}

impl Ordinary {
    fn new(object: BufferOrTexture, desc: ObjectDesc, aspect: TextureAspect) -> Self {
        Self {
            object: WgpuObject(object),
            desc,
            aspect,
            depth_writer: OnceCell::new(),
        }
    }

    /// Makes a zeroed object.
    pub fn create(gpu: &Gpu, desc: ObjectDesc) -> Result<Self> {
        // wgpu copies only whole words.
        let padded = match desc {
            ObjectDesc::Buffer { bytes } => ObjectDesc::Buffer {
                bytes: bytes.next_multiple_of(4),
            },
            image => image,
        };
        let object = WgpuObject::create(gpu, padded)?;
        Ok(Self::new(object.0, desc, TextureAspect::All))
    }

    /// Takes a buffer of the application's, if all of it can be copied.
    pub fn of_buffer(buffer: &wgpu::Buffer) -> Result<Self> {
        let bytes = buffer.size() as usize;
        let object = BufferOrTexture::Buffer(buffer.clone());
        let this = Self::new(object, ObjectDesc::Buffer { bytes }, TextureAspect::All);
        if bytes == 0 {
            return Err(Error::NoStorage {
                object: this.to_string(),
                cure: "BufferDescriptor::size",
            });
        }
        if !bytes.is_multiple_of(4) {
            return Err(Error::invalid(format!(
                "wgpu cannot copy the end of {this}. Give it a size that is a multiple of 4"
            )));
        }
        Ok(this)
    }

    /// Takes a texture of the application's, if it can be copied and holds texels of this type.
    pub fn of_texture(texture: &wgpu::Texture, asked: TexelFormat) -> Result<Self> {
        let object = name_of_texture(texture);
        let format = format!("{:?}", texture.format());
        if texture.sample_count() > 1 {
            return Err(Error::unsupported(format!(
                "{object} is multisampled, which CUDA cannot use. Resolve it into a texture with a \
                 `sample_count` of 1, and register that"
            )));
        }
        let CudaFormat {
            texel,
            twin,
            aspect,
        } = match CudaFormat::of(texture.format()) {
            Ok(known) => known,
            Err(cure) => {
                return Err(Error::UnsupportedFormat {
                    object,
                    format,
                    cure,
                });
            }
        };
        if texel != asked {
            return Err(Error::TexelMismatch {
                object,
                format,
                actual: texel,
                asked,
                padded: false,
            });
        }
        let size = [
            texture.width(),
            texture.height(),
            texture.depth_or_array_layers(),
        ];
        let size @ [width, height, depth] = size.map(|length| length as usize);
        let uses = ImageUse::SURFACE;
        let shape = match texture.dimension() {
            TextureDimension::D1 => ArrayShape::new([width], ArrayKind::Plain, texel, uses),
            TextureDimension::D2 if depth == 1 => {
                ArrayShape::new([width, height], ArrayKind::Plain, texel, uses)
            }
            TextureDimension::D2 => ArrayShape::new(size, ArrayKind::Layered, texel, uses),
            TextureDimension::D3 => ArrayShape::new(size, ArrayKind::Plain, texel, uses),
        };
        let desc = ObjectDesc::Image(ImageDesc {
            shape,
            levels: texture.mip_level_count() as usize,
            format: twin,
            view_format: None,
        });
        Ok(Self::new(
            BufferOrTexture::Texture(texture.clone()),
            desc,
            aspect,
        ))
    }

    /// The texture and its description, if it is one.
    pub fn image(&self) -> Option<(&wgpu::Texture, ImageDesc)> {
        match (self.object.texture(), self.desc) {
            (Some(texture), ObjectDesc::Image(image)) => Some((texture, image)),
            _ => None,
        }
    }

    /// Whether it is a texture that wgpu can copy to its twin only by way of a buffer.
    pub fn differs_from_its_twin(&self) -> bool {
        self.image()
            .is_some_and(|(texture, image)| texture.format() != wgpu_format(image.format))
    }

    /// Refuses an access that needs a copy which the object does not allow.
    pub fn check_access(&self, access: Access) -> Result<()> {
        let (is_source, is_target) = match &self.object.0 {
            BufferOrTexture::Buffer(buffer) => (
                buffer.usage().contains(BufferUsages::COPY_SRC),
                buffer.usage().contains(BufferUsages::COPY_DST),
            ),
            BufferOrTexture::Texture(texture) => (
                texture.usage().contains(TextureUsages::COPY_SRC),
                texture.usage().contains(TextureUsages::COPY_DST),
            ),
        };
        let lacks_source = !is_source && access != Access::WriteDiscard;
        let lacks_target = !is_target && access != Access::ReadOnly;
        let (usage, other_cure) = match (lacks_source, lacks_target) {
            (false, _) if self.aspect != TextureAspect::All && access != Access::ReadOnly => {
                return Err(Error::unsupported(format!(
                    "wgpu cannot write the depth of {self} apart from its stencil. Use \
                     `Access::ReadOnly`, or the format `Depth32Float`"
                )));
            }
            (false, false) => return Ok(()),
            (true, true) => ("COPY_SRC | COPY_DST", ""),
            (true, false) if is_target => ("COPY_SRC", ", or use `Access::WriteDiscard`"),
            (true, false) => ("COPY_SRC", ""),
            (false, true) if is_source => ("COPY_DST", ", or use `Access::ReadOnly`"),
            (false, true) => ("COPY_DST", ""),
        };
        Err(Error::invalid(format!(
            "{self} lacks the usage `{usage}`, which `Access::{access:?}` needs. Create it with \
             that usage{other_cure}"
        )))
    }

    /// Refuses an object that is destroyed or of another device. wgpu tells that only when a use of
    /// it is submitted, so this submits a barrier for a use that `access` allows.
    pub fn check_usable(&self, gpu: &Gpu, access: Access) -> Result<()> {
        let (as_buffer, as_texture) = match access {
            Access::WriteDiscard => (wgpu::BufferUses::COPY_DST, wgpu::TextureUses::COPY_DST),
            _ => (wgpu::BufferUses::COPY_SRC, wgpu::TextureUses::COPY_SRC),
        };
        let buffer = self.object.buffer().map(|buffer| wgpu::BufferTransition {
            buffer,
            state: as_buffer,
        });
        let texture = self
            .object
            .texture()
            .map(|texture| wgpu::TextureTransition {
                texture,
                selector: None,
                state: as_texture,
            });
        let record = |encoder: &mut wgpu::CommandEncoder| {
            encoder.transition_resources(buffer.into_iter(), texture.into_iter());
            Ok(())
        };
        gpu.submit([gpu.encode(record)?])
    }

    /// Makes a buffer that holds the contents, a texture's as [`LevelLayout`] says.
    pub fn buffer_for_contents(&self, gpu: &Gpu, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let bytes = match self.desc {
            ObjectDesc::Buffer { bytes } => bytes.next_multiple_of(4),
            ObjectDesc::Image(image) => LevelLayout::all_of(image).last().map_or(0, |it| it.end()),
        };
        check_limit("buffer size", bytes, gpu.device.limits().max_buffer_size)?;
        let desc = wgpu::BufferDescriptor {
            label: LABEL,
            size: bytes as u64,
            usage,
            mapped_at_creation: false,
        };
        gpu.checked("making a wgpu buffer", || {
            Ok(gpu.device.create_buffer(&desc))
        })
    }

    /// Records a copy of the contents to a buffer that has room for them.
    pub fn copy_to_buffer(&self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::Buffer) {
        if let Some(buffer) = self.object.buffer() {
            encoder.copy_buffer_to_buffer(buffer, 0, target, 0, buffer.size());
        }
        if let Some((texture, image)) = self.image() {
            for level in LevelLayout::all_of(image) {
                let source = level.in_texture(texture, self.aspect);
                encoder.copy_texture_to_buffer(source, level.in_buffer(target), level.size);
            }
        }
    }

    /// The writer for a `Depth32Float` texture, to which wgpu copies only from another of that
    /// format. Any other object needs none.
    pub fn depth_writer(&self, gpu: &Gpu) -> Result<Option<&DepthWriter>> {
        match self.image() {
            Some((texture, image)) if texture.format() == TextureFormat::Depth32Float => {
                let make = || DepthWriter::new(gpu, image);
                self.depth_writer.get_or_try_init(make).map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// Records a copy of the first `levels` mip levels between textures of one size.
pub(super) fn copy_levels(
    encoder: &mut wgpu::CommandEncoder,
    source: &wgpu::Texture,
    target: &wgpu::Texture,
    levels: u32,
) {
    for mip_level in 0..levels {
        let [from, to] = [source, target].map(|texture| wgpu::TexelCopyTextureInfo {
            mip_level,
            ..texture.as_image_copy()
        });
        let size = source.size().mip_level_size(mip_level, source.dimension());
        encoder.copy_texture_to_texture(from, to, size);
    }
}

/// Names a texture in an error. wgpu does not give its label back.
pub(super) fn name_of_texture(texture: &wgpu::Texture) -> String {
    let size = format!("{}x{}", texture.width(), texture.height());
    match texture.depth_or_array_layers() {
        1 => format!("the {size} wgpu texture"),
        depth => format!("the {size}x{depth} wgpu texture"),
    }
}

impl fmt::Display for Ordinary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.object.0 {
            BufferOrTexture::Buffer(buffer) => {
                write!(f, "the wgpu buffer of {} bytes", buffer.size())
            }
            BufferOrTexture::Texture(texture) => f.write_str(&name_of_texture(texture)),
        }
    }
}
