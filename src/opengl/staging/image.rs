//! Downloads and uploads the contents of a GL texture or renderbuffer.
//!
//! In host memory the levels follow each other, and within a level the faces or layers. Texels are
//! laid out as CUDA has them, so three channels are padded to four.

use super::check_copied;
use crate::error::Result;
use crate::format::{ChannelType, TexelFormat};
use crate::graphics::{ObjectShape, Stageable};
use crate::opengl::context::CurrentGl;
use crate::opengl::format::{GlFormat, transfer_format};
use crate::opengl::gl;
use crate::opengl::image::GlImage;
use crate::opengl::state::{Bound, Disabled, ErrorScope, Temporary, TightPixels};
use crate::opengl::target::{GlTarget, TextureTarget};
use std::borrow::Cow;
use std::ops::Range;

impl Stageable for GlImage {
    fn download(&self, shape: &ObjectShape, host: &mut [u8]) -> Result<()> {
        let transfer = ImageTransfer::new(self, shape)?;
        let gl = transfer.gl;
        let _no_pack_buffer = Bound::buffer(gl, gl::PIXEL_PACK_BUFFER, 0);
        let _packing = TightPixels::packing(gl, &self.context);
        // Only a texture on desktop GL can be read directly.
        let readable_texture = transfer.bind_texture().filter(|_| !transfer.is_es());
        for (plane, range) in transfer.planes(shape) {
            let host = &mut host[range];
            if readable_texture.is_none() {
                transfer.read_by_framebuffer(plane, host)?;
                continue;
            }
            let format = transfer.format;
            let (layout, scalar) = transfer_format(format.texel(), format.is_integer);
            let pixels = host.as_mut_ptr().cast();
            // SAFETY: the context is current, packing is tight with no buffer bound, and `shape` is
            // the texture's own.
            unsafe { gl.GetTexImage(plane.face, plane.level, layout, scalar, pixels) };
        }
        transfer.check_copied()
    }

    fn upload(&self, shape: &ObjectShape, host: &[u8]) -> Result<()> {
        let transfer = ImageTransfer::new(self, shape)?;
        let _no_unpack_buffer = Bound::buffer(transfer.gl, gl::PIXEL_UNPACK_BUFFER, 0);
        let _unpacking = TightPixels::unpacking(transfer.gl, &self.context);
        let _texture = transfer.bind_texture();
        for (plane, range) in transfer.planes(shape) {
            match self.target {
                GlTarget::Renderbuffer => transfer.write_renderbuffer(plane, &host[range]),
                _ => transfer.write_texture(plane, &host[range]),
            }
        }
        transfer.check_copied()
    }
}

/// One download or upload of an image: what its steps have in common, and the scope that collects
/// their GL errors.
struct ImageTransfer<'a> {
    image: &'a GlImage,
    gl: CurrentGl<'a>,
    format: GlFormat,
    errors: ErrorScope<'a>,
}

/// What one call such as `glTexSubImage2D` covers: one mip level of one face, with all of its
/// layers or slices.
#[derive(Clone, Copy)]
struct Plane {
    /// The image's target, or one face if it is a cube map.
    face: u32,
    /// GL's number for the level.
    level: i32,
    size: [i32; 3],
}

impl<'a> ImageTransfer<'a> {
    fn new(image: &'a GlImage, shape: &ObjectShape) -> Result<Self> {
        let format = GlFormat::find(shape.image().native_format, image)?;
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { image.context.assume_current() };
        Ok(Self {
            image,
            gl,
            format,
            errors: ErrorScope::new(gl, &image.context),
        })
    }

    /// Lists the image's planes, each with the range of its bytes in host memory.
    fn planes(&self, shape: &ObjectShape) -> impl Iterator<Item = (Plane, Range<usize>)> {
        let info = *shape.image();
        let faces = match self.image.target {
            GlTarget::Renderbuffer => gl::RENDERBUFFER..=gl::RENDERBUFFER,
            target => TextureTarget::of(target).faces(),
        };
        let face_count = faces.clone().count();
        let levels = info.level_ranges().enumerate();
        levels.flat_map(move |(index, level_range)| {
            let level = (info.base_level + index) as i32;
            let [width, height, depth] = info.shape.level(index).size;
            let size = [width, height, depth / face_count].map(|n| n as i32);
            let face_bytes = level_range.len() / face_count;
            faces.clone().enumerate().map(move |(position, face)| {
                let start = level_range.start + position * face_bytes;
                (Plane { face, level, size }, start..start + face_bytes)
            })
        })
    }

    /// Binds the image, if it is a texture.
    fn bind_texture(&self) -> Option<Bound<'a>> {
        match self.image.target {
            GlTarget::Renderbuffer => None,
            target => TextureTarget::of(target).bind(self.gl, &self.errors, self.image.name),
        }
    }

    fn is_es(&self) -> bool {
        self.image.context.version.is_es
    }

    /// Whether the image has layers or slices, and so needs GL's calls for three dimensions.
    fn is_stack(&self) -> bool {
        matches!(
            self.image.target,
            GlTarget::Texture3D | GlTarget::Texture2DArray
        )
    }

    /// Fails if GL has raised an error since the transfer began, or since the last call.
    fn check_copied(&self) -> Result<()> {
        check_copied(
            &self.errors,
            self.image,
            "On OpenGL ES, use a format that can be rendered to, such as GL_RGBA8 or GL_RGBA32F",
        )
    }

    /// Stops GL from converting sRGB. ES has no such switch.
    fn disable_srgb_conversion(&self) -> Option<Disabled<'a>> {
        (!self.is_es()).then(|| Disabled::new(self.gl, gl::FRAMEBUFFER_SRGB))
    }

    /// Reads a plane by attaching each of its layers to a framebuffer. That is the only way to read
    /// a renderbuffer, or any image on ES.
    fn read_by_framebuffer(&self, plane: Plane, host: &mut [u8]) -> Result<()> {
        let Plane { face, level, size } = plane;
        let [width, height, layers] = size;
        let gl = self.gl;
        let name = self.image.name;
        let framebuffer = Temporary::framebuffer(gl);
        let _bound = Bound::read_framebuffer(gl, framebuffer.name);
        let _no_srgb = self.disable_srgb_conversion();
        let layer_bytes = host.len() / layers as usize;
        for (layer, host) in (0..).zip(host.chunks_mut(layer_bytes)) {
            // SAFETY: the context is current, and no call takes a pointer.
            unsafe {
                match face {
                    gl::RENDERBUFFER => gl.FramebufferRenderbuffer(
                        gl::READ_FRAMEBUFFER,
                        gl::COLOR_ATTACHMENT0,
                        face,
                        name,
                    ),
                    _ if self.is_stack() => gl.FramebufferTextureLayer(
                        gl::READ_FRAMEBUFFER,
                        gl::COLOR_ATTACHMENT0,
                        name,
                        level,
                        layer,
                    ),
                    _ => gl.FramebufferTexture2D(
                        gl::READ_FRAMEBUFFER,
                        gl::COLOR_ATTACHMENT0,
                        face,
                        name,
                        level,
                    ),
                }
            }
            self.read_pixels([width, height], host)?;
        }
        Ok(())
    }

    /// Reads the bound framebuffer into `host`. If GL refuses the image's own layout, this reads a
    /// wider one and narrows it on the host.
    fn read_pixels(&self, [width, height]: [i32; 2], host: &mut [u8]) -> Result<()> {
        let read = |texel: TexelFormat, host: &mut [u8]| {
            assert_eq!(
                host.len(),
                width as usize * height as usize * texel.size_in_bytes()
            );
            let (layout, scalar) = transfer_format(texel, self.format.is_integer);
            // SAFETY: the context is current, packing is tight with no buffer bound, and the slice
            // has that size.
            unsafe {
                self.gl.ReadPixels(
                    0,
                    0,
                    width,
                    height,
                    layout,
                    scalar,
                    host.as_mut_ptr().cast(),
                )
            };
            self.check_copied()
        };
        let texel = self.format.texel();
        if read(texel, host).is_ok() {
            return Ok(());
        }
        // All that ES promises is four channels, with integers at 32 bits.
        let channel = match texel.channel() {
            ChannelType::I8 | ChannelType::I16 => ChannelType::I32,
            ChannelType::U8 | ChannelType::U16 if self.format.is_integer => ChannelType::U32,
            other => other,
        };
        let wide = TexelFormat::new(channel, 4);
        let mut wide_host = vec![0; host.len() / texel.size_in_bytes() * wide.size_in_bytes()];
        read(wide, &mut wide_host)?;
        narrow_texels(&wide_host, wide, host, texel);
        Ok(())
    }

    /// Writes one plane of the bound texture.
    fn write_texture(&self, plane: Plane, host: &[u8]) {
        let Plane { face, level, size } = plane;
        let [width, height, depth] = size;
        let mut texel = self.format.texel();
        let mut host = Cow::Borrowed(host);
        // ES takes only as many channels as the format has, so CUDA's padding has to go.
        if self.is_es() && self.format.channels == 3 {
            let unpadded = TexelFormat::new(texel.channel(), 3);
            let mut packed = vec![0; host.len() / 4 * 3];
            narrow_texels(&host, texel, &mut packed, unpadded);
            texel = unpadded;
            host = Cow::Owned(packed);
        }
        assert_eq!(
            host.len(),
            width as usize * height as usize * depth as usize * texel.size_in_bytes()
        );
        let (layout, scalar) = transfer_format(texel, self.format.is_integer);
        let pixels = host.as_ptr().cast();
        // SAFETY: the context is current, unpacking is tight with no buffer bound, and the slice
        // has that size.
        unsafe {
            if self.is_stack() {
                self.gl.TexSubImage3D(
                    face, level, 0, 0, 0, width, height, depth, layout, scalar, pixels,
                );
            } else {
                self.gl
                    .TexSubImage2D(face, level, 0, 0, width, height, layout, scalar, pixels);
            }
        }
    }

    /// Writes a renderbuffer. GL has no upload for one, so this fills a texture and blits from
    /// that.
    fn write_renderbuffer(&self, plane: Plane, host: &[u8]) {
        let gl = self.gl;
        let [width, height, _] = plane.size;
        let texture = Temporary::texture(gl);
        let from = Temporary::framebuffer(gl);
        let to = Temporary::framebuffer(gl);
        let _texture = Bound::texture(gl, gl::TEXTURE_2D, gl::TEXTURE_BINDING_2D, texture.name);
        let _from = Bound::read_framebuffer(gl, from.name);
        let _to = Bound::draw_framebuffer(gl, to.name);
        // Each of these would alter, clip or drop the blit.
        let _no_srgb = self.disable_srgb_conversion();
        let _no_scissor = Disabled::new(gl, gl::SCISSOR_TEST);
        let _no_discard = Disabled::new(gl, gl::RASTERIZER_DISCARD);
        let unpadded = TexelFormat::new(self.format.texel().channel(), self.format.channels);
        let (layout, scalar) = transfer_format(unpadded, self.format.is_integer);
        // SAFETY: the context is current, and null pixels are not read while no unpack buffer is
        // bound.
        unsafe {
            gl.TexImage2D(
                gl::TEXTURE_2D,
                0,
                self.format.constant as i32,
                width,
                height,
                0,
                layout,
                scalar,
                std::ptr::null(),
            );
            self.write_texture(
                Plane {
                    face: gl::TEXTURE_2D,
                    ..plane
                },
                host,
            );
            gl.FramebufferTexture2D(
                gl::READ_FRAMEBUFFER,
                gl::COLOR_ATTACHMENT0,
                gl::TEXTURE_2D,
                texture.name,
                0,
            );
            gl.FramebufferRenderbuffer(
                gl::DRAW_FRAMEBUFFER,
                gl::COLOR_ATTACHMENT0,
                gl::RENDERBUFFER,
                self.image.name,
            );
            gl.BlitFramebuffer(
                0,
                0,
                width,
                height,
                0,
                0,
                width,
                height,
                gl::COLOR_BUFFER_BIT,
                gl::NEAREST,
            );
        }
    }
}

/// Copies texels into a smaller layout, by keeping the first channels of each texel and the first
/// bytes of each channel. Those are the low bytes, as CUDA's hosts are little-endian.
fn narrow_texels(wide: &[u8], from: TexelFormat, narrow: &mut [u8], to: TexelFormat) {
    let wide_texels = wide.chunks(from.size_in_bytes());
    let narrow_texels = narrow.chunks_mut(to.size_in_bytes());
    for (wide_texel, narrow_texel) in wide_texels.zip(narrow_texels) {
        let wide_channels = wide_texel.chunks(from.channel().size());
        let narrow_channels = narrow_texel.chunks_mut(to.channel().size());
        for (wide, narrow) in wide_channels.zip(narrow_channels) {
            narrow.copy_from_slice(&wide[..narrow.len()]);
        }
    }
}
