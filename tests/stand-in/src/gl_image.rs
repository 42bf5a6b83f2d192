//! Reads and writes a real GL texture or renderbuffer. It leaves GL's state as it was, and takes no
//! error.
//!
//! A renderbuffer's pixels pass through a scratch texture. GLES can read only RGBA8, and other
//! formats stay unread.

use crate::gl_format::Format;
use crate::graphics::Direction;
use gl::*;

/// Each setting, and its value for packed rows. GLES has the first ten.
const PIXEL_STORE: [(u32, i32); 14] = [
    (PACK_ALIGNMENT, 1),
    (PACK_ROW_LENGTH, 0),
    (PACK_SKIP_ROWS, 0),
    (PACK_SKIP_PIXELS, 0),
    (UNPACK_ALIGNMENT, 1),
    (UNPACK_ROW_LENGTH, 0),
    (UNPACK_SKIP_ROWS, 0),
    (UNPACK_SKIP_PIXELS, 0),
    (UNPACK_IMAGE_HEIGHT, 0),
    (UNPACK_SKIP_IMAGES, 0),
    (UNPACK_SWAP_BYTES, 0),
    (PACK_IMAGE_HEIGHT, 0),
    (PACK_SKIP_IMAGES, 0),
    (PACK_SWAP_BYTES, 0),
];

/// The setting that tells what is bound to a target, for the targets that the driver takes.
pub fn binding_query(target: u32) -> Option<u32> {
    match target {
        TEXTURE_2D => Some(TEXTURE_BINDING_2D),
        TEXTURE_RECTANGLE => Some(TEXTURE_BINDING_RECTANGLE),
        TEXTURE_3D => Some(TEXTURE_BINDING_3D),
        TEXTURE_2D_ARRAY => Some(TEXTURE_BINDING_2D_ARRAY),
        TEXTURE_CUBE_MAP => Some(TEXTURE_BINDING_CUBE_MAP),
        RENDERBUFFER => Some(RENDERBUFFER_BINDING),
        _ => None,
    }
}

/// The integer that `query` writes.
fn ask(query: impl FnOnce(*mut i32)) -> u32 {
    let mut value = 0;
    query(&mut value);
    value as u32
}

fn integer(name: u32) -> u32 {
    // SAFETY: it is called only with a current context, and for values of one integer.
    ask(|value| unsafe { GetIntegerv(name, value) })
}

/// What GL holds at one level.
#[derive(Clone, Copy, PartialEq)]
pub struct Level {
    pub size: [usize; 3],
    pub internal: u32,
}

/// An image that is bound, with the pixel store set for packed rows in host memory, until this
/// drops.
pub struct BoundImage {
    target: u32,
    name: u32,
    is_gles: bool,
    saved_bindings: [u32; 3],
    saved_store: Vec<u32>,
}

impl BoundImage {
    /// Binds an image. Returns `None` if there is none of this name and target, or no current
    /// context.
    pub fn new(target: u32, name: u32) -> Option<Self> {
        crate::gl_context::current()?;
        let query = binding_query(target)?;
        // SAFETY: a context is current, whose version is a static C string. No call is given a
        // pointer.
        unsafe {
            let exists = match target {
                RENDERBUFFER => IsRenderbuffer(name),
                _ => IsTexture(name),
            };
            if exists == FALSE {
                return None;
            }
            let is_gles = std::ffi::CStr::from_ptr(GetString(VERSION).cast())
                .to_bytes()
                .starts_with(b"OpenGL ES");
            let store = &PIXEL_STORE[..if is_gles { 10 } else { PIXEL_STORE.len() }];
            let saved_bindings = [
                query,
                PIXEL_PACK_BUFFER_BINDING,
                PIXEL_UNPACK_BUFFER_BINDING,
            ]
            .map(integer);
            let saved_store = store.iter().map(|(setting, _)| integer(*setting)).collect();
            let bound = Self {
                target,
                name,
                is_gles,
                saved_bindings,
                saved_store,
            };
            bound.bind([name, 0, 0]);
            store
                .iter()
                .for_each(|(setting, value)| PixelStorei(*setting, *value));
            (integer(query) == name).then_some(bound)
        }
    }

    fn bind(&self, [image, pack, unpack]: [u32; 3]) {
        // SAFETY: the context of `new` is still current, as a `BoundImage` lives within one driver
        // call.
        unsafe {
            match self.target {
                RENDERBUFFER => BindRenderbuffer(self.target, image),
                _ => BindTexture(self.target, image),
            }
            BindBuffer(PIXEL_PACK_BUFFER, pack);
            BindBuffer(PIXEL_UNPACK_BUFFER, unpack);
        }
    }

    pub fn base_level(&self) -> u32 {
        // SAFETY: the texture is bound, and the query writes one integer.
        let query = |value| unsafe { GetTexParameteriv(self.target, TEXTURE_BASE_LEVEL, value) };
        if self.target == RENDERBUFFER {
            0
        } else {
            ask(query)
        }
    }

    /// Describes a level, unless it has no storage or is multisampled. A cube map's depth is 6.
    pub fn level(&self, level: u32) -> Option<Level> {
        // SAFETY: the image is bound, and each query writes one integer.
        let [width, height, depth, internal] = unsafe {
            if level > 0 && [RENDERBUFFER, TEXTURE_RECTANGLE].contains(&self.target) {
                return None;
            } else if self.target == RENDERBUFFER {
                let get = |name| ask(|value| GetRenderbufferParameteriv(RENDERBUFFER, name, value));
                let depth = u32::from(get(RENDERBUFFER_SAMPLES) == 0);
                [
                    get(RENDERBUFFER_WIDTH),
                    get(RENDERBUFFER_HEIGHT),
                    depth,
                    get(RENDERBUFFER_INTERNAL_FORMAT),
                ]
            } else {
                let get = |name| {
                    ask(|value| {
                        GetTexLevelParameteriv(self.parts().start, level as i32, name, value)
                    })
                };
                let depth = get(TEXTURE_DEPTH) * self.parts().len() as u32;
                [
                    get(TEXTURE_WIDTH),
                    get(TEXTURE_HEIGHT),
                    depth,
                    get(TEXTURE_INTERNAL_FORMAT),
                ]
            }
        };
        let size = [width, height, depth].map(|length| length as usize);
        (!size.contains(&0)).then_some(Level { size, internal })
    }

    /// The targets that transfers take: one, or a cube map's six faces.
    fn parts(&self) -> std::ops::Range<u32> {
        match self.target {
            TEXTURE_CUBE_MAP => TEXTURE_CUBE_MAP_POSITIVE_X..TEXTURE_CUBE_MAP_POSITIVE_X + 6,
            target => target..target + 1,
        }
    }

    /// Runs `transfer` on a scratch copy of this renderbuffer, and copies that back after a write.
    fn through_texture(
        &self,
        format: Format,
        size: [usize; 3],
        direction: Direction,
        transfer: impl FnOnce(&Self),
    ) {
        let [width, height, _] = size.map(|length| length as i32);
        let saved = integer(TEXTURE_BINDING_2D);
        // SAFETY: the context is current, and each pointer is to one name.
        unsafe {
            let scratch = ask(|name| GenTextures(1, name.cast()));
            let copy = |(from, from_target), (to, to_target)| {
                CopyImageSubData(
                    from,
                    from_target,
                    0,
                    0,
                    0,
                    0,
                    to,
                    to_target,
                    0,
                    0,
                    0,
                    0,
                    width,
                    height,
                    1,
                );
            };
            BindTexture(TEXTURE_2D, scratch);
            TexStorage2D(TEXTURE_2D, 1, format.internal, width, height);
            copy((self.name, RENDERBUFFER), (scratch, TEXTURE_2D));
            transfer(&Self::new(TEXTURE_2D, scratch).expect("the scratch texture exists"));
            if direction == Direction::ToObject {
                copy((scratch, TEXTURE_2D), (self.name, RENDERBUFFER));
            }
            BindTexture(TEXTURE_2D, saved);
            DeleteTextures(1, &scratch);
        }
    }

    /// Copies between a level and `bytes`.
    ///
    /// # Safety
    /// The level has this size, and `bytes` is as long as its texels in this format.
    pub unsafe fn transfer(
        &self,
        level: u32,
        format: Format,
        size: [usize; 3],
        bytes: &mut [u8],
        direction: Direction,
    ) {
        if self.target == RENDERBUFFER {
            // SAFETY: the scratch texture has the size that the caller vouches for.
            let transfer =
                |scratch: &Self| unsafe { scratch.transfer(0, format, size, bytes, direction) };
            return self.through_texture(format, size, direction, transfer);
        }
        let [width, height, depth] = size.map(|length| length as i32);
        let Format { layout, scalar, .. } = format;
        let level = level as i32;
        let is_volume = [TEXTURE_3D, TEXTURE_2D_ARRAY].contains(&self.target);
        for (part, bytes) in self
            .parts()
            .zip(bytes.chunks_mut(bytes.len() / self.parts().len()))
        {
            let pixels = bytes.as_mut_ptr().cast();
            // SAFETY: rows are packed, and the caller vouches that `bytes` holds all of this part.
            unsafe {
                match (direction, is_volume) {
                    (Direction::ToObject, true) => TexSubImage3D(
                        part, level, 0, 0, 0, width, height, depth, layout, scalar, pixels,
                    ),
                    (Direction::ToObject, false) => {
                        TexSubImage2D(part, level, 0, 0, width, height, layout, scalar, pixels)
                    }
                    _ if !self.is_gles => GetTexImage(part, level, layout, scalar, pixels),
                    (_, false) if format.internal == RGBA8 => {
                        let saved = integer(READ_FRAMEBUFFER_BINDING);
                        let framebuffer = ask(|name| GenFramebuffers(1, name.cast()));
                        BindFramebuffer(READ_FRAMEBUFFER, framebuffer);
                        FramebufferTexture2D(
                            READ_FRAMEBUFFER,
                            COLOR_ATTACHMENT0,
                            part,
                            self.name,
                            level,
                        );
                        ReadPixels(0, 0, width, height, layout, scalar, pixels);
                        BindFramebuffer(READ_FRAMEBUFFER, saved);
                        DeleteFramebuffers(1, &framebuffer);
                    }
                    _ => {}
                }
            }
        }
    }
}

impl Drop for BoundImage {
    fn drop(&mut self) {
        self.bind(self.saved_bindings);
        for ((setting, _), value) in PIXEL_STORE.iter().zip(&self.saved_store) {
            // SAFETY: the context of `new` is still current, as a `BoundImage` lives within one
            // driver call.
            unsafe { PixelStorei(*setting, *value as i32) };
        }
    }
}
