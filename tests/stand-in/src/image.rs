//! Registered images, and the arrays that their mappings lend.

use crate::abi::*;
use crate::array::{self, Array, Descriptor, Mipmapped};
use crate::gl_context;
use crate::gl_format::Format;
use crate::gl_image::{BoundImage, Level, binding_query};
use crate::graphics::{Contents, Direction, Origin, Resource};
use crate::state::State;

pub const REGISTER_SURFACE: u32 = 4;
pub const REGISTER_GATHER: u32 = 8;

/// An image as it was at its registration. The driver never looks at it again.
#[derive(Clone, Copy)]
pub struct Image {
    /// The target and format, if it is GL's.
    gl: Option<(u32, Format)>,
    base_level: u32,
    levels: u32,
    descriptor: Descriptor,
}

/// The handles that end with a mapping.
pub struct Lent {
    mipmapped: usize,
    /// The arrays of single layers, by level and then by layer.
    layers: Vec<Vec<usize>>,
}

/// The array flags that these registration flags ask for.
pub fn array_flags(register_flags: u32) -> u32 {
    let translated = |from, to| if register_flags & from != 0 { to } else { 0 };
    translated(REGISTER_SURFACE, array::SURFACE) | translated(REGISTER_GATHER, array::GATHER)
}

impl Image {
    #[cfg(windows)]
    pub fn of_d3d(descriptor: Descriptor, levels: u32) -> Self {
        Self {
            gl: None,
            base_level: 0,
            levels,
            descriptor,
        }
    }

    fn inspect(target: u32, name: u32, register_flags: u32) -> Outcome<Self> {
        binding_query(target).ok_or(INVALID_VALUE)?;
        let bound = BoundImage::new(target, name).ok_or(INVALID_HANDLE)?;
        let base_level = bound.base_level();
        let Level {
            size: [width, height, depth],
            internal,
        } = bound.level(base_level).ok_or(INVALID_VALUE)?;
        let format = Format::of(internal).ok_or(INVALID_VALUE)?;
        let (depth, mut flags) = match target {
            gl::TEXTURE_3D => (depth, 0),
            gl::TEXTURE_2D_ARRAY => (depth, array::LAYERED),
            gl::TEXTURE_CUBE_MAP => (depth, array::CUBE),
            _ => (0, 0),
        };
        require(
            register_flags & REGISTER_GATHER == 0 || target != gl::TEXTURE_3D,
            INVALID_VALUE,
        )?;
        flags |= array_flags(register_flags);
        let descriptor = Descriptor {
            size: [width, height, depth],
            format: format.cuda,
            channels: format.channels,
            flags,
        };
        // The driver offers a whole chain, even if GL has only a part of it.
        let levels = if bound.level(base_level + 1).is_some() {
            descriptor.max_levels()
        } else {
            1
        };
        Ok(Self {
            gl: Some((target, format)),
            base_level,
            levels,
            descriptor,
        })
    }

    pub fn level_bytes(&self) -> Vec<usize> {
        (0..self.levels)
            .map(|level| self.descriptor.level(level).bytes())
            .collect()
    }

    /// Copies between a level and `bytes`. It does nothing if GL's
    /// level has changed.
    pub fn transfer(&self, name: u32, level: u32, bytes: &mut [u8], direction: Direction) {
        let Some((target, format)) = self.gl else {
            return;
        };
        let descriptor = self.descriptor.level(level);
        let gl_level = self.base_level + level;
        let registered = Level {
            size: descriptor.size.map(|length| length.max(1)),
            internal: format.internal,
        };
        if let Some(bound) =
            BoundImage::new(target, name).filter(|bound| bound.level(gl_level) == Some(registered))
        {
            assert_eq!(bytes.len(), descriptor.bytes());
            // SAFETY: the level's size and the slice's length were just checked.
            unsafe { bound.transfer(gl_level, format, registered.size, bytes, direction) };
        }
    }
}

impl State {
    /// Makes the arrays of an image whose levels are mapped at `addresses`.
    pub fn lend_arrays(&mut self, image: Image, addresses: &[usize]) -> Lent {
        let mut levels = Vec::new();
        let mut layers = Vec::new();
        for (level, &address) in (0..).zip(addresses) {
            let mut add =
                |descriptor, address| self.arrays.add(Array::packed(descriptor, address, true));
            let mut whole = image.descriptor.level(level);
            let mut layer = whole;
            let mut count = 1;
            if whole.has_layers() {
                count = std::mem::take(&mut layer.size[2]);
                layer.flags &= !(array::LAYERED | array::CUBE);
            }
            layers.push(
                (0..count)
                    .map(|index| add(layer, address + index * layer.bytes()))
                    .collect(),
            );
            if whole.flags & array::CUBE != 0 {
                whole.size[2] = 0;
            }
            levels.push(add(whole, address));
        }
        Lent {
            mipmapped: self.mipmapped.add(Mipmapped { levels, lent: true }),
            layers,
        }
    }

    pub fn take_back_arrays(&mut self, lent: Lent) -> Outcome {
        let levels = self.mipmapped.remove(lent.mipmapped)?.levels;
        levels
            .into_iter()
            .chain(lent.layers.concat())
            .try_for_each(|array| self.arrays.remove(array).map(drop))
    }

    fn mapped_image(&mut self, resource: usize) -> Outcome<(Image, &Lent)> {
        let resource = self.resources.get(resource)?;
        match (resource.object, &resource.mapping()?.arrays) {
            (Contents::Image(image), Some(lent)) => Ok((image, lent)),
            _ => Err(NOT_MAPPED_AS_ARRAY),
        }
    }
}

exports! { state;
    Context fn cuGraphicsGLRegisterImage(resource: Out<usize>, name: u32, target: u32, flags: u32) {
        let gl_context = gl_context::current().filter(|_| name != 0).ok_or(INVALID_VALUE)?;
        let object = Contents::Image(Image::inspect(target, name, flags)?);
        let access = flags & !(REGISTER_SURFACE | REGISTER_GATHER);
        let origin = Origin::Gl { context: gl_context, name };
        resource.set(state.resources.add(Resource::new(origin, object, access)))
    }
    // Here levels count from GL's level 0, and in the mipmapped array from its base level.
    Context fn cuGraphicsSubResourceGetMappedArray(
        array: Out<usize>, resource: usize, layer: u32, level: u32
    ) {
        let (image, lent) = state.mapped_image(resource)?;
        let level = level.checked_sub(image.base_level).ok_or(INVALID_VALUE)?;
        let layers = lent.layers.get(level as usize).ok_or(INVALID_VALUE)?;
        array.set(*layers.get(layer as usize).ok_or(INVALID_VALUE)?)
    }
    Context fn cuGraphicsResourceGetMappedMipmappedArray(array: Out<usize>, resource: usize) {
        let (_, lent) = state.mapped_image(resource)?;
        array.set(lent.mipmapped)
    }
}
