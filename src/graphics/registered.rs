//! The transport for objects that the renderer owns: the driver maps and unmaps them.

use super::backing::{Backing, Contents};
use super::kind::Requirements;
use super::{Access, Shape, Source};
use crate::memory::{Owner, check_alignment};
use crate::sys::{self, CUgraphicsResource_st, Handle, output};
use crate::{Error, ErrorCode, Result, Stream};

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
                let raw = Handle(self.source.register(access.register_flags())?);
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
        let Registration { raw, shape, .. } = self.registration.as_ref().expect("`prepare` has registered it");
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
