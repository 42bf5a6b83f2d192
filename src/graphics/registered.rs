//! The transport for objects that the renderer owns: the driver maps and unmaps them.

use super::backing::{Backing, Contents, Part};
use super::kind::Requirements;
use super::{Access, Shape, Source};
use crate::memory::copy::ArrayHandles;
use crate::memory::{Owner, check_alignment};
use crate::sys::{self, CUarray, CUgraphicsResource_st, CUmipmappedArray, Handle, output};
use crate::{ArrayKind, Error, ErrorCode, Result, Stream};

pub(crate) struct Registered {
    source: Box<dyn Source>,
    requirements: Requirements,
    registration: Option<Registration>,
}

pub(crate) struct Registration {
    pub raw: Handle<CUgraphicsResource_st>,
    pub mapped: bool,
    shape: Shape,
    register_access: Access,
    map_access: Access,
}

impl Registered {
    pub fn new(source: impl Source + 'static, requirements: Requirements) -> Self {
        Self { source: Box::new(source), requirements, registration: None }
    }

    fn current(&self) -> &Registration {
        self.registration.as_ref().expect("`prepare` has registered it")
    }

    fn subresource(&self, layer: usize, level: usize) -> Result<CUarray> {
        let Registration { raw, shape, .. } = self.current();
        // Here, but not in the mipmapped array, the driver counts the levels below the base level too.
        let level = (shape.image().base_level + level) as u32;
        // SAFETY: the resource is registered, and the pointer is to a live handle.
        output(|array| unsafe { sys::cuGraphicsSubResourceGetMappedArray(array, raw.0, layer as u32, level) })
    }
}

impl Backing for Registered {
    fn prepare(&mut self, access: Access) -> Result<Shape> {
        let shape = self.source.shape()?;
        // The driver keeps the size that it saw at registration, and may rely on the access that it was promised.
        let still_fits =
            |old: &Registration| old.shape == shape && [Access::ReadWrite, access].contains(&old.register_access);
        let registration = match &mut self.registration {
            Some(registration) if still_fits(registration) => registration,
            _ => {
                (self.requirements.check_shape)(&shape)?;
                self.close()?;
                log::debug!("registering {} as {shape:?}, {access:?}", self.source);
                let raw = Handle(self.source.register(access.register_flags()).map_err(explain_refusal)?);
                let fresh =
                    Registration { raw, mapped: false, shape, register_access: access, map_access: Access::ReadWrite };
                return self.registration.insert(fresh).set_map_access(access).map(|()| shape);
            }
        };
        registration.set_map_access(access).map(|()| shape)
    }

    fn registration(&mut self) -> Option<&mut Registration> {
        self.registration.as_mut()
    }

    fn acquire(&mut self, _: &Stream, _: &Owner) -> Result<Contents> {
        let Registration { raw, shape, .. } = self.current();
        if let Shape::Image(_) = shape {
            return Ok(Contents::Arrays);
        }
        let mut bytes = 0;
        // SAFETY: the resource is registered, and both pointers are to live integers.
        let address =
            output(|address| unsafe { sys::cuGraphicsResourceGetMappedPointer_v2(address, &mut bytes, raw.0) })?;
        if bytes < shape.bytes() {
            let (object, expected) = (&self.source, shape.bytes());
            return Err(Error::unsupported(format!(
                "the driver mapped {bytes} bytes of {object}, which has {expected}. Drop the resource and register it again"
            )));
        }
        check_alignment("mapped address", address, self.requirements.alignment)?;
        Ok(Contents::Linear(address))
    }

    fn array(&mut self, part: Part, _: bool, owner: &Owner) -> Result<ArrayHandles> {
        let info = *self.current().shape.image();
        let mut handles = ArrayHandles::new(match part {
            Part::Layer { layer, level } => self.subresource(layer, level)?,
            Part::Level(level) if info.kind() == ArrayKind::Plain => self.subresource(0, level)?,
            Part::Level(level) => {
                let chain = self.mipmapped(owner)?;
                // SAFETY: the chain is mapped, and the pointer is to a live handle.
                output(|array| unsafe { sys::cuMipmappedArrayGetLevel(array, chain, level as u32) })?
            }
        });
        if let (Part::Level(level), ArrayKind::Cube) = (part, info.kind()) {
            for (face, handle) in handles.faces.insert([handles.whole; 6]).iter_mut().enumerate() {
                *handle = Handle(self.subresource(face, level)?);
            }
        }
        // SAFETY: the array has just been mapped.
        unsafe { info.shape_of(part).check_against_driver(handles.whole.0, &self.source)? };
        Ok(handles)
    }

    fn mipmapped(&mut self, _: &Owner) -> Result<CUmipmappedArray> {
        // SAFETY: the resource is registered, and the pointer is to a live handle.
        output(|chain| unsafe { sys::cuGraphicsResourceGetMappedMipmappedArray(chain, self.current().raw.0) })
    }

    fn release(&mut self, stream: &Stream) -> Result<()> {
        let Some(registration) = self.registration.as_mut().filter(|registration| registration.mapped) else {
            return Ok(());
        };
        // SAFETY: the resource is registered, the stream is alive, and no guard lends its memory any more.
        match unsafe { sys::cuGraphicsUnmapResources(1, &mut registration.raw.0, stream.as_raw()) } {
            Err(error) if error.code() != Some(ErrorCode::NOT_MAPPED) => return Err(error),
            _ => registration.mapped = false,
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        // SAFETY: the resource is registered, and its handle is forgotten here.
        self.registration.take().map_or(Ok(()), |old| unsafe { sys::cuGraphicsUnregisterResource(old.raw.0) })
    }
}

impl Registration {
    fn set_map_access(&mut self, access: Access) -> Result<()> {
        if self.map_access != access {
            // SAFETY: the resource is registered.
            unsafe { sys::cuGraphicsResourceSetMapFlags_v2(self.raw.0, access.map_flags())? };
            self.map_access = access;
        }
        Ok(())
    }
}

/// These codes say that the graphics context is at fault, and no more.
fn explain_refusal(error: Error) -> Error {
    match error.code() {
        Some(
            ErrorCode::UNKNOWN
            | ErrorCode::OPERATING_SYSTEM
            | ErrorCode::INVALID_GRAPHICS_CONTEXT
            | ErrorCode::NOT_SUPPORTED,
        ) => crate::diagnosis::explain(error),
        _ => error,
    }
}
