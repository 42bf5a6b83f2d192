//! Moves the contents of GL objects to and from host memory, whatever state the application has
//! left.

use super::buffer::GlBuffer;
use super::context::{CurrentGl, GlContext};
use super::format::{GlFormat, transfer_format};
use super::gl::{self, Gl};
use super::image::{GlImage, GlTarget, TextureTarget};
use super::state::{Bound, Disabled, ErrorScope, Temporary, TightPixels};
use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use crate::graphics::{ObjectShape, Stageable};
use std::borrow::Cow;
use std::fmt::Display;

fn check(errors: &ErrorScope<'_>, object: impl Display, cure: &str) -> Result<()> {
    errors.take().map_or(Ok(()), |error| {
        Err(Error::unsupported(format!(
            "GL cannot copy {object} through host memory (error {error:#06x}). {cure}"
        )))
    })
}

const UNMAP_IT: &str = "If it is mapped with `glMapBuffer`, unmap it first";

impl Stageable for GlBuffer {
    fn download(&self, _: &ObjectShape, host: &mut [u8]) -> Result<()> {
        // SAFETY: a source is used only inside its gate.
        let gl = unsafe { self.context.assume_current() };
        let (errors, bytes) = (ErrorScope::new(gl, &self.context), host.len() as isize);
        let _source = Bound::buffer(gl, gl::COPY_READ_BUFFER, self.name);
        if !self.context.version.is_es {
            // SAFETY: the context is current, and the size is the slice's.
            unsafe {
                gl.GetBufferSubData(gl::COPY_READ_BUFFER, 0, bytes, host.as_mut_ptr().cast())
            };
            return check(&errors, self, UNMAP_IT);
        }
        // ES reads only by mapping, which the application's buffer may not allow.
        let relay = Temporary::new(gl, Gl::GenBuffers, Gl::DeleteBuffers);
        let _relay = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, relay.name);
        // SAFETY: the context is current. A mapping that is not null has the slice's size.
        unsafe {
            gl.BufferData(
                gl::COPY_WRITE_BUFFER,
                bytes,
                std::ptr::null(),
                gl::STREAM_READ,
            );
            gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, bytes);
            let mapping = gl.MapBufferRange(gl::COPY_WRITE_BUFFER, 0, bytes, gl::MAP_READ_BIT);
            if !mapping.is_null() {
                host.as_mut_ptr()
                    .copy_from_nonoverlapping(mapping.cast(), host.len());
                gl.UnmapBuffer(gl::COPY_WRITE_BUFFER);
            }
        }
        check(&errors, self, UNMAP_IT)
    }

    fn upload(&self, _: &ObjectShape, host: &[u8]) -> Result<()> {
        // SAFETY: a source is used only inside its gate.
        let gl = unsafe { self.context.assume_current() };
        let (errors, bytes) = (ErrorScope::new(gl, &self.context), host.len() as isize);
        let target = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, self.name);
        let is_frozen = self.context.version.is_at_least((4, 4), (u32::MAX, 0))
            && target.buffer_parameter(gl::BUFFER_STORAGE_FLAGS) as u32 & gl::DYNAMIC_STORAGE_BIT
                == 0;
        if !is_frozen {
            // SAFETY: the context is current, and the size is the slice's.
            unsafe { gl.BufferSubData(gl::COPY_WRITE_BUFFER, 0, bytes, host.as_ptr().cast()) };
            if errors.take().is_none() {
                return Ok(());
            }
        }
        // Immutable storage takes a copy from another buffer, but no upload.
        let relay = Temporary::new(gl, Gl::GenBuffers, Gl::DeleteBuffers);
        let _relay = Bound::buffer(gl, gl::COPY_READ_BUFFER, relay.name);
        // SAFETY: the context is current, and the size is the slice's.
        unsafe {
            gl.BufferData(
                gl::COPY_READ_BUFFER,
                bytes,
                host.as_ptr().cast(),
                gl::STREAM_COPY,
            );
            gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, bytes);
        }
        check(&errors, self, UNMAP_IT)
    }
}

/// One transfer of an image, with GL's state set for it.
struct ImageTransfer<'a> {
    image: &'a GlImage,
    gl: CurrentGl<'a>,
    context: &'a GlContext,
    format: GlFormat,
    errors: ErrorScope<'a>,
}

/// One level of one face.
#[derive(Clone, Copy)]
struct Plane {
    face: u32,
    level: i32,
    size: [i32; 3],
}

impl<'a> ImageTransfer<'a> {
    fn new(image: &'a GlImage, shape: &ObjectShape) -> Result<Self> {
        let (context, format) = (
            &*image.context,
            GlFormat::find(shape.image().native_format, image)?,
        );
        // SAFETY: a source is used only inside its gate.
        let gl = unsafe { context.assume_current() };
        Ok(Self {
            image,
            gl,
            context,
            format,
            errors: ErrorScope::new(gl, context),
        })
    }

    /// Each plane, with its bytes in host memory.
    fn planes(&self, shape: &ObjectShape) -> impl Iterator<Item = (Plane, std::ops::Range<usize>)> {
        let info = *shape.image();
        let faces = match self.image.target {
            GlTarget::Renderbuffer => gl::RENDERBUFFER..=gl::RENDERBUFFER,
            target => TextureTarget::of(target).faces(),
        };
        let count = faces.clone().count();
        info.level_ranges()
            .enumerate()
            .flat_map(move |(level, range)| {
                let ([width, height, depth], bytes) =
                    (info.shape.level(level).size, range.len() / count);
                let (level, size) = (
                    (info.base_level + level) as i32,
                    [width, height, depth / count].map(|n| n as i32),
                );
                let starts = (range.start..).step_by(bytes);
                faces
                    .clone()
                    .zip(starts)
                    .map(move |(face, start)| (Plane { face, level, size }, start..start + bytes))
            })
    }

    fn bind_texture(&self) -> Option<Bound<'a>> {
        let is_texture = self.image.target != GlTarget::Renderbuffer;
        is_texture.then(|| {
            TextureTarget::of(self.image.target).bind(self.gl, &self.errors, self.image.name)
        })?
    }

    fn is_stack(&self) -> bool {
        matches!(
            self.image.target,
            GlTarget::Texture3D | GlTarget::Texture2DArray
        )
    }

    fn check(&self) -> Result<()> {
        check(
            &self.errors,
            self.image,
            "On OpenGL ES, use a format that can be rendered to, such as GL_RGBA8 or GL_RGBA32F",
        )
    }

    /// Stops GL from converting sRGB. ES has no such switch.
    fn keep_srgb(&self) -> Option<Disabled<'a>> {
        (!self.context.version.is_es).then(|| Disabled::new(self.gl, gl::FRAMEBUFFER_SRGB))
    }

    /// Reads through a framebuffer, the only way for renderbuffers and on ES.
    fn read_by_framebuffer(
        &self,
        Plane { face, level, size }: Plane,
        host: &mut [u8],
    ) -> Result<()> {
        let (gl, name) = (self.gl, self.image.name);
        let framebuffer = Temporary::new(gl, Gl::GenFramebuffers, Gl::DeleteFramebuffers);
        let (_bound, _srgb) = (
            Bound::read_framebuffer(gl, framebuffer.name),
            self.keep_srgb(),
        );
        for (layer, host) in (0..).zip(host.chunks_mut(host.len() / size[2] as usize)) {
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
            self.read_pixels([size[0], size[1]], host)?;
        }
        Ok(())
    }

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
            self.check()
        };
        let texel = self.format.texel();
        read(texel, host).or_else(|_| {
            // All that ES promises is four channels, with integers at 32 bits.
            let channel = match texel.channel() {
                ChannelType::I8 | ChannelType::I16 => ChannelType::I32,
                ChannelType::U8 | ChannelType::U16 if self.format.is_integer => ChannelType::U32,
                other => other,
            };
            let wide = TexelFormat::new(channel, 4);
            let mut wide_host = vec![0; host.len() / texel.size_in_bytes() * wide.size_in_bytes()];
            read(wide, &mut wide_host)?;
            narrow(&wide_host, wide, host, texel);
            Ok(())
        })
    }

    /// Writes to the bound texture.
    fn write_texture(
        &self,
        Plane {
            face,
            level,
            size: [width, height, depth],
        }: Plane,
        host: &[u8],
    ) {
        let (mut texel, mut host) = (self.format.texel(), Cow::Borrowed(host));
        // ES takes only as many channels as the format has.
        if self.context.version.is_es && self.format.channels == 3 {
            let three = TexelFormat::new(texel.channel(), 3);
            let mut packed = vec![0; host.len() / 4 * 3];
            narrow(&host, texel, &mut packed, three);
            (texel, host) = (three, packed.into());
        }
        assert_eq!(
            host.len(),
            width as usize * height as usize * depth as usize * texel.size_in_bytes()
        );
        let ((layout, scalar), pixels) = (
            transfer_format(texel, self.format.is_integer),
            host.as_ptr().cast(),
        );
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

    /// A renderbuffer takes no upload, so this blits to it from a texture.
    fn write_renderbuffer(&self, plane: Plane, host: &[u8]) {
        let (gl, [width, height, _]) = (self.gl, plane.size);
        let texture = Temporary::new(gl, Gl::GenTextures, Gl::DeleteTextures);
        let [from, to] =
            [(); 2].map(|()| Temporary::new(gl, Gl::GenFramebuffers, Gl::DeleteFramebuffers));
        let _bound = (
            Bound::texture(gl, gl::TEXTURE_2D, gl::TEXTURE_BINDING_2D, texture.name),
            Bound::read_framebuffer(gl, from.name),
            Bound::draw_framebuffer(gl, to.name),
        );
        let _plain = (
            self.keep_srgb(),
            [gl::SCISSOR_TEST, gl::RASTERIZER_DISCARD].map(|switch| Disabled::new(gl, switch)),
        );
        let (layout, scalar) = transfer_format(
            TexelFormat::new(self.format.texel().channel(), self.format.channels),
            self.format.is_integer,
        );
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

/// Keeps the first channels of each texel, and the low bytes of each channel. CUDA's hosts are
/// little-endian.
fn narrow(wide: &[u8], from: TexelFormat, narrow: &mut [u8], to: TexelFormat) {
    for (wide, narrow) in wide
        .chunks(from.size_in_bytes())
        .zip(narrow.chunks_mut(to.size_in_bytes()))
    {
        for (wide, narrow) in wide
            .chunks(from.channel().size())
            .zip(narrow.chunks_mut(to.channel().size()))
        {
            narrow.copy_from_slice(&wide[..narrow.len()]);
        }
    }
}

impl Stageable for GlImage {
    fn download(&self, shape: &ObjectShape, host: &mut [u8]) -> Result<()> {
        let transfer = ImageTransfer::new(self, shape)?;
        let ImageTransfer {
            gl,
            context,
            format,
            ..
        } = transfer;
        let _state = (
            Bound::buffer(gl, gl::PIXEL_PACK_BUFFER, 0),
            TightPixels::packing(gl, context),
        );
        let texture = transfer.bind_texture().filter(|_| !context.version.is_es);
        for (plane, range) in transfer.planes(shape) {
            let host = &mut host[range];
            if texture.is_none() {
                transfer.read_by_framebuffer(plane, host)?;
                continue;
            }
            let (layout, scalar) = transfer_format(format.texel(), format.is_integer);
            // SAFETY: the context is current, packing is tight with no buffer bound, and `shape` is
            // the texture's own.
            unsafe {
                gl.GetTexImage(
                    plane.face,
                    plane.level,
                    layout,
                    scalar,
                    host.as_mut_ptr().cast(),
                )
            };
        }
        transfer.check()
    }

    fn upload(&self, shape: &ObjectShape, host: &[u8]) -> Result<()> {
        let transfer = ImageTransfer::new(self, shape)?;
        let ImageTransfer { gl, context, .. } = transfer;
        let _state = (
            Bound::buffer(gl, gl::PIXEL_UNPACK_BUFFER, 0),
            TightPixels::unpacking(gl, context),
            transfer.bind_texture(),
        );
        for (plane, range) in transfer.planes(shape) {
            match self.target {
                GlTarget::Renderbuffer => transfer.write_renderbuffer(plane, &host[range]),
                _ => transfer.write_texture(plane, &host[range]),
            }
        }
        transfer.check()
    }
}
