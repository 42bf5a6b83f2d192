//! Memory objects of GL objects. Their sizes come from GL, through the direct state access of
//! version 4.5.

use super::abi::*;
use super::constants::*;
use super::state::{Kind, State};

/// A `cl_mem` that was made from a GL object.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub is_acquired: bool,
    flags: u64,
    object: GlObject,
    /// The GL object's storage when this was created.
    storage: Storage,
}

/// The size and the internal format of a GL object. A buffer's width is its size in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Storage {
    width: i32,
    height: i32,
    depth: i32,
    format: i32,
}

/// A GL buffer, a renderbuffer, or one level of a texture.
#[derive(Clone, Copy, Debug)]
struct GlObject {
    target: u32,
    level: i32,
    name: u32,
}

impl GlObject {
    fn storage(self) -> Storage {
        let Self {
            target,
            level,
            name,
        } = self;
        let ask = |parameter| {
            let mut value = 0;
            // SAFETY: callers have found a current context, and each parameter is one value.
            unsafe {
                match target {
                    gl::ARRAY_BUFFER => gl::GetNamedBufferParameteriv(name, parameter, &mut value),
                    gl::RENDERBUFFER => {
                        gl::GetNamedRenderbufferParameteriv(name, parameter, &mut value)
                    }
                    _ => gl::GetTextureLevelParameteriv(name, level, parameter, &mut value),
                }
            }
            value
        };
        match target {
            gl::ARRAY_BUFFER => Storage {
                width: ask(gl::BUFFER_SIZE),
                ..Storage::default()
            },
            gl::RENDERBUFFER => Storage {
                width: ask(gl::RENDERBUFFER_WIDTH),
                height: ask(gl::RENDERBUFFER_HEIGHT),
                depth: 0,
                format: ask(gl::RENDERBUFFER_INTERNAL_FORMAT),
            },
            _ => Storage {
                width: ask(gl::TEXTURE_WIDTH),
                height: ask(gl::TEXTURE_HEIGHT),
                depth: ask(gl::TEXTURE_DEPTH),
                format: ask(gl::TEXTURE_INTERNAL_FORMAT),
            },
        }
    }
}

impl Memory {
    /// Whether the GL object has been given new storage since.
    pub fn is_stale(&self) -> bool {
        self.object.storage() != self.storage
    }

    /// The channel order, the channel type, and the bytes of a texel.
    fn format(&self) -> Outcome<(u32, u32, usize)> {
        match self.storage.format as u32 {
            gl::RGBA8 => Ok((CL_RGBA, CL_UNORM_INT8, 4)),
            gl::RGBA8_SNORM => Ok((CL_RGBA, CL_SNORM_INT8, 4)),
            gl::R32F => Ok((CL_R, CL_FLOAT, 4)),
            gl::RG16I => Ok((CL_RG, CL_SIGNED_INT16, 4)),
            _ => Err(INVALID_IMAGE_FORMAT_DESCRIPTOR),
        }
    }
}

impl State {
    pub fn memory(&mut self, handle: usize) -> Outcome<&mut Memory> {
        let Kind::Memory(memory) = &mut self.get(handle)?.kind else {
            return Err(INVALID_VALUE);
        };
        Ok(memory)
    }

    fn share(
        &mut self,
        context: usize,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Outcome<usize> {
        if !self.platform_of(context)?.shares() {
            return Err(INVALID_CONTEXT);
        }
        crate::gl_context::current().ok_or_else(|| self.violation("no GL context is current"))?;
        let object = GlObject {
            target,
            level,
            name,
        };
        let memory = Memory {
            is_acquired: false,
            flags,
            object,
            storage: object.storage(),
        };
        if memory.storage.width == 0 {
            return Err(INVALID_GL_OBJECT);
        }
        if target != gl::ARRAY_BUFFER {
            memory.format()?;
        }
        Ok(self.add(Kind::Memory(memory), Some(context)))
    }
}

cl_exports! { state;
    fn clCreateFromGLBuffer(context: usize, flags: u64, name: u32) -> handle {
        state.share(context, flags, gl::ARRAY_BUFFER, 0, name)
    }

    fn clCreateFromGLRenderbuffer(context: usize, flags: u64, name: u32) -> handle {
        state.share(context, flags, gl::RENDERBUFFER, 0, name)
    }

    fn clCreateFromGLTexture(
        context: usize, flags: u64, target: u32, level: i32, name: u32
    ) -> handle {
        state.needs_1_2(context)?;
        state.share(context, flags, target, level, name)
    }

    fn clCreateFromGLTexture2D(
        context: usize, flags: u64, target: u32, level: i32, name: u32
    ) -> handle {
        state.share(context, flags, target, level, name)
    }

    fn clCreateFromGLTexture3D(
        context: usize, flags: u64, target: u32, level: i32, name: u32
    ) -> handle {
        state.share(context, flags, target, level, name)
    }

    fn clGetMemObjectInfo(
        memory: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let memory = state.memory(memory)?;
        let bytes = match name {
            CL_MEM_FLAGS => memory.flags.to_ne_bytes().into(),
            CL_MEM_SIZE => word(memory.storage.width as usize),
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clGetImageInfo(
        image: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let image = state.memory(image)?;
        let (order, channel, texel) = image.format()?;
        let bytes = match (name, image.object.target) {
            (CL_IMAGE_FORMAT, _) => [integer(order), integer(channel)].concat(),
            (CL_IMAGE_ELEMENT_SIZE, _) => word(texel),
            (CL_IMAGE_WIDTH, _) => word(image.storage.width as usize),
            (CL_IMAGE_HEIGHT, _) => word(image.storage.height as usize),
            (CL_IMAGE_DEPTH, gl::TEXTURE_3D) | (CL_IMAGE_ARRAY_SIZE, gl::TEXTURE_2D_ARRAY) => {
                word(image.storage.depth as usize)
            }
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clGetGLObjectInfo(memory: usize, kind: Output<u32>, name: Output<u32>) {
        let object = state.memory(memory)?.object;
        kind.write(&[match object.target {
            gl::ARRAY_BUFFER => CL_GL_OBJECT_BUFFER,
            gl::TEXTURE_3D => CL_GL_OBJECT_TEXTURE3D,
            gl::RENDERBUFFER => CL_GL_OBJECT_RENDERBUFFER,
            gl::TEXTURE_2D_ARRAY => CL_GL_OBJECT_TEXTURE2D_ARRAY,
            _ => CL_GL_OBJECT_TEXTURE2D,
        }]);
        name.write(&[object.name]);
        Ok(())
    }

    fn clGetGLTextureInfo(
        memory: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let object = state.memory(memory)?.object;
        let number = match (name, object.target) {
            (_, gl::ARRAY_BUFFER | gl::RENDERBUFFER) => return Err(INVALID_GL_OBJECT),
            (CL_GL_TEXTURE_TARGET, target) => target,
            (CL_GL_MIPMAP_LEVEL, _) => object.level as u32,
            _ => return Err(INVALID_VALUE),
        };
        answer(&integer(number), capacity, value, size)
    }
}
