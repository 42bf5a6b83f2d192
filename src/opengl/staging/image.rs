//! Downloads and uploads the contents of a GL texture or renderbuffer.
//!
//! In host memory the levels follow each other, and within a level the faces or layers. Texels are
//! laid out as CUDA has them, so three channels are padded to four.

use super::texels::{WideTexels, truncate_texels};
use super::{UploadRelay, check_copied, sampled};
use crate::error::{Error, Result};
use crate::format::TexelFormat;
use crate::graphics::{Access, ObjectShape, Stageable};
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::format::{Channels, GlFormat, preferred_read, transfer_format};
use crate::opengl::gl;
use crate::opengl::image::GlImage;
use crate::opengl::state::{AttachedImage, Bound, Disabled, ErrorScope, Temporary, TightPixels};
use crate::opengl::target::{GlTarget, TextureTarget};
use crate::util::lock;
use std::borrow::Cow;
use std::ops::Range;

impl Stageable for GlImage {
    fn download(&self, shape: &ObjectShape, host: &mut [u8]) -> Result<()> {
        let transfer = ImageTransfer::new(self, shape)?;
        let gl = transfer.gl;
        let _no_pack_buffer = Bound::buffer(gl, gl::PIXEL_PACK_BUFFER, 0);
        let _packing = TightPixels::packing(gl, &self.context);
        let texture = transfer.bind_texture();
        for (plane, range) in transfer.planes(shape) {
            transfer.read(texture.as_ref(), plane, &mut host[range])?;
        }
        transfer.check_copied()?;
        if let Some(original) = &mut *lock(&self.original) {
            original.extend_from_slice(host);
        }
        Ok(())
    }

    fn upload(&self, shape: &ObjectShape, host: &[u8]) -> Result<()> {
        let transfer = ImageTransfer::new(self, shape)?;
        let _no_unpack_buffer = Bound::buffer(transfer.gl, gl::PIXEL_UNPACK_BUFFER, 0);
        let _unpacking = TightPixels::unpacking(transfer.gl, &self.context);
        let _texture = transfer.bind_texture();
        let original = lock(&self.original);
        for (plane, range) in transfer.planes(shape) {
            let host = &host[range.clone()];
            match (self.target, &*original) {
                (GlTarget::Renderbuffer, _) => transfer.write_renderbuffer(plane, host),
                (_, Some(original)) => transfer.write_changed_layers(plane, host, &original[range]),
                (_, None) => transfer.write_texture(plane, host),
            }
        }
        transfer.check_copied()
    }

    fn after_staging(&self) {
        // SAFETY: an object's methods run only after its gate has found the context current.
        self.relay.release(unsafe { self.context.assume_current() });
    }

    fn before_staged_map(&self, access: Access) {
        let mut original = lock(&self.original);
        if access == Access::ReadWrite && self.may_be_aliased() {
            original.get_or_insert_default().clear();
        } else {
            *original = None;
        }
    }
}

/// One download or upload of an image: what its steps have in common, and the scope that collects
/// their GL errors.
struct ImageTransfer<'a> {
    image: &'a GlImage,
    context: &'a GlContext,
    gl: CurrentGl<'a>,
    format: GlFormat,
    errors: ErrorScope<'a>,
}

/// What one call such as `glTexSubImage2D` covers: one mip level of one face, with all of its
/// layers or slices.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// The image's target, or one face if it is a cube map.
    pub face: u32,
    /// GL's number for the level.
    pub level: i32,
    /// It is 0 unless this is a part of a plane.
    first_layer: i32,
    pub size: [i32; 3],
}

impl<'a> ImageTransfer<'a> {
    fn new(image: &'a GlImage, shape: &ObjectShape) -> Result<Self> {
        let info = shape.image();
        let format = GlFormat::find(info.native_format, image)?;
        let format = format.with_channel(info.format().channel());
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { image.context.assume_current() };
        // This orders the copy after what shaders have stored in the image, as the driver's own map
        // would.
        let barriers = gl::TEXTURE_UPDATE_BARRIER_BIT
            | gl::FRAMEBUFFER_BARRIER_BIT
            | gl::TEXTURE_FETCH_BARRIER_BIT;
        image.context.memory_barrier(gl, barriers);
        Ok(Self {
            image,
            context: &image.context,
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
                let plane = Plane {
                    face,
                    level,
                    first_layer: 0,
                    size,
                };
                (plane, start..start + face_bytes)
            })
        })
    }

    /// Binds the image, if it is a texture.
    fn bind_texture(&self) -> Option<Bound<'a>> {
        match self.image.target {
            GlTarget::Renderbuffer => None,
            target => Some(TextureTarget::of(target).bind(self.gl, self.image.name)),
        }
    }

    fn is_es(&self) -> bool {
        self.context.version.is_es
    }

    fn is_stencil(&self) -> bool {
        self.format.channels == Channels::Stencil
    }

    /// Where a framebuffer takes the image.
    fn attachment_point(&self) -> u32 {
        if self.is_stencil() {
            gl::STENCIL_ATTACHMENT
        } else {
            gl::COLOR_ATTACHMENT0
        }
    }

    /// Fails if GL has raised an error since the transfer began, or since the last call.
    fn check_copied(&self) -> Result<()> {
        check_copied(
            &self.errors,
            self.image,
            "Use a plain image with a sized format that can be rendered to, such as GL_RGBA8",
        )
    }

    /// Reads one plane, in the best way that GL has for it. `texture` is the image, if it is one.
    fn read(&self, texture: Option<&Bound<'_>>, plane: Plane, host: &mut [u8]) -> Result<()> {
        let Self {
            gl,
            context,
            format,
            ..
        } = *self;
        if texture.is_some() && !self.is_es() {
            let (layout, scalar) = format.transfer_as(format.texel(), false);
            let pixels = host.as_mut_ptr().cast();
            // SAFETY: the context is current, packing is tight with no buffer bound, and the plane
            // is the texture's own.
            unsafe { gl.GetTexImage(plane.face, plane.level, layout, scalar, pixels) };
            return Ok(());
        }
        if self.read_by_framebuffer(plane, host) {
            return Ok(());
        }
        let Some(texture) = texture else {
            return Err(Error::unsupported(format!(
                "GL cannot render to {}, and so cannot copy it. Use a format such as GL_RGBA8",
                self.image
            )));
        };
        sampled::read(gl, context, texture, self.image.target, format, plane, host)
    }

    /// Reads a plane by attaching each of its layers to a framebuffer. It returns `false` if GL
    /// cannot render to the image.
    fn read_by_framebuffer(&self, plane: Plane, host: &mut [u8]) -> bool {
        let [width, height, layers] = plane.size;
        let gl = self.gl;
        // A driver that renders to these on ES need not give their channels back as they are.
        let is_legacy = matches!(
            self.format.channels,
            Channels::Alpha | Channels::Grey | Channels::LuminanceAlpha
        );
        let lacks_stencil_read = self.is_stencil() && !self.context.features.reads_stencil;
        if self.is_es() && is_legacy || lacks_stencil_read {
            return false;
        }
        let framebuffer = Temporary::framebuffer(gl);
        let _bound = Bound::read_framebuffer(gl, framebuffer.name);
        let _no_srgb = Disabled::srgb_conversion(gl, self.context);
        let layer_bytes = host.len() / layers as usize;
        for (layer, host) in (0..).zip(host.chunks_mut(layer_bytes)) {
            let image = AttachedImage {
                face: plane.face,
                name: self.image.name,
                level: plane.level,
                layer,
            };
            if !image.attach(gl, self.attachment_point()) {
                return false;
            }
            self.read_pixels([width, height], host);
        }
        true
    }

    /// Reads the bound framebuffer into `host`. If ES does not offer the image's own layout, this
    /// reads a wider one and narrows it on the host.
    fn read_pixels(&self, [width, height]: [i32; 2], host: &mut [u8]) {
        let gl = self.gl;
        let texels = width as usize * height as usize;
        let read = |(layout, scalar), texel: TexelFormat, host: &mut [u8]| {
            assert_eq!(host.len(), texels * texel.size_in_bytes());
            let pixels = host.as_mut_ptr().cast();
            // SAFETY: the context is current, packing is tight with no buffer bound, and the slice
            // has that size.
            unsafe { gl.ReadPixels(0, 0, width, height, layout, scalar, pixels) };
        };
        let texel = self.format.texel();
        let own = self.format.transfer_as(texel, self.is_es());
        let widened = WideTexels::read(self.format);
        let is_promised = !self.is_es() || self.is_stencil() || texel == widened.wide;
        if is_promised || own == preferred_read(gl) {
            return read(own, texel, host);
        }
        let wide = widened.wide;
        let mut wide_host = vec![0; texels * wide.size_in_bytes()];
        read(
            transfer_format(wide, self.format.is_integer),
            wide,
            &mut wide_host,
        );
        widened.narrow(&wide_host, host);
    }

    /// Writes those layers of a plane of the bound texture that differ from the `original`.
    fn write_changed_layers(&self, plane: Plane, host: &[u8], original: &[u8]) {
        let [width, height, layers] = plane.size;
        let layer_bytes = host.len() / layers as usize;
        let pairs = host.chunks(layer_bytes).zip(original.chunks(layer_bytes));
        for (first_layer, (host, original)) in (0..).zip(pairs) {
            if host != original {
                let size = [width, height, 1];
                self.write_texture(
                    Plane {
                        first_layer,
                        size,
                        ..plane
                    },
                    host,
                );
            }
        }
    }

    /// Writes one plane of the image, which is a bound texture.
    fn write_texture(&self, plane: Plane, host: &[u8]) {
        let features = self.context.features;
        if features.is_nvidia && features.has_image_copies && self.image.is_offset_view() {
            self.write_through_copy(plane, host);
        } else {
            self.write_pixels(plane, host);
        }
    }

    /// Writes a plane of a view by copying each layer from a texture of its own.
    ///
    /// After an upload straight into a view, NVIDIA's `glGetTexImage` of the parent gives an old
    /// copy from the host, which lacks what CUDA has written to the other layers.
    fn write_through_copy(&self, plane: Plane, host: &[u8]) {
        let gl = self.gl;
        let [width, height, layers] = plane.size;
        let target = self.image.target.as_raw();
        let first_layer = match self.image.target {
            GlTarget::CubeMap => (plane.face - gl::TEXTURE_CUBE_MAP_POSITIVE_X) as i32,
            _ => plane.first_layer,
        };
        let flat = gl::TEXTURE_2D;
        let relay = Temporary::texture(gl);
        let _relay = Bound::texture(gl, flat, gl::TEXTURE_BINDING_2D, relay.name);
        let whole_relay = Plane {
            face: flat,
            level: 0,
            first_layer: 0,
            size: [width, height, 1],
        };
        // SAFETY: the context is current, and the call takes no pointer.
        unsafe { gl.TexStorage2D(flat, 1, self.format.constant, width, height) };
        for (layer, host) in (first_layer..).zip(host.chunks(host.len() / layers as usize)) {
            self.write_pixels(whole_relay, host);
            let name = self.image.name;
            let level = plane.level;
            // SAFETY: the context is current, and the call takes no pointer.
            unsafe {
                gl.CopyImageSubData(
                    relay.name, flat, 0, 0, 0, 0, name, target, level, 0, 0, layer, width, height,
                    1,
                );
            }
        }
    }

    /// Uploads a plane to the texture that is bound to its face's target.
    fn write_pixels(&self, plane: Plane, host: &[u8]) {
        let Plane {
            face,
            level,
            first_layer,
            size,
        } = plane;
        let [width, height, depth] = size;
        let mut texel = self.format.texel();
        let mut host = Cow::Borrowed(host);
        // ES takes only as many channels as the format has, so CUDA's padding has to go.
        if self.is_es() && self.format.channels == Channels::Rgb {
            let unpadded = self.format.unpadded_texel();
            let mut packed = vec![0; host.len() / 4 * 3];
            truncate_texels(&host, texel, &mut packed, unpadded);
            texel = unpadded;
            host = Cow::Owned(packed);
        }
        assert_eq!(
            host.len(),
            width as usize * height as usize * depth as usize * texel.size_in_bytes()
        );
        let (layout, scalar) = self.format.transfer_as(texel, self.is_es());
        let is_relayed = self.context.features.is_nvidia && host.len() >= UploadRelay::MIN_BYTES;
        let relay = is_relayed.then(|| self.image.relay.fill(self.gl, &host));
        let pixels = match relay {
            Some(_) => std::ptr::null(),
            None => host.as_ptr().cast(),
        };
        // SAFETY: the context is current, and unpacking is tight. The pixels have that size, and are
        // the start of the bound buffer, or else the slice.
        unsafe {
            if matches!(face, gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY) {
                self.gl.TexSubImage3D(
                    face,
                    level,
                    0,
                    0,
                    first_layer,
                    width,
                    height,
                    depth,
                    layout,
                    scalar,
                    pixels,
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
        let _no_srgb = Disabled::srgb_conversion(gl, self.context);
        let _no_scissor = Disabled::new(gl, gl::SCISSOR_TEST);
        let _no_discard = Disabled::new(gl, gl::RASTERIZER_DISCARD);
        let (layout, scalar) = self
            .format
            .transfer_as(self.format.unpadded_texel(), self.is_es());
        let point = self.attachment_point();
        let mask = if self.is_stencil() {
            gl::STENCIL_BUFFER_BIT
        } else {
            gl::COLOR_BUFFER_BIT
        };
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
            self.write_pixels(
                Plane {
                    face: gl::TEXTURE_2D,
                    ..plane
                },
                host,
            );
            gl.FramebufferTexture2D(gl::READ_FRAMEBUFFER, point, gl::TEXTURE_2D, texture.name, 0);
            gl.FramebufferRenderbuffer(
                gl::DRAW_FRAMEBUFFER,
                point,
                gl::RENDERBUFFER,
                self.image.name,
            );
            gl.BlitFramebuffer(0, 0, width, height, 0, 0, width, height, mask, gl::NEAREST);
        }
    }
}
