//! One registration of an object with the driver, and the memory that the driver maps for it.

use super::{Access, ObjectShape, Registrable};
use crate::driver::Stream;
use crate::error::{Error, ErrorCode, Result};
use crate::sys::{
    self, CUarray, CUdeviceptr, CUgraphicsResource_st, CUmipmappedArray, Handle, output,
};
use crate::texture::{ArrayKind, ImagePart};

/// A `CUgraphicsResource`, with what the driver was told about it.
///
/// It has no drop, as unregistering needs the graphics context. Its owner calls `unregister`.
pub(super) struct Registration {
    pub raw: Handle<CUgraphicsResource_st>,
    /// Whether the driver counts it as mapped. A batch can fail in a way that leaves only some so.
    pub is_mapped: bool,
    /// The object's shape at the registration. The driver goes on reporting this after a resize.
    pub shape: ObjectShape,
    /// The access that the driver was promised for all maps.
    register_access: Access,
    /// The access of the next map.
    pub map_access: Access,
}

impl Registration {
    /// Registers `object`, which has this shape, with the current context.
    pub fn new(object: &dyn Registrable, shape: ObjectShape, access: Access) -> Result<Self> {
        Ok(Self {
            raw: Handle(object.register(access)?),
            is_mapped: false,
            shape,
            register_access: access,
            map_access: Access::ReadWrite,
        })
    }

    /// Whether it still serves for an object of this shape, mapped with this access.
    pub fn suits(&self, shape: ObjectShape, access: Access) -> bool {
        let allows_access =
            self.register_access == Access::ReadWrite || self.register_access == access;
        self.shape == shape && allows_access
    }

    pub fn set_map_access(&mut self, access: Access) -> Result<()> {
        if self.map_access != access {
            // SAFETY: the resource is registered.
            unsafe { sys::cuGraphicsResourceSetMapFlags_v2(self.raw.0, access.map_flags())? };
            self.map_access = access;
        }
        Ok(())
    }

    /// The address of a mapped buffer, once the driver has confirmed its size.
    pub fn address(&self, object: &dyn Registrable) -> Result<CUdeviceptr> {
        let mut bytes = 0;
        // SAFETY: the resource is registered, and both pointers are to live integers.
        let address = output(|address| unsafe {
            sys::cuGraphicsResourceGetMappedPointer_v2(address, &mut bytes, self.raw.0)
        })?;
        let expected = self.shape.bytes();
        if bytes < expected {
            return Err(Error::unsupported(format!(
                "the driver mapped {bytes} bytes of {object}, which has {expected}. Drop the \
                 resource and register it again"
            )));
        }
        Ok(address)
    }

    pub fn is_cube(&self) -> bool {
        matches!(
            self.shape.image().kind(),
            ArrayKind::Cube | ArrayKind::CubeLayered
        )
    }

    /// All levels of a mapped image.
    pub fn mipmapped(&self) -> Result<CUmipmappedArray> {
        // SAFETY: the resource is registered, and the pointer is to a live handle.
        output(|chain| unsafe { sys::cuGraphicsResourceGetMappedMipmappedArray(chain, self.raw.0) })
    }

    /// The array for a part of a mapped image, once the driver has confirmed its size and format.
    pub fn array(&self, part: ImagePart, object: &dyn Registrable) -> Result<CUarray> {
        let info = self.shape.image();
        // The driver's subresources are single layers, and count levels as the graphics API does.
        // Its mipmapped array has all layers, and counts from the base level.
        let level_is_subresource = info.kind() == ArrayKind::Plain && info.base_level == 0;
        let array = match part {
            ImagePart::Layer { layer, level } => self.subresource(layer, level)?,
            ImagePart::Level(level) if level_is_subresource => self.subresource(0, level)?,
            ImagePart::Level(level) => {
                let chain = self.mipmapped()?;
                // SAFETY: the chain is mapped, and the pointer is to a live handle.
                output(|array| unsafe {
                    sys::cuMipmappedArrayGetLevel(array, chain, level as u32)
                })?
            }
        };
        // SAFETY: the array has just been mapped.
        unsafe {
            part.shape_in(info.shape)
                .check_against_driver(array, object)?
        };
        Ok(array)
    }

    fn subresource(&self, layer: usize, level: usize) -> Result<CUarray> {
        // SAFETY: the resource is registered, and the pointer is to a live handle.
        output(|array| unsafe {
            sys::cuGraphicsSubResourceGetMappedArray(array, self.raw.0, layer as u32, level as u32)
        })
    }

    /// Unmaps it on its own, unless a batch has done so.
    ///
    /// # Safety
    /// No guard lends its memory any more.
    pub unsafe fn unmap_alone(&mut self, stream: &Stream) -> Result<()> {
        if !self.is_mapped {
            return Ok(());
        }
        // SAFETY: the resource is registered, the stream is alive, and the caller vouches for the
        // rest.
        match unsafe { sys::cuGraphicsUnmapResources(1, &mut self.raw.0, stream.as_raw()) } {
            // A batch's unmap that failed may have got as far as this resource.
            Err(error) if error.code() != Some(ErrorCode::NOT_MAPPED) => Err(error),
            _ => {
                self.is_mapped = false;
                Ok(())
            }
        }
    }

    /// Ends the registration.
    ///
    /// # Safety
    /// No work on its memory is still running.
    pub unsafe fn unregister(self) -> Result<()> {
        // SAFETY: the resource is registered, and its handle is forgotten here.
        unsafe { sys::cuGraphicsUnregisterResource(self.raw.0) }
    }
}
