//! The OpenGL side of the ring tests.

use crate::harness::prelude::*;
use crate::ring_renderer::*;
use support::gl_util::{Framebuffer, check_error, program, vec4_vertex_array};

pub fn gl_with(options: GlOptions) -> Fallible<GlFixture> {
    let context = HiddenContext::new(Api::Gl)?;
    let interop = context.interop_with(options)?;
    Ok(GlFixture {
        stream: interop.cuda().new_stream()?,
        interop,
        context,
    })
}

/// Queues a copy of the first `len` words of `from` to word `offset` of `to`.
pub fn gl_copy_words(from: u32, to: u32, offset: usize, len: usize) {
    // SAFETY: no call takes a pointer.
    unsafe {
        gl::BindBuffer(gl::COPY_READ_BUFFER, from);
        gl::BindBuffer(gl::COPY_WRITE_BUFFER, to);
        gl::CopyBufferSubData(
            gl::COPY_READ_BUFFER,
            gl::COPY_WRITE_BUFFER,
            0,
            4 * offset as isize,
            4 * len as isize,
        );
    }
}

fn texture(
    name: u32,
    Shape {
        size: [width, height],
        format,
        ..
    }: Shape,
) -> GlImage {
    GlImage {
        name,
        target: GlTarget::Texture2D,
        format,
        size: [width, height, 1],
        levels: 1,
    }
}

impl Renderer for GlFixture {
    type Object = GlObject;

    interop_methods!();

    fn read_words(&self, buffer: &GlObject, len: usize) -> Fallible<Vec<u32>> {
        gl_draw(buffer.name(), len)
    }

    fn write_words(&self, buffer: &GlObject, words: &[u32]) -> Fallible {
        let source = buffer_with(words);
        gl_copy_words(source, buffer.name(), 0, words.len());
        gl_delete(source);
        check_error()
    }

    /// Reads through a framebuffer, as `glGetTexImage` may answer from a copy on the host.
    fn read_image(&self, image: &GlObject, shape: Shape) -> Fallible<Vec<u8>> {
        let framebuffer = gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &texture(image.name(), shape))]);
        let (mut bytes, [width, height]) = (
            vec![0u8; shape.bytes],
            shape.size.map(|length| length as i32),
        );
        // SAFETY: rows are packed, the shape gives their size in this format, and the other pointer
        // is to one name.
        unsafe {
            gl::PixelStorei(gl::PACK_ALIGNMENT, 1);
            gl::ReadPixels(
                0,
                0,
                width,
                height,
                shape.format.layout,
                shape.format.scalar,
                bytes.as_mut_ptr().cast(),
            );
            gl::DeleteFramebuffers(1, &framebuffer);
        }
        check_error().map(|()| bytes)
    }

    fn write_image(&self, image: &GlObject, shape: Shape, bytes: &[u8]) -> Fallible {
        let (source, [width, height]) = (
            GlImage::flat(shape.format, shape.size),
            shape.size.map(|n| n as i32),
        );
        source.write(0, bytes);
        let flat = gl::TEXTURE_2D;
        // SAFETY: the only pointer is to one name.
        unsafe {
            gl::CopyImageSubData(
                source.name,
                flat,
                0,
                0,
                0,
                0,
                image.name(),
                flat,
                0,
                0,
                0,
                0,
                width,
                height,
                1,
            );
            gl::DeleteTextures(1, &source.name);
        }
        check_error()
    }

    fn slow_copy<'a>(&'a self, from: &GlObject, to: &GlObject) -> Fallible<Box<dyn FnOnce() + 'a>> {
        // The fetch's address depends on the loop, so it cannot come first.
        let vertex = format!(
            "#version 330 core
            uniform usamplerBuffer source;
            flat out uint seen;
            void main() {{
                uint x = uint(gl_VertexID);
                for (uint i = 0u; i < {SPINS}u; i++) x = (x ^ (x >> 13)) * 1664525u + 1013904223u;
                seen = texelFetch(source, int(x & 3u)).r;
                gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
            }}"
        );
        let program = program(&vertex, "#version 330 core\nvoid main() {}")?;
        let target = Framebuffer::new(support::Size::new(1, 1), gl::RGBA8)?;
        target.bind();
        gl_empty_image(gl::TEXTURE_BUFFER);
        // SAFETY: the only pointer is to one C string, and the draw reads no vertex memory.
        unsafe {
            gl::TexBuffer(gl::TEXTURE_BUFFER, gl::R32UI, from.name());
            gl::TransformFeedbackVaryings(program, 1, &c"seen".as_ptr(), gl::INTERLEAVED_ATTRIBS);
            gl::LinkProgram(program);
            gl::UseProgram(program);
            gl::BindVertexArray(vec4_vertex_array(0, 0));
            gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, to.name());
            gl::BeginTransformFeedback(gl::POINTS);
            gl::DrawArrays(gl::POINTS, 0, 1);
            gl::EndTransformFeedback();
            gl::BindBufferBase(gl::TRANSFORM_FEEDBACK_BUFFER, 0, 0);
        }
        check_error()?;
        Ok(Box::new(move || drop(target)))
    }
}
