//! A GL buffer or texture of words that can be resized, and one way to use either while it is
//! mapped.

use crate::harness::prelude::*;

pub fn connect(context: &HiddenContext, staging: Staging) -> Result<GlInterop> {
    let interop = context.interop_with(GlOptions::new().with_staging(staging))?;
    assert_eq!(
        interop.transport() == Transport::Staged,
        staging == Staging::Always
    );
    Ok(interop)
}

/// It goes with its context, which must be current for each call.
pub enum GlObject {
    Buffer(u32),
    Texture(GlImage),
}

pub enum Resource {
    Buffer(Words),
    Texture(Image<u32>),
}

impl GlObject {
    pub fn new(is_texture: bool, size: [usize; 2], words: &[u32]) -> Self {
        if !is_texture {
            return Self::Buffer(buffer_with(words));
        }
        let name = gl_empty_image(gl::TEXTURE_2D);
        let mut texture = Self::Texture(GlImage {
            name,
            target: GlTarget::Texture2D,
            format: R32UI,
            size: [0; 3],
            levels: 1,
        });
        texture.reallocate(size, words);
        texture
    }

    /// A texture must not be registered, or be detached.
    pub fn reallocate(&mut self, [width, height]: [usize; 2], words: &[u32]) {
        assert_eq!(words.len(), width * height);
        match self {
            Self::Buffer(name) => gl_reallocate(*name, words),
            Self::Texture(image) => {
                image.size = [width, height, 1];
                let (
                    target,
                    GlFormat {
                        internal,
                        layout,
                        scalar,
                        ..
                    },
                ) = (gl::TEXTURE_2D, image.format);
                let (width, height, pixels) = (width as i32, height as i32, words.as_ptr().cast());
                // SAFETY: rows of words need no padding, and their number was checked.
                unsafe {
                    gl::BindTexture(target, image.name);
                    gl::TexImage2D(
                        target,
                        0,
                        internal as i32,
                        width,
                        height,
                        0,
                        layout,
                        scalar,
                        pixels,
                    );
                }
            }
        }
    }

    pub fn read(&self) -> Vec<u32> {
        match self {
            Self::Buffer(name) => read_buffer(*name),
            Self::Texture(image) => image.read(0),
        }
    }

    pub fn write(&self, words: &[u32]) {
        match self {
            Self::Buffer(name) => gl_overwrite(*name, words),
            Self::Texture(image) => image.write(0, words),
        }
    }

    /// The one call that needs no context, as it reports the lack of one.
    pub fn register(&self, interop: &GlInterop, access: Access) -> Result<Resource> {
        match self {
            Self::Buffer(name) => interop.register_buffer(*name, access).map(Resource::Buffer),
            Self::Texture(image) => interop
                .register_image(image.target, image.name, access, ImageUse::SURFACE)
                .map(Resource::Texture),
        }
    }
}

impl Resource {
    pub fn map(&mut self, stream: &Stream) -> Result<Box<dyn Guard + '_>> {
        Ok(match self {
            Self::Buffer(resource) => Box::new(resource.map(stream)?),
            Self::Texture(resource) => Box::new(resource.map(stream)?),
        })
    }

    pub fn set_access(&mut self, access: Access) -> Result<()> {
        match self {
            Self::Buffer(resource) => resource.set_access(access),
            Self::Texture(resource) => resource.set_access(access),
        }
    }

    pub fn detach(&mut self) -> Result<()> {
        match self {
            Self::Buffer(resource) => resource.detach(),
            Self::Texture(resource) => resource.detach(),
        }
    }

    pub fn unregister(self) -> Result<()> {
        match self {
            Self::Buffer(resource) => resource.unregister(),
            Self::Texture(resource) => resource.unregister(),
        }
    }
}

/// A mapped object, alone or in a batch.
pub trait Mapped {
    fn read(&self, stream: &Stream) -> Result<Vec<u32>>;
    fn write(&mut self, stream: &Stream, words: &[u32]) -> Result<()>;
}

macro_rules! mapped {
    ($($guard:ident),*) => {$(
        impl Mapped for $guard<'_, kind::Buffer<u32>> {
            fn read(&self, stream: &Stream) -> Result<Vec<u32>> {
                self.view().to_vec(stream)
            }

            fn write(&mut self, stream: &Stream, words: &[u32]) -> Result<()> {
                self.view_mut()?.copy_from(stream, words)
            }
        }

        // The texture and surface objects are made only so that the unmap has some to destroy.
        impl Mapped for $guard<'_, kind::Image<u32>> {
            fn read(&self, stream: &Stream) -> Result<Vec<u32>> {
                self.texture(&Sampler::new())?;
                self.array::<2>()?.to_vec(stream)
            }

            fn write(&mut self, stream: &Stream, words: &[u32]) -> Result<()> {
                self.surface()?;
                self.array_mut::<2>()?.copy_from(stream, words)
            }
        }
    )*};
}
mapped!(MappedResource, BatchMember);

pub trait Guard: Mapped {
    fn unmap(self: Box<Self>) -> Result<()>;
    /// Forgets the guard, but frees its box.
    fn forget(self: Box<Self>);
}

impl<K> Guard for MappedResource<'_, K>
where
    Self: Mapped,
{
    fn unmap(self: Box<Self>) -> Result<()> {
        MappedResource::unmap(*self)
    }

    fn forget(self: Box<Self>) {
        std::mem::forget(*self);
    }
}
