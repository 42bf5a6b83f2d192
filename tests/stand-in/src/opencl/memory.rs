//! Memory objects of GL objects. Their sizes come from GL, through the direct state access of
//! version 4.5.

use super::abi::*;
use super::state::{Kind, State};

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub is_acquired: bool,
    flags: u64,
    object: GlObject,
    /// The size and the internal format at its creation.
    storage: [i32; 4],
}

#[derive(Clone, Copy, Debug)]
struct GlObject {
    target: u32,
    level: i32,
    name: u32,
}

impl GlObject {
    fn storage(self) -> [i32; 4] {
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
            gl::ARRAY_BUFFER => [ask(gl::BUFFER_SIZE), 0, 0, 0],
            gl::RENDERBUFFER => [
                ask(gl::RENDERBUFFER_WIDTH),
                ask(gl::RENDERBUFFER_HEIGHT),
                0,
                ask(gl::RENDERBUFFER_INTERNAL_FORMAT),
            ],
            _ => [
                gl::TEXTURE_WIDTH,
                gl::TEXTURE_HEIGHT,
                gl::TEXTURE_DEPTH,
                gl::TEXTURE_INTERNAL_FORMAT,
            ]
            .map(ask),
        }
    }
}

impl Memory {
    pub fn is_stale(&self) -> bool {
        self.object.storage() != self.storage
    }

    /// The channel order, the channel type, and the bytes of a texel.
    fn format(&self) -> Outcome<(u32, u32, usize)> {
        match self.storage[3] as u32 {
            gl::RGBA8 => Ok((0x10B5, 0x10D2, 4)),
            gl::RGBA8_SNORM => Ok((0x10B5, 0x10D0, 4)),
            gl::R32F => Ok((0x10B0, 0x10DE, 4)),
            gl::RG16I => Ok((0x10B2, 0x10D8, 4)),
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
        if memory.storage[0] == 0 {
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

    fn clCreateFromGLTexture(context: usize, flags: u64, target: u32, level: i32, name: u32) -> handle {
        state.needs_1_2(context)?;
        state.share(context, flags, target, level, name)
    }

    fn clCreateFromGLTexture2D(context: usize, flags: u64, target: u32, level: i32, name: u32) -> handle {
        state.share(context, flags, target, level, name)
    }

    fn clCreateFromGLTexture3D(context: usize, flags: u64, target: u32, level: i32, name: u32) -> handle {
        state.share(context, flags, target, level, name)
    }

    fn clGetMemObjectInfo(memory: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>) {
        let memory = state.memory(memory)?;
        let bytes = match name {
            0x1101 => memory.flags.to_ne_bytes().into(),
            0x1102 => word(memory.storage[0] as usize),
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clGetImageInfo(image: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>) {
        let image = state.memory(image)?;
        let (order, channel, texel) = image.format()?;
        let bytes = match (name, image.object.target) {
            (0x1110, _) => [integer(order), integer(channel)].concat(),
            (0x1111, _) => word(texel),
            (0x1114, _) => word(image.storage[0] as usize),
            (0x1115, _) => word(image.storage[1] as usize),
            (0x1116, gl::TEXTURE_3D) | (0x1117, gl::TEXTURE_2D_ARRAY) => word(image.storage[2] as usize),
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clGetGLObjectInfo(memory: usize, kind: Output<u32>, name: Output<u32>) {
        let object = state.memory(memory)?.object;
        kind.write(&[match object.target {
            gl::ARRAY_BUFFER => 0x2000,
            gl::TEXTURE_3D => 0x2002,
            gl::RENDERBUFFER => 0x2003,
            gl::TEXTURE_2D_ARRAY => 0x200E,
            _ => 0x2001,
        }]);
        name.write(&[object.name]);
        Ok(())
    }

    fn clGetGLTextureInfo(memory: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>) {
        let object = state.memory(memory)?.object;
        let number = match (name, object.target) {
            (_, gl::ARRAY_BUFFER | gl::RENDERBUFFER) => return Err(INVALID_GL_OBJECT),
            (0x2004, target) => target,
            (0x2005, _) => object.level as u32,
            _ => return Err(INVALID_VALUE),
        };
        answer(&integer(number), capacity, value, size)
    }
}
