//! Texture and surface objects. Nothing is sampled: an object only says which memory a launch uses.

use crate::abi::*;
use crate::array::texel_size;
use crate::device::{PITCH_ALIGNMENT, TEXTURE_ALIGNMENT};
use crate::memory::Access;
use crate::state::{State, new_handle, violation};
use crate::timeline::Work;

/// The high half of every object's handle, which tells it from a kernel's other arguments.
const TAG: usize = 0x7E57_0B1E << 32;

#[derive(Clone, Copy, PartialEq)]
pub enum ObjectKind {
    Texture,
    Surface,
}

/// A texture object or a surface object.
pub struct Object {
    pub kind: ObjectKind,
    /// The memory that it reads or writes.
    addresses: Vec<usize>,
    /// The last launch on each stream that has used it.
    launches: Vec<Work>,
}

/// The start of `CUDA_RESOURCE_DESC`, with its union laid out as the longest member.
#[repr(C)]
pub struct ResourceDesc {
    kind: u32,
    handle: usize,
    format: u32,
    channels: u32,
    /// The width in texels, or for linear memory the size in bytes.
    width: usize,
    height: usize,
    pitch: usize,
}

const ARRAY: u32 = 0;
const MIPMAPPED_ARRAY: u32 = 1;
const LINEAR: u32 = 2;
const PITCHED: u32 = 3;

impl State {
    fn addresses(&mut self, resource: &ResourceDesc) -> Outcome<Vec<usize>> {
        let &ResourceDesc {
            kind,
            handle,
            format,
            channels,
            width,
            height,
            pitch,
        } = resource;
        let arrays = match kind {
            ARRAY => vec![handle],
            MIPMAPPED_ARRAY => self.mipmapped.get(handle)?.levels.clone(),
            LINEAR | PITCHED => {
                let row = width.saturating_mul(texel_size(format, channels)?);
                require(width > 0 && handle % TEXTURE_ALIGNMENT == 0, INVALID_VALUE)?;
                require(
                    kind == LINEAR || (height > 0 && row <= pitch && pitch % PITCH_ALIGNMENT == 0),
                    INVALID_VALUE,
                )?;
                let bytes = if kind == LINEAR {
                    width
                } else {
                    (height - 1) * pitch + row
                };
                return self.block_holding(handle, bytes).map(|_| vec![handle]);
            }
            _ => return Err(INVALID_VALUE),
        };
        arrays
            .into_iter()
            .map(|array| Ok(self.arrays.get(array)?.address))
            .collect()
    }

    fn create_object(&mut self, resource: &ResourceDesc, kind: ObjectKind) -> Outcome<usize> {
        let addresses = self.addresses(resource)?;
        let handle = TAG | new_handle();
        self.objects.0.insert(
            handle,
            Object {
                kind,
                addresses,
                launches: Vec::new(),
            },
        );
        Ok(handle)
    }

    fn destroy_object(&mut self, handle: usize, kind: ObjectKind) -> Outcome {
        let object = self.objects.remove(handle)?;
        if object.kind != kind {
            violation("the object is of the other kind");
        }
        if !object
            .launches
            .iter()
            .all(|work| self.timeline.finished.includes(*work))
        {
            violation("a queued kernel still uses the object");
        }
        Ok(())
    }

    /// If a kernel's argument is an object, remembers that `work` uses it and its memory.
    pub fn touch_if_object(&mut self, work: Work, argument: usize) -> Outcome {
        if argument >> 32 != TAG >> 32 {
            return Ok(());
        }
        let object = self.objects.get(argument)?;
        object.launches.retain(|earlier| earlier.lane != work.lane);
        object.launches.push(work);
        object
            .addresses
            .clone()
            .into_iter()
            .try_for_each(|address| self.touch(work, address, 0, Access::Read))
    }
}

exports! { state;
    Context fn cuTexObjectCreate(
        object: Out<usize>, resource: &ResourceDesc, sampler: usize, _view: usize
    ) {
        require(sampler != 0, INVALID_VALUE)?;
        object.set(state.create_object(resource, ObjectKind::Texture)?)
    }
    Release fn cuTexObjectDestroy(object: usize) {
        state.destroy_object(object, ObjectKind::Texture)
    }
    Context fn cuSurfObjectCreate(object: Out<usize>, resource: &ResourceDesc) {
        require(resource.kind == ARRAY, INVALID_VALUE)?;
        if state.arrays.get(resource.handle)?.descriptor.flags & crate::array::SURFACE == 0 {
            violation("the array was not made for surfaces");
        }
        object.set(state.create_object(resource, ObjectKind::Surface)?)
    }
    Release fn cuSurfObjectDestroy(object: usize) {
        state.destroy_object(object, ObjectKind::Surface)
    }
}
