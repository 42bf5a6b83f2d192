//! Small OpenGL helpers, for desktop GL 3.3 and GLES 3. Each acts on the current context.
//!
//! GL objects are not deleted unless a type here owns them: they go with their context.

use std::ffi::CStr;
use std::ptr;

use bytemuck::Pod;
use gl::types::GLenum;

use crate::picture::Picture;
use crate::{Fallible, Size};

/// A string such as `gl::RENDERER`. It is empty if GL has none.
pub fn gl_string(name: GLenum) -> String {
    // SAFETY: GL returns null, which is checked, or a static NUL-terminated string.
    unsafe {
        let text = gl::GetString(name);
        if text.is_null() {
            return String::new();
        }
        CStr::from_ptr(text.cast()).to_string_lossy().into_owned()
    }
}

/// Takes GL's pending error, and fails if there was one.
pub fn check_error() -> Fallible {
    // SAFETY: the call has no arguments.
    let name = match unsafe { gl::GetError() } {
        gl::NO_ERROR => return Ok(()),
        gl::INVALID_ENUM => "GL_INVALID_ENUM",
        gl::INVALID_VALUE => "GL_INVALID_VALUE",
        gl::INVALID_OPERATION => "GL_INVALID_OPERATION",
        gl::INVALID_FRAMEBUFFER_OPERATION => "GL_INVALID_FRAMEBUFFER_OPERATION",
        gl::OUT_OF_MEMORY => "GL_OUT_OF_MEMORY",
        code => &format!("error {code:#06x}"),
    };
    Err(format!("OpenGL reported {name}").into())
}

/// Compiles and links a program. The error holds the compiler's log.
pub fn program(vertex_src: &str, fragment_src: &str) -> Fallible<u32> {
    let stages = [
        (gl::VERTEX_SHADER, "vertex", vertex_src),
        (gl::FRAGMENT_SHADER, "fragment", fragment_src),
    ];
    let mut log = [0u8; 4096];
    let mut ok = 0;
    let mut log_len = 0;
    // SAFETY: each source and the log are passed with their lengths; other outputs are one integer.
    unsafe {
        let program = gl::CreateProgram();
        for (kind, stage, source) in stages {
            let shader = gl::CreateShader(kind);
            gl::ShaderSource(shader, 1, &source.as_ptr().cast(), &(source.len() as i32));
            gl::CompileShader(shader);
            gl::AttachShader(program, shader);
            // An attached shader is deleted only when its program is.
            gl::DeleteShader(shader);
            gl::GetShaderiv(shader, gl::COMPILE_STATUS, &mut ok);
            if ok == 0 {
                gl::GetShaderInfoLog(
                    shader,
                    log.len() as i32,
                    &mut log_len,
                    log.as_mut_ptr().cast(),
                );
                gl::DeleteProgram(program);
                let log = String::from_utf8_lossy(&log[..log_len as usize]);
                return Err(format!("the {stage} shader does not compile: {log}").into());
            }
        }
        gl::LinkProgram(program);
        gl::GetProgramiv(program, gl::LINK_STATUS, &mut ok);
        if ok == 0 {
            gl::GetProgramInfoLog(
                program,
                log.len() as i32,
                &mut log_len,
                log.as_mut_ptr().cast(),
            );
            gl::DeleteProgram(program);
            let log = String::from_utf8_lossy(&log[..log_len as usize]);
            return Err(format!("the shaders do not link: {log}").into());
        }
        Ok(program)
    }
}

/// The location of the uniform `name` in `program`.
pub fn uniform(program: u32, name: &CStr) -> i32 {
    // SAFETY: a `CStr` is NUL-terminated.
    unsafe { gl::GetUniformLocation(program, name.as_ptr()) }
}

/// A new buffer that holds `data`. Leaves the bindings as they were.
pub fn buffer_with<T: Pod>(data: &[T]) -> u32 {
    // SAFETY: the size is that of the slice.
    unsafe { new_buffer(size_of_val(data), data.as_ptr().cast()) }
}

/// A new buffer with room for `len` values, of undefined content.
pub fn buffer_for<T: Pod>(len: usize) -> u32 {
    // SAFETY: null is allowed.
    unsafe { new_buffer(len.saturating_mul(size_of::<T>()), ptr::null()) }
}

/// A new buffer of `bytes` bytes, filled from `data` unless that is null.
///
/// # Safety
///
/// `data` is null, or points to `bytes` readable bytes.
unsafe fn new_buffer(bytes: usize, data: *const u8) -> u32 {
    let mut name = 0;
    // SAFETY: there is room for the one name, and the caller vouches for `data`.
    unsafe {
        gl::GenBuffers(1, &mut name);
        with_array_buffer(name, || {
            gl::BufferData(
                gl::ARRAY_BUFFER,
                bytes as isize,
                data.cast(),
                gl::DYNAMIC_DRAW,
            );
        });
    }
    name
}

/// The whole values that a buffer holds. Leaves the bindings as they were.
///
/// # Panics
///
/// If GL cannot map the buffer.
pub fn read_buffer<T: Pod>(name: u32) -> Vec<T> {
    // SAFETY: the mapping is checked for null, and is as long as `values`, where any bytes are
    // valid.
    with_array_buffer(name, || unsafe {
        let mut size = 0;
        gl::GetBufferParameteri64v(gl::ARRAY_BUFFER, gl::BUFFER_SIZE, &mut size);
        let mut values = vec![T::zeroed(); size as usize / size_of::<T>()];
        let bytes = size_of_val(values.as_slice());
        if bytes > 0 {
            // GLES has no glGetBufferSubData.
            let mapping = gl::MapBufferRange(gl::ARRAY_BUFFER, 0, bytes as isize, gl::MAP_READ_BIT);
            assert!(!mapping.is_null(), "GL cannot map buffer {name}");
            ptr::copy_nonoverlapping(mapping.cast::<u8>(), values.as_mut_ptr().cast(), bytes);
            gl::UnmapBuffer(gl::ARRAY_BUFFER);
        }
        values
    })
}

/// Runs `body` with the buffer `name` bound to `GL_ARRAY_BUFFER`, and restores that binding.
fn with_array_buffer<R>(name: u32, body: impl FnOnce() -> R) -> R {
    let mut previous = 0;
    // SAFETY: the query writes one integer, and binding takes no pointer.
    unsafe {
        gl::GetIntegerv(gl::ARRAY_BUFFER_BINDING, &mut previous);
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        let result = body();
        gl::BindBuffer(gl::ARRAY_BUFFER, previous as u32);
        result
    }
}

/// A new vertex array, left bound, that reads `count` interleaved `vec4` attributes from `buffer`.
pub fn vec4_vertex_array(buffer: u32, count: u32) -> u32 {
    const VEC4: u32 = size_of::<[f32; 4]>() as u32;
    let mut array = 0;
    // SAFETY: there is room for the one name. With a buffer bound, the pointers are only offsets.
    with_array_buffer(buffer, || unsafe {
        gl::GenVertexArrays(1, &mut array);
        gl::BindVertexArray(array);
        for index in 0..count {
            let offset = ptr::without_provenance((index * VEC4) as usize);
            gl::VertexAttribPointer(
                index,
                4,
                gl::FLOAT,
                gl::FALSE,
                (count * VEC4) as i32,
                offset,
            );
            gl::EnableVertexAttribArray(index);
        }
    });
    array
}

/// A new 2D or 3D texture, left bound: one level of undefined content, filtered linearly and
/// clamped.
pub fn rgba8_texture<const D: usize>(size: [usize; D]) -> u32 {
    const { assert!(D == 2 || D == 3) };
    let target = if D == 2 {
        gl::TEXTURE_2D
    } else {
        gl::TEXTURE_3D
    };
    let size = size.map(|side| side as i32);
    let format = gl::RGBA8 as i32;
    let mut name = 0;
    // SAFETY: there is room for the one name, and null pixels are not read.
    unsafe {
        gl::GenTextures(1, &mut name);
        gl::BindTexture(target, name);
        match size[..] {
            [x, y, z] => gl::TexImage3D(
                target,
                0,
                format,
                x,
                y,
                z,
                0,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                ptr::null(),
            ),
            _ => gl::TexImage2D(
                target,
                0,
                format,
                size[0],
                size[1],
                0,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                ptr::null(),
            ),
        }
        gl::TexParameteri(target, gl::TEXTURE_MIN_FILTER, gl::LINEAR as i32);
        for axis in [gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T, gl::TEXTURE_WRAP_R] {
            gl::TexParameteri(target, axis, gl::CLAMP_TO_EDGE as i32);
        }
    }
    name
}

/// An offscreen target: a colour texture and a depth buffer.
pub struct Framebuffer {
    name: u32,
    texture: u32,
    depth: u32,
    size: Size,
}

impl Framebuffer {
    /// `format` is a sized colour format, such as `gl::RGBA8`. The framebuffer is left bound.
    pub fn new(size: Size, format: GLenum) -> Fallible<Self> {
        let [width, height] = size.extent().map(|side| side as i32);
        let mut this = Self {
            name: 0,
            texture: 0,
            depth: 0,
            size,
        };
        // GLES wants a layout that suits the format, even though no pixels are passed.
        let (channels, scalar) = match format {
            gl::RGBA8 | gl::SRGB8_ALPHA8 => (gl::RGBA, gl::UNSIGNED_BYTE),
            gl::RGBA16F | gl::RGBA32F => (gl::RGBA, gl::FLOAT),
            gl::RGBA32UI => (gl::RGBA_INTEGER, gl::UNSIGNED_INT),
            gl::R32F => (gl::RED, gl::FLOAT),
            gl::R32UI => (gl::RED_INTEGER, gl::UNSIGNED_INT),
            _ => {
                return Err(format!("`Framebuffer` does not know the format {format:#06x}").into());
            }
        };
        // SAFETY: each `Gen` call has room for its one name, and null pixels are not read.
        let status = unsafe {
            gl::GenTextures(1, &mut this.texture);
            gl::BindTexture(gl::TEXTURE_2D, this.texture);
            gl::TexImage2D(
                gl::TEXTURE_2D,
                0,
                format as i32,
                width,
                height,
                0,
                channels,
                scalar,
                ptr::null(),
            );
            gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::LINEAR as i32);
            gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_WRAP_S, gl::CLAMP_TO_EDGE as i32);
            gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_WRAP_T, gl::CLAMP_TO_EDGE as i32);
            gl::BindTexture(gl::TEXTURE_2D, 0);

            gl::GenRenderbuffers(1, &mut this.depth);
            gl::BindRenderbuffer(gl::RENDERBUFFER, this.depth);
            gl::RenderbufferStorage(gl::RENDERBUFFER, gl::DEPTH_COMPONENT24, width, height);

            let target = gl::FRAMEBUFFER;
            gl::GenFramebuffers(1, &mut this.name);
            this.bind();
            gl::FramebufferTexture2D(
                target,
                gl::COLOR_ATTACHMENT0,
                gl::TEXTURE_2D,
                this.texture,
                0,
            );
            gl::FramebufferRenderbuffer(target, gl::DEPTH_ATTACHMENT, gl::RENDERBUFFER, this.depth);
            gl::CheckFramebufferStatus(target)
        };
        if status != gl::FRAMEBUFFER_COMPLETE {
            return Err(
                format!("OpenGL cannot make a {size} framebuffer (status {status:#06x})").into(),
            );
        }
        Ok(this)
    }

    pub fn name(&self) -> u32 {
        self.name
    }

    pub fn texture(&self) -> u32 {
        self.texture
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Binds the framebuffer for drawing and reading, with a viewport that covers it.
    pub fn bind(&self) {
        // SAFETY: neither call takes a pointer.
        unsafe {
            gl::BindFramebuffer(gl::FRAMEBUFFER, self.name);
            gl::Viewport(0, 0, self.size.width as i32, self.size.height as i32);
        }
    }

    /// Copies the colours to `target`, stretched to fit. That is left bound.
    pub fn copy_to(&self, target: &Self) {
        let [width, height] = self.size.extent().map(|side| side as i32);
        let [to_width, to_height] = target.size.extent().map(|side| side as i32);
        target.bind();
        // SAFETY: neither call takes a pointer.
        unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, self.name);
            gl::BlitFramebuffer(
                0,
                0,
                width,
                height,
                0,
                0,
                to_width,
                to_height,
                gl::COLOR_BUFFER_BIT,
                gl::NEAREST,
            );
        }
        target.bind();
    }

    /// Binds the framebuffer and reads its colours. Resets the pixel pack state.
    pub fn read(&self) -> Picture {
        let Size { width, height } = self.size;
        let mut rgba = vec![[0u8; 4]; width as usize * height as usize];
        self.bind();
        // SAFETY: with the pack state reset, GL writes four bytes a pixel and no padding.
        unsafe {
            gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
            gl::PixelStorei(gl::PACK_ALIGNMENT, 4);
            for setting in [
                gl::PACK_ROW_LENGTH,
                gl::PACK_SKIP_ROWS,
                gl::PACK_SKIP_PIXELS,
            ] {
                gl::PixelStorei(setting, 0);
            }
            let pixels = rgba.as_mut_ptr().cast();
            gl::ReadPixels(
                0,
                0,
                width as i32,
                height as i32,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                pixels,
            );
        }
        Picture::from_bottom_up(self.size, &rgba)
    }
}

impl Drop for Framebuffer {
    fn drop(&mut self) {
        // SAFETY: each call reads one name.
        unsafe {
            gl::DeleteFramebuffers(1, &self.name);
            gl::DeleteRenderbuffers(1, &self.depth);
            gl::DeleteTextures(1, &self.texture);
        }
    }
}

/// Runs a GLSL 330 fragment shader on every pixel. The shader gets `in vec2 uv`, from 0 to 1.
pub struct FullScreenTriangle {
    program: u32,
    vertex_array: u32,
}

impl FullScreenTriangle {
    /// Compiles the shader. The error holds the compiler's log.
    pub fn new(fragment_src: &str) -> Fallible<Self> {
        const VERTEX: &str = "#version 330 core
            out vec2 uv;
            void main() {
                uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;
                gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
            }";
        Ok(Self {
            program: program(VERTEX, fragment_src)?,
            // The core profile draws only with a vertex array bound, even an empty one.
            vertex_array: vec4_vertex_array(0, 0),
        })
    }

    pub fn program(&self) -> u32 {
        self.program
    }

    pub fn draw(&self) {
        // SAFETY: the vertex array has no attributes, so the draw reads no vertex memory.
        unsafe {
            gl::UseProgram(self.program);
            gl::BindVertexArray(self.vertex_array);
            gl::DrawArrays(gl::TRIANGLES, 0, 3);
        }
    }
}
